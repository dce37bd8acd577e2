"""Chooses the rows that are held out for validation. Each function gives a mask of those rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.feedback import Feedback, counted, listing, quoted
from catherd.names import name_key
from catherd.problem import Problem
from catherd.splitting.groups import Groups, main_strata
from catherd.tables.table import Table, table_names
from catherd.tables.values import category_text, read_categories
from catherd.tasks.labels import lookalikes


def stratified_holdout(strata: NDArray[np.int32], fraction: float) -> NDArray[np.bool_]:
    """The same share of each stratum, but never a stratum's last row."""
    # The seed is fixed so that the jobs of a grid are scored on the same rows, and RandomState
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
    strata: NDArray[np.int32],
    groups: Groups,
    fraction: float,
    unit: str,
    has_classes: bool = False,
    sizes: NDArray[np.int64] | None = None,
    seed: int = 0,
) -> NDArray[np.bool_]:
    """Whole groups, as near to that share of each stratum's rows as they come.

    Never a stratum's last group, nor all rows of a class, unless nothing else can be held out.
    An entry may stand for `sizes` rows.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    main, sizes = main_strata(groups, strata, sizes), np.bincount(groups, sizes).astype(np.int64)
    if len(sizes) < 2:
        message = f"All rows are in one {unit}, so none can be held out."
        raise Problem("BAD_DATA", message, "Use smaller groups or blocks, or more samples.")
    order = np.random.RandomState(seed).permutation(len(sizes))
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
    if has_classes:
        # A class can be the smaller part of each group that it is in.
        for stratum in np.setdiff1d(strata, strata[~held_out[groups]]):
            if held_out[own := groups[strata == stratum]].all():
                held_out[np.bincount(own).argmax()] = False
    if not held_out.any():
        misses = np.abs(sizes - fraction * sizes.sum())
        if has_classes:
            misses[_only_groups(groups, strata)] += sizes.sum()
        held_out[misses.argmin()] = True
    return held_out[groups]


def _only_groups(groups: Groups, strata: NDArray[np.int32]) -> Groups:
    """Those that hold all rows of some stratum."""
    some_group = np.zeros(strata.max() + 1, np.int64)
    some_group[strata] = groups
    return some_group[np.setdiff1d(strata, strata[groups != some_group[strata]])]


def marked_holdout(
    tables: list[Table], column: str, mark: str | float | bool, feedback: Feedback
) -> NDArray[np.bool_]:
    remedy = "Set train.validation's column and value so that they mark some of the rows."
    for table in tables:
        table.require([column], "split", remedy)
    marks = read_categories(tables, column, nodata=None)
    value, found = category_text(mark), pc.unique(marks).to_pylist()
    spellings = [one for one in found if name_key(one) == name_key(value)]
    mask: NDArray[np.bool_] = pc.is_in(marks, pa.array(spellings, marks.type)).to_numpy()
    if mask.all() or not mask.any():
        message = (
            f"{table_names(tables)}: column {quoted(column)} "
            f"is {quoted(mark)} in {'all' if mask.any() else 'none'} of {counted(len(mask), 'row')}. "
            f"Its values: {listing(map(quoted, found))}."
        )
        raise Problem("BAD_DATA", message, remedy)
    others = [one for one in found if one not in spellings]
    feedback.say(
        f"Rows are trained on where {quoted(column)} is {listing(map(quoted, others))}, and held out where "
        f"it is {listing(map(quoted, spellings))}."
    )
    if alike := [other for other in others if lookalikes([value, other])]:
        feedback.refuse(
            "SIMILAR_SPLITS",
            f"Column {quoted(column)} also has {listing(map(quoted, alike))}. "
            f"Those rows would be trained on: only {quoted(value)} is held out.",
            "Spell the value in one way.",
        )
    return mask
