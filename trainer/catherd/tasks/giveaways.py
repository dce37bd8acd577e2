"""Finds a feature that is the label under another name. The scores then mislead."""

from itertools import compress
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import Console, listing, quoted
from catherd.reading.rows import Rows

SAMPLE_ROWS = 2000
# With fewer, a measurement's values are each in one class only because they hardly repeat.
MIN_ROWS_PER_VALUE = 10
MIN_RANKED_VALUES = 20
_ADVICE = "If it is not known when you predict, the scores mean nothing: put it in train.exclude."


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
        if name not in rows.columns.ignored
        and _decides(values[sample], rows.targets[sample], len(rows) // MIN_ROWS_PER_VALUE)
        and _decides(values, rows.targets, len(rows) // MIN_ROWS_PER_VALUE)
    ]
    if found:
        console.warn(
            "LABEL_IN_FEATURES",
            f"Each value of {listing(map(quoted, found))} occurs in one class only. {_ADVICE}",
        )


def _decides(values: NDArray[Any], labels: NDArray[np.int32], max_values: int) -> bool:
    distinct, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    repeats = len(distinct) <= min(max_values, len(values) // 2)
    return repeats and bool((labels[first][inverse] == labels).all())


def warn_of_copies(rows: Rows, console: Console) -> None:
    """Warns of each feature that ranks the rows exactly as the target does, as its logarithm would."""
    sample = np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_ROWS)).astype(np.int64)
    sample = sample[np.unique(rows.targets[sample], return_index=True)[1]]
    steps = np.diff(rows.numbers[sample], axis=0)
    is_copy = ((steps > 0).all(axis=0) | (steps < 0).all(axis=0)) & (len(sample) >= MIN_RANKED_VALUES)
    if found := [
        name
        for name in compress(rows.columns.numeric, np.asarray(is_copy))
        if name not in rows.columns.ignored
    ]:
        console.warn(
            "LABEL_IN_FEATURES",
            f"{listing(map(quoted, found))} ranks the rows exactly as the target does. {_ADVICE}",
        )
