"""Notices input that is unlike what the model was trained on. The model would predict on it all the same."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import Console, counted, listing, quoted
from catherd.predicting.model import Features, ModelFacts
from catherd.predicting.scaling import Scaling
from catherd.reading.feature_checks import USUAL_NODATA
from catherd.reading.profile import Profile, Profiles

SAMPLE_VALUES = 1_000_000
MAX_SHARE_OUTSIDE = 0.25
# The usual scales of stored measurements, and their inverses. Nearest to 1 first, which wins a tie.
FACTORS = [factor for step in (10, 100, 255, 1000, 10_000, 100_000) for factor in (1 / step, step)]
# Values that are too small can lie inside the training range, so their size is compared too. One dark band is
# natural, as over water, and so one feature must be far smaller than most of them together.
SHRUNK_ALONE, SHRUNK_TOGETHER = 1 / 200, 1 / 7
MOST = 0.75
MIN_VALUES_FOR_SIZE = 100

Values = dict[str, NDArray[Any]]


def sample_stride(rows: int, facts: ModelFacts) -> int:
    """Taking every so many rows gives a sample of bounded size. It is odd, so as not to follow a column."""
    return rows * len(facts.features) // SAMPLE_VALUES | 1


def check_values(sample: Features, facts: ModelFacts, scalings: list[Scaling], console: Console) -> None:
    """`scalings` has one for each numeric feature."""
    numbers, scales = dict(zip(facts.numeric, sample.numbers.T, strict=True)), {one.scale for one in scalings}
    _check_gaps(numbers, facts.profiles, console)
    _check_ranges(numbers, facts, scales.pop() if len(scales) == 1 else 1, console)
    _check_nodata(numbers, facts.profiles, scalings, console)
    _check_categories(sample.others, facts, console)


def _share(found: NDArray[np.bool_]) -> str:
    return f"{found.mean():.1%}" if found.mean() >= 0.001 else "under 0.1%"


def _check_gaps(numbers: Values, profiles: Profiles, console: Console) -> None:
    gaps = {name: np.isnan(values) for name, values in numbers.items()}
    if empty := [name for name, missing in gaps.items() if missing.all()]:
        console.warn("EMPTY_FEATURES", f"No value was found for {listing(map(quoted, empty))}.")
    # Rows that lack everything have a warning of their own.
    is_blank = np.all([*gaps.values()], axis=0)
    new = {
        name: found
        for name, missing in gaps.items()
        if name not in empty
        and profiles.get(name, Profile()).is_complete
        and (found := missing & ~is_blank).any()
    }
    if new:
        console.warn(
            "MISSING_VALUES",
            f"In {_share(np.any([*new.values()], axis=0))} of the input, a feature is missing that no "
            f"training row lacked: {listing(map(quoted, new), 6)}. The model takes a gap for a very low "
            "value, so those predictions are unfounded. Fill the gaps, or train on samples that have some.",
        )


def _check_categories(others: dict[str, pa.ChunkedArray], facts: ModelFacts, console: Console) -> None:
    doubts = []
    for name in facts.categorical:
        values, known = others[name], facts.profiles.get(name, Profile()).categories
        if known is None:
            continue
        is_new = pc.invert(pc.is_in(values, pa.array(known, values.type)))
        if new := pc.unique(values.filter(is_new)).to_pylist():
            doubts.append(
                f"{quoted(name)} is {listing(map(quoted, new), 4)} in {_share(is_new.to_numpy())} of the "
                f"input, but was trained on {listing(map(quoted, known), 4)}."
            )
    if doubts:
        console.warn("UNSEEN_CATEGORY", f"{' '.join(doubts[:3])} The model treats all new categories alike.")
    if foreign := [name for name in facts.categorical if facts.profiles.get(name, Profile()).is_estimated]:
        examples = listing(map(quoted, pc.unique(others[foreign[0]]).to_pylist()), 4)
        console.warn(
            "UNCHECKED_CATEGORIES",
            f"The model does not list the categories of {listing(map(quoted, foreign))}, so check that "
            f"they are spelled as in its training. {quoted(foreign[0])} is read as {examples}.",
        )


def _check_ranges(numbers: Values, facts: ModelFacts, scale: float, console: Console) -> None:
    # A feature that never varied in training plays no part in the model.
    profiles = {name: one for name, one in facts.profiles.items() if one.low != one.high}
    known = {name: values[~np.isnan(values)] for name, values in numbers.items() if name in profiles}
    known = {name: values for name, values in known.items() if len(values)}
    if not (odd := _odd_features(known, profiles)):
        return
    name, profile = odd[0], profiles[odd[0]]
    low, high = np.quantile(known[name], [0.05, 0.95], method="nearest")
    trained = "lay, to judge by the model's splits, within" if profile.is_estimated else "was trained on"
    console.warn(
        "OUT_OF_RANGE",
        f"The input is unlike the training data in {counted(len(odd), 'feature')} of "
        f"{len(facts.features)}: {listing(map(quoted, odd), 6)}. {quoted(name)} {trained} "
        f"{profile.low:.4g} to {profile.high:.4g}, and is here mostly {low:.4g} to {high:.4g}. The "
        f"predictions are likely wrong. {_advice({name: known[name] for name in odd}, profiles, scale)}",
    )


def _check_nodata(numbers: Values, profiles: Profiles, scalings: list[Scaling], console: Console) -> None:
    """Even a few cells of undeclared nodata get a prediction that looks real."""
    for value in USUAL_NODATA:
        names = [
            name
            for (name, values), scaling in zip(numbers.items(), scalings, strict=True)
            if (values == (scaled := scaling.of_value(value))).any()
            and _share_outside(np.array([scaled]), profiles.get(name, Profile()))
        ]
        if names:
            found = (
                f"The value {value} occurs in {listing(map(quoted, names), 6)}, and is taken as a "
                "measurement."
            )
            console.warn("POSSIBLE_NODATA", f"{found} If it means missing, set predict.nodata to {value}.")


def _share_outside(values: NDArray[Any], profile: Profile) -> float:
    return float(((values < np.float32(profile.low or 0)) | (values > np.float32(profile.high or 0))).mean())


def _relative_size(values: NDArray[Any], profile: Profile) -> float:
    """1 where it cannot be told."""
    if not profile.size or len(values) <= MIN_VALUES_FOR_SIZE or not np.ptp(values) > 0:
        return 1
    return float(np.abs(values).mean(dtype=np.float64)) / profile.size


def _odd_features(known: Values, profiles: Profiles) -> list[str]:
    sizes = {name: _relative_size(values, profiles[name]) for name, values in known.items()}
    are_most_shrunk = sum(size < SHRUNK_TOGETHER for size in sizes.values()) >= MOST * len(sizes)
    least = SHRUNK_TOGETHER if are_most_shrunk else SHRUNK_ALONE
    return [
        name
        for name, values in known.items()
        if sizes[name] < least or _share_outside(values, profiles[name]) > MAX_SHARE_OUTSIDE
    ]


def _advice(odd: Values, profiles: Profiles, scale: float) -> str:
    def fit(factor: float) -> tuple[int, float, float]:
        """How many features it mends.

        Of equals, the one that brings them nearest to their size in training.
        """
        scaled = {name: values * np.float64(factor) for name, values in odd.items()}
        misfit = sum(abs(np.log(_relative_size(values, profiles[name]))) for name, values in scaled.items())
        return len(odd) - len(_odd_features(scaled, profiles)), -misfit, factor

    mended, _, factor = max(map(fit, FACTORS))
    if 2 * mended <= len(odd):
        return "Check the units, the order of the bands, and predict.nodata."
    about = f"{1 / factor:,.0f} times too large" if factor < 1 else f"{factor:,.0f} times too small"
    wanted = np.format_float_positional(factor * scale, 6, fractional=False, trim="-")
    return f"The values look {about}: set predict.scale to {wanted}."
