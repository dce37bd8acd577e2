"""Picks pixels by their stored numbers: those that a mask keeps, and those that are nodata."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.imagery.fill_values import IMPOSSIBLE_SIZE
from catherd.recipe import Mask


def clear_in(values: NDArray[Any], mask: Mask) -> NDArray[np.bool_]:
    is_clear = np.ones(values.shape, bool) if mask.keep is None else _is_among(values, mask.keep)
    if mask.bits:
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int64) if values.dtype.kind == "f" else values
        flags = whole.view(f"u{whole.itemsize}")
        is_clear &= flags & sum(1 << bit for bit in set(mask.bits) if 0 <= bit < 8 * flags.itemsize) == 0
    return is_clear


def nodata_in(values: NDArray[Any], nodata: Iterable[float]) -> NDArray[np.bool_]:
    """Floats that no measurement can be are nodata too, whatever is declared."""
    is_nodata = _is_among(values, nodata)
    if values.dtype.kind == "f":
        is_nodata |= ~(np.abs(values) < np.float32(IMPOSSIBLE_SIZE))
    return is_nodata


def _is_among(values: NDArray[Any], numbers: Iterable[float]) -> NDArray[np.bool_]:
    """In the file's own type, to which its writer rounded them too."""
    if values.dtype.kind != "f":
        limits = np.iinfo(values.dtype)
        numbers = [int(one) for one in numbers if limits.min <= one <= limits.max and one == int(one)]
    with np.errstate(over="ignore"):
        # For a few numbers, this kind compares with each in turn, which is the quickest.
        return np.isin(values, np.array(list(numbers), values.dtype), kind="sort")
