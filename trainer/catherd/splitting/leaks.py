"""Finds samples that are on both sides of a split. Their scores show memory, not skill."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import Console, counted, quoted
from catherd.problem import Problem
from catherd.reading.columns import is_id, names_rows
from catherd.reading.inputs import Inputs
from catherd.reading.sites import location_keys
from catherd.reading.tables import Table, is_number, is_text
from catherd.spec import Coordinates
from catherd.splitting.groups import numbered, read_ids
from catherd.splitting.split import Split

# An id with fewer values names a region, a sensor or a class, and not a sample.
MIN_SAMPLE_IDS = 20
# Ids that are not named as plainly as `parcel_id`.
_SAMPLE_NAME = re.compile(
    r"(?i)(parcel|field|plot|polygon|sample|location|site|point)[_ .]?(id|no|nr|num|number|code|name)?"
)

Keys = NDArray[np.int64]
"""For each row, a number that it shares with the rows of the same sample. Negative where it has none."""


class Leak(NamedTuple):
    shared: str
    """How many rows share what."""
    remedy: str


def warn_of_leaks(
    inputs: Inputs, split: Split, strata_count: int, coordinates: Coordinates | None, console: Console
) -> None:
    if not split.count:
        return
    if leak := describe_leak(inputs, split.folds, strata_count, coordinates):
        console.warn(
            "VALIDATION_LEAK",
            f"Of {counted(int(split.validated.sum()), 'validation row')}, {leak.shared} with "
            f"rows that were trained on, so the scores are likely too high. {leak.remedy}",
        )


def describe_leak(
    inputs: Inputs, folds: NDArray[np.int16], strata_count: int, coordinates: Coordinates | None
) -> Leak | None:
    """`folds` numbers each row's fold. Rows in fold 0 are only trained on, and those in -1 play no part."""
    found, id_columns = [], []
    ids = [(name, keys) for name, keys in _ids(inputs) if keys.max() >= max(MIN_SAMPLE_IDS - 1, strata_count)]
    for name, keys in [*ids, (None, location_keys(inputs.sampled, coordinates))]:
        if leaked := _leaked_rows(keys, folds):
            found.append(f"{leaked:,} share their {'location' if name is None else quoted(name)}")
            id_columns += [] if name is None else [name]
    way = f"group: {id_columns[0]}" if id_columns else "blockKm"
    remedy = f"Keep such rows together: give train.validation {way}, beside folds or fraction."
    return Leak(" and ".join(found[:3]), remedy) if found else None


def _leaked_rows(keys: Keys, folds: NDArray[np.int16]) -> int:
    # One value for all rows is a placeholder.
    if keys.max() < 1:
        return 0
    counts = (keys >= 0) & (folds >= 0)
    keys, folds = keys[counts], folds[counts]
    some_fold = np.zeros(keys.max(initial=0) + 1, np.int16)
    some_fold[keys] = folds
    is_divided = np.bincount(keys, folds != some_fold[keys]) > 0
    return int((is_divided[keys] & (folds > 0)).sum())


def _ids(inputs: Inputs) -> Iterator[tuple[str, Keys]]:
    for name in inputs.data[0].types | inputs.labelled[0].types:
        tables = [*inputs.holding(name), *inputs.validation]
        kinds = (table.types.get(name, pa.null()) for table in tables)
        is_like_id = names_rows(name) or _SAMPLE_NAME.fullmatch(name)
        if not (is_like_id and all(is_text(kind) or is_number(kind) for kind in kinds)):
            continue
        with suppress(Problem):
            values = read_ids(tables, name)
            keys, is_index = numbered(values), names_rows(name) and not is_id(name)
            if is_index or all(_counts_up(table, name) for table in tables):
                keys += np.repeat(np.arange(len(tables)) * (keys.max() + 1), [table.rows for table in tables])
            yield name, np.where(values.is_null(), -1, keys)


def _counts_up(table: Table, name: str) -> bool:
    """Ids that run from 0 or 1 without a gap are the file's own numbering, and mean nothing in another
    file.
    """
    if not pa.types.is_integer(table.types[name]):
        return False
    values = pc.unique(table.column(name)).drop_null().to_numpy()
    return len(values) > 0 and values.min() in (0, 1) and bool(values.max() - values.min() + 1 == len(values))
