"""From stored values to features. A pixel or row is predicted only if it has what the training had."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.features.feature_values import Mask
from catherd.features.profile import Profile
from catherd.names import label_key
from catherd.predicting.fill import Fill
from catherd.predicting.model import Features, ModelFacts
from catherd.predicting.scaling import Scaling
from catherd.tables.values import MISSING_CATEGORY


@dataclass(frozen=True)
class Stored:
    """Some pixels or rows, as their files hold them."""

    numbers: list[NDArray[Any]]
    """An array for each numeric feature. All have one shape."""
    hidden: list[Mask | None]
    """For each of those, what a mask hides."""
    others: dict[str, pa.ChunkedArray]
    """Categories, as text, and embeddings."""
    size: int


@dataclass(frozen=True)
class Prepared:
    features: Features
    """Of every pixel or row."""
    has_data: Mask
    is_predictable: Mask

    def predictable(self) -> Features:
        return self.features if self.is_predictable.all() else self.features.where(self.is_predictable)


@dataclass(frozen=True)
class Preparer:
    facts: ModelFacts
    scalings: list[Scaling]
    """For each numeric feature."""
    files: list[list[int]]
    """For each raster, the numeric features that it holds. Empty for tables."""
    accepted: Collection[str]

    @cached_property
    def _profiles(self) -> list[Profile]:
        return [self.facts.profile(name) for name in self.facts.numeric]

    @cached_property
    def _fill(self) -> Fill:
        return Fill(self._profiles, self.scalings, self.files)

    def prepare(self, stored: Stored) -> Prepared:
        numbers = np.empty((len(stored.numbers), stored.size), np.float32)
        for values, hidden, scaling, row in zip(
            stored.numbers, stored.hidden, self.scalings, numbers, strict=True
        ):
            scaling.apply(values, row.reshape(values.shape))
            if hidden is not None:
                row[hidden.ravel()] = np.nan
        self._fill.blank(stored.numbers, numbers)
        has_data, is_whole = self._judge_gaps(numbers)
        others = dict(stored.others)
        for name in self.facts.embeddings:
            has_data |= others[name].is_valid().to_numpy()
        for name in self.facts.categorical:
            others[name], is_known = _as_trained(others[name], self.facts.profile(name).categories)
            is_given = pc.not_equal(others[name], MISSING_CATEGORY).to_numpy()
            has_data |= is_given
            is_whole &= is_known | np.where(
                is_given, *map(self._accepts, ("UNSEEN_CATEGORY", "MISSING_VALUES"))
            )
        return Prepared(Features(numbers.T, others), has_data, has_data & is_whole)

    def _accepts(self, code: str) -> bool:
        return code in self.accepted

    def _judge_gaps(self, numbers: NDArray[np.float32]) -> tuple[Mask, Mask]:
        """Which have any number, and which have no other gaps than the training had."""
        size = numbers.shape[1]
        is_whole, gaps, trained_gaps = (
            np.ones(size, np.bool_),
            np.zeros(size, np.int32),
            np.zeros(size, np.int32),
        )
        for index in np.flatnonzero(np.isnan(numbers.min(axis=1, initial=0))):
            profile, is_missing = self._profiles[index], np.isnan(numbers[index])
            gaps += is_missing
            if profile.most_gaps:
                trained_gaps += is_missing
            # A feature that never varied in training plays no part in the model.
            elif profile.is_complete and not profile.is_constant:
                is_whole &= ~is_missing
        # Clouds fall by chance, so a few more gaps than any sample had are no other kind of input.
        seen = [profile.most_gaps for profile in self._profiles if profile.most_gaps]
        is_whole &= trained_gaps <= (max(seen, default=0) + len(seen) + (len(seen) < 3)) // 2
        return gaps < len(numbers), is_whole | self._accepts("MISSING_VALUES")


def _as_trained(values: pa.ChunkedArray, known: list[str] | None) -> tuple[pa.ChunkedArray, Mask]:
    """The categories as the training spelt them, and which of them it had."""
    if known is None:
        return values, np.ones(len(values), np.bool_)
    distinct, exact, spellings = pc.unique(values), set(known), {label_key(one): one for one in known}
    spelt = [one if one in exact else spellings.get(label_key(one), one) for one in distinct.to_pylist()]
    places = pc.index_in(values, distinct)
    is_known = np.array([one in exact for one in spelt], np.bool_)[places.to_numpy()]
    return pa.chunked_array([pa.array(spelt, values.type)]).take(places), is_known
