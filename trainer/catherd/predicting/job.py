"""What predicting on tables and on rasters have in common."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from catherd.contract import Document
from catherd.parts.steps import Division
from catherd.predicting.model import Model
from catherd.results.checked import Checked
from catherd.storage.writing import Content

Files = dict[str, tuple[Content, str]]
"""By name, each with its media type."""


class Tally(Document, frozen=True):
    """A distribution, as a part of a map stores it."""

    total: int
    counts: list[int]
    lowest: float
    highest: float
    sum: float
    hectares: list[float] | None = None


class Distribution:
    """Counts the predictions of each class, or keeps the extremes and the sum of an estimate."""

    def __init__(self, model: Model) -> None:
        self.total = 0
        self._classes = model.facts.classes
        self._counts = np.zeros(len(self._classes or []), np.int64)
        self._lowest, self._highest, self._sum = np.inf, -np.inf, 0.0
        self._hectares: NDArray[np.float64] | None = np.zeros(len(self._counts))
        """Of each class, for as long as the area of all that was added is known."""

    def add(self, values: NDArray[Any], hectares: NDArray[Any] | float | None = None) -> None:
        """Indices of classes, or estimates. For pixels, also the area of each, or one for all."""
        self.total += len(values)
        if self._classes:
            counts = np.bincount(values, minlength=len(self._counts))
            self._counts += counts
            if isinstance(hectares, np.ndarray):
                self._add_hectares(np.bincount(values, hectares, len(counts)))
            else:
                self._add_hectares(None if hectares is None else counts * hectares)
        elif len(values):
            self._lowest, self._highest = min(self._lowest, values.min()), max(self._highest, values.max())
            self._sum += values.sum(dtype=np.float64)

    def tally(self) -> Tally:
        return Tally(
            total=self.total,
            counts=self._counts.tolist(),
            lowest=float(self._lowest),
            highest=float(self._highest),
            sum=float(self._sum),
            hectares=None if self._hectares is None else self._hectares.tolist(),
        )

    def merge(self, other: Tally) -> None:
        self.total += other.total
        self._counts += np.array(other.counts, np.int64)
        self._lowest, self._highest = min(self._lowest, other.lowest), max(self._highest, other.highest)
        self._sum += other.sum
        self._add_hectares(other.hectares)

    def _add_hectares(self, more: NDArray[Any] | list[float] | None) -> None:
        self._hectares = None if self._hectares is None or more is None else self._hectares + more

    def describe(self) -> dict[str, Any]:
        if self._classes:
            areas = {} if self._hectares is None else {"hectares": list(map(_steady, self._hectares))}
            return {"counts": self._counts.tolist(), **areas}
        figures = {"lowest": self._lowest, "mean": _steady(self._sum / self.total), "highest": self._highest}
        return {name: float(value) if np.isfinite(value) else None for name, value in figures.items()}


def _steady(total: float) -> float:
    """The last digits of a sum depend on the order in which it was added up."""
    return float(f"{total:.9g}")


@dataclass(frozen=True)
class Predicted:
    distribution: Distribution
    metrics: dict[str, float]
    files: Files
    """The artifact comes last."""
    picture: NDArray[np.float32] | None
    """A small map of class indices or of estimates, with NaN where there is none."""
    details: dict[str, Any] = field(default_factory=dict)


class Input(Protocol):
    """A job's tables or the source of its map, once they are known to fit the model."""

    def files(self) -> list[dict[str, Any]]:
        """Waits for their hashes, so it is best asked last."""

    def describe(self) -> dict[str, Any]:
        """Under `pairing`, where each feature comes from."""

    def check(self) -> Checked:
        """Judges the values as `predict` does. Gives what a check shows besides the description."""

    def predict(self, model: Model) -> Predicted | Division:
        """Judges the values before the long work, and then does that work or divides it."""
