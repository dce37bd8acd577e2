"""From stored values to those that the model knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.spec import Predict


@dataclass(frozen=True)
class Scaling:
    scale: float = 1
    offset: float = 0
    nodata: tuple[float, ...] = ()
    """Before scaling: what the file declares, and what the spec adds."""
    model_nodata: float | None = None
    """Before scaling or after it, since the samples may have been stored either way."""

    def overridden_by(self, spec: Predict) -> "Scaling":
        return Scaling(
            self.scale if spec.scale is None else spec.scale,
            self.offset if spec.offset is None else spec.offset,
            self.nodata if spec.nodata is None else (*self.nodata, spec.nodata),
            self.model_nodata,
        )

    def apply(self, stored: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Missing values become NaN. Rounds to float32 only once, as the training did."""
        # Nodata is compared as float32, so that each spelling of one like -3.4028235e38 matches.
        with np.errstate(over="ignore", invalid="ignore"):
            if (self.scale, self.offset) == (1, 0):
                out[:] = stored
            elif self.offset:
                out[:] = stored * np.float64(self.scale) + self.offset
            else:
                np.multiply(stored, np.float64(self.scale), out=out, casting="same_kind")
            for nodata in {*self.nodata, self.model_nodata} - {None}:
                out[stored.astype(np.float32, copy=False) == np.float32(nodata)] = np.nan
            if self.model_nodata is not None:
                out[out == np.float32(self.model_nodata)] = np.nan

    def of_value(self, stored: float) -> np.float32:
        out = np.empty(1, np.float32)
        self.apply(np.array([stored]), out)
        return np.float32(out[0])

    def __str__(self) -> str:
        parts = {f"scale {self.scale:g}": self.scale != 1, f"offset {self.offset:g}": self.offset}
        nodata = [
            f"nodata {value:g}"
            for value in dict.fromkeys([*self.nodata, self.model_nodata])
            if value is not None
        ]
        return ", ".join([*(text for text, applies in parts.items() if applies), *nodata]) or "as stored"
