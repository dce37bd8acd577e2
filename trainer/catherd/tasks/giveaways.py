"""Finds a feature that is the label under another name. The scores then mislead."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import Console, listing, quoted
from catherd.reading.rows import Rows

SAMPLE_ROWS = 2000
# With fewer, a measurement's values are each in one class only because they hardly repeat.
MIN_ROWS_PER_VALUE = 10


def warn_of_giveaways(rows: Rows, console: Console) -> None:
    """Warns of each column of codes that each belong to one class."""
    columns = dict(zip(rows.columns.numeric, rows.numbers.T, strict=True))
    for name, values in rows.categories.items():
        columns[name] = pc.index_in(values, value_set=pc.unique(values)).to_numpy()
    # Nearly every column is cleared by a sample, which spares sorting all of it.
    sample = np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_ROWS)).astype(np.int64)
    found = [
        name
        for name, values in columns.items()
        if _decides(values[sample], rows.targets[sample], len(rows) // MIN_ROWS_PER_VALUE)
        and _decides(values, rows.targets, len(rows) // MIN_ROWS_PER_VALUE)
    ]
    if found:
        console.warn(
            "LABEL_IN_FEATURES",
            f"Each value of {listing(map(quoted, found))} occurs in one class only. If it is not known "
            "when you predict, the scores mean nothing: list the other columns in train.features.",
        )


def _decides(values: NDArray[Any], labels: NDArray[np.int32], max_values: int) -> bool:
    distinct, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    repeats = len(distinct) <= min(max_values, len(values) // 2)
    return repeats and bool((labels[first][inverse] == labels).all())
