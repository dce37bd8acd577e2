"""Chooses the rows that are held out for validation. Each function gives a mask of those rows."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import Console, counted, listing, quoted
from catherd.problem import Problem
from catherd.reading.tables import Table, table_names
from catherd.reading.values import category_text, read_categories
from catherd.splitting.groups import Groups, main_strata
from catherd.tasks.labels import lookalikes


def stratified_holdout(strata: NDArray[np.int32], fraction: float) -> NDArray[np.bool_]:
    """The same share of each stratum, but never a stratum's last row."""
    # The seed is fixed so that the jobs of a sweep are scored on the same rows, and RandomState
    # because its stream is frozen across NumPy's versions.
    random = np.random.RandomState(0)
    mask = np.zeros(len(strata), np.bool_)
    by_stratum = np.argsort(strata, kind="stable")
    for rows in np.split(by_stratum, np.cumsum(np.bincount(strata))[:-1]):
        count = min(round(len(rows) * fraction), len(rows) - 1)
        mask[random.permutation(rows)[:count]] = True
    if not mask.any():
        message = f"A fraction of {fraction:g} holds out no row of {len(strata):,}."
        raise Problem("BAD_DATA", message, "Raise train.validation.fraction, or add rows.")
    return mask


def grouped_holdout(
    strata: NDArray[np.int32], groups: Groups, fraction: float, unit: str
) -> NDArray[np.bool_]:
    """Whole groups, as near to that share of each stratum's rows as they come.

    Never a stratum's last group.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes, main = np.bincount(groups), main_strata(groups, strata)
    if len(sizes) < 2:
        message = f"All rows are in one {unit}, so none can be held out."
        raise Problem("BAD_DATA", message, "Use smaller groups or blocks, or more samples.")
    order = np.random.RandomState(0).permutation(len(sizes))
    held_out = np.zeros(len(sizes), np.bool_)
    # What one stratum falls short by, the next makes up, so that few large groups still give the share.
    owed = 0.0
    for stratum in np.unique(main):
        members = order[main[order] == stratum]
        owed += fraction * sizes[members].sum()
        taken = np.concatenate([[0], np.cumsum(sizes[members[:-1]])])
        count = np.abs(taken - owed).argmin()
        held_out[members[:count]] = True
        owed -= taken[count]
    if not held_out.any():
        held_out[np.abs(sizes - owed).argmin()] = True
    return held_out[groups]


def marked_holdout(
    tables: list[Table], column: str, mark: str | float | bool, console: Console
) -> NDArray[np.bool_]:
    remedy = "Set train.validation's column and value so that they mark some of the rows."
    for table in tables:
        table.require([column], "split", remedy)
    marks = read_categories(tables, column, nodata=None)
    mask: NDArray[np.bool_] = pc.equal(marks, category_text(mark)).to_numpy()
    if mask.all() or not mask.any():
        message = (
            f"{table_names(tables)}: column {quoted(column)} "
            f"is {quoted(mark)} in {'all' if mask.any() else 'none'} of {counted(len(mask), 'row')}. "
            f"Its values: {listing(map(quoted, pc.unique(marks).to_pylist()))}."
        )
        raise Problem("BAD_DATA", message, remedy)
    value, others = category_text(mark), pc.unique(marks.filter(~mask)).to_pylist()
    console.say(f"Rows are trained on where {quoted(column)} is {listing(map(quoted, others))}.")
    if alike := [other for other in others if lookalikes([value, other])]:
        console.warn(
            "SIMILAR_SPLITS",
            f"Column {quoted(column)} also has {listing(map(quoted, alike))}. "
            f"Those rows are trained on: only {quoted(value)} is held out.",
        )
    return mask
