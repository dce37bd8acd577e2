"""From stored values to those that the model knows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.names import by_name
from catherd.predicting.kind import Predict
from catherd.predicting.model import ModelFacts


@dataclass(frozen=True)
class Scaling:
    scale: float = 1
    offset: float = 0
    nodata: tuple[float, ...] = ()
    """Before scaling: what the file declares, and what the spec and the model add."""
    scaled_nodata: float | None = None
    """The model's once more, since its samples may have been scaled after the value was filled in."""

    def apply(self, stored: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Missing values become NaN. Rounds to float32 only once, as the training did."""
        with np.errstate(over="ignore", invalid="ignore"):
            if (self.scale, self.offset) == (1, 0):
                out[:] = stored
            elif self.offset:
                out[:] = stored * np.float64(self.scale) + self.offset
            else:
                np.multiply(stored, np.float64(self.scale), out=out, casting="same_kind")
            for nodata in self.nodata:
                out[holds(stored, nodata)] = np.nan
            if self.scaled_nodata is not None:
                out[holds(out, self.scaled_nodata)] = np.nan

    def of_value(self, stored: float) -> float:
        return stored * self.scale + self.offset

    def __str__(self) -> str:
        parts = {f"scale {plain(self.scale)}": self.scale != 1, f"offset {plain(self.offset)}": self.offset}
        nodata = [f"nodata {value:g}" for value in self.nodata]
        return ", ".join([*(text for text, applies in parts.items() if applies), *nodata]) or "as stored"


def holds(stored: NDArray[Any], value: float) -> NDArray[np.bool_]:
    """Floats are compared as float32, so that each spelling of a value like -3.4028235e38 matches."""
    if stored.dtype.kind != "f":
        return np.asarray(stored == int(value) if float(value).is_integer() else np.zeros(stored.shape, bool))
    with np.errstate(over="ignore"):
        return np.asarray(stored.astype(np.float32, copy=False) == np.float32(value))


def plain(number: float, digits: int = 10) -> str:
    """As people write it in a spec: 0.0000275, and not 2.75e-05."""
    return np.format_float_positional(number + 0.0, digits, fractional=False, trim="-")


def scalings_for(declared: dict[str, Scaling], spec: Predict, facts: ModelFacts) -> dict[str, Scaling]:
    """By feature: what its input declares, overridden by the spec."""
    features = list(declared)
    scales, offsets, nodata = (
        by_name(getattr(spec, field), f"predict.{field}", features) for field in ("scale", "offset", "nodata")
    )
    # Only measurements are scaled. A category is a code.
    scales |= dict.fromkeys(facts.categorical + facts.embeddings, 1)
    offsets |= dict.fromkeys(facts.categorical + facts.embeddings, 0)
    return {
        name: replace(
            own,
            scale=scales.get(name, own.scale),
            offset=offsets.get(name, own.offset),
            nodata=tuple(
                value
                for value in dict.fromkeys([*own.nodata, nodata.get(name), facts.nodata])
                if value is not None and not np.isnan(value)
            ),
            scaled_nodata=facts.nodata,
        )
        for name, own in declared.items()
    }
