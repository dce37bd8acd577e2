"""Finds data that trains without an error, and gives a model or a score that misleads.

These checks read columns other than the labels, so they are for an engine that has the files at hand.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.problem import Problem
from catherd.training.columns import is_id
from catherd.training.console import Console, listing, quoted
from catherd.training.dataset import Inputs
from catherd.training.rows import Rows
from catherd.training.tables import is_text, table_names
from catherd.training.values import read_categories

SAMPLE_ROWS = 2000
# With fewer, a measurement's values are each in one class only because they hardly repeat.
MIN_ROWS_PER_VALUE = 10


def warn_of_giveaways(rows: Rows, console: Console) -> None:
    """A column of codes that each belong to one class is the label under another name."""
    columns = dict(zip(rows.columns.numeric, rows.numbers.T, strict=True))
    for name, values in rows.categories.items():
        columns[name] = pc.index_in(values, value_set=pc.unique(values)).to_numpy()
    # Nearly every column is cleared by a sample, which spares sorting all of it.
    sample = np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_ROWS)).astype(np.int64)
    found = [
        name
        for name, values in columns.items()
        if _decides(values[sample], rows.labels[sample], len(rows) // MIN_ROWS_PER_VALUE)
        and _decides(values, rows.labels, len(rows) // MIN_ROWS_PER_VALUE)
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


def check_label_order(inputs: Inputs) -> None:
    """Labels are matched by position, so an id that both sides have must come in the same order."""
    if not inputs.labels:
        return
    tables = [*inputs.data, *inputs.labels]
    for name in filter(is_id, inputs.labels[0].types):
        kinds = [table.types.get(name, pa.null()) for table in tables]
        if not all(is_text(kind) or pa.types.is_integer(kind) for kind in kinds):
            continue
        ours, theirs = (read_categories(side, name, None) for side in (inputs.data, inputs.labels))
        row = pc.index(pc.equal(ours, theirs), False).as_py()
        # Ids that differ altogether are each file's own numbering, and say nothing.
        if row >= 0 and ours.sort().equals(theirs.sort()):
            message = (
                f"{table_names(inputs.data)} and {table_names(inputs.labels)} have the same values of "
                f"{quoted(name)} in different orders: row {row + 1} is {quoted(ours[row].as_py())} in the "
                f"data and {quoted(theirs[row].as_py())} in the labels."
            )
            raise Problem("BAD_DATA", message, "Labels are matched by position. Sort both by that column.")
