"""Finds training values that CatBoost would refuse obscurely, or learn from wrongly."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.problem import Problem
from catherd.training.columns import Columns
from catherd.training.console import Console, counted, listing, quoted

# What raster products commonly store where they have no measurement. 0 and 255 are as often real.
USUAL_NODATA = (65535, 32767, -32768, -9999, -3.4028235e38, 3.4028235e38)


def check_features(
    numbers: NDArray[np.float32],
    categories: dict[str, pa.ChunkedArray],
    columns: Columns,
    files: str,
    console: Console,
) -> None:
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    # To CatBoost, missing is a value of its own, so a column of one value with gaps does vary.
    varies = any(
        low < high or (low == high and np.isnan(column).any())
        for low, high, column in zip(lowest, highest, numbers.T, strict=True)
    )
    if not varies and not any(len(pc.unique(values)) > 1 for values in categories.values()):
        only = {
            name: "missing" if np.isnan(v) else f"{v:g}"
            for name, v in zip(columns.numeric, lowest, strict=True)
        }
        only |= {name: quoted(values[0].as_py()) for name, values in categories.items()}
        constants = listing(f"{quoted(name)} (always {value})" for name, value in only.items())
        remedy = "Check the extraction: such a value is often nodata, from clouds or a wrong area or period."
        raise Problem("BAD_DATA", f"{files}: every feature is constant: {constants}.", remedy)

    def holding(value: float) -> str | None:
        indices = np.flatnonzero((lowest == np.float32(value)) | (highest == np.float32(value)))
        count = sum(int(np.count_nonzero(numbers[:, index] == np.float32(value))) for index in indices)
        names = listing((quoted(columns.numeric[index]) for index in indices), 5)
        return f"{counted(count, 'time')} in {names}" if count else None

    for sentinel in USUAL_NODATA:
        if where := holding(sentinel):
            console.warn(
                "POSSIBLE_NODATA",
                f"The value {sentinel} occurs {where}, and is taken as a measurement. "
                f"If it means missing, set train.nodata to {sentinel}.",
            )
    for infinity in (np.inf, -np.inf):
        if where := holding(infinity):
            console.warn(
                "INFINITE_VALUES", f"The value {infinity} occurs {where}, and is taken as a measurement."
            )
