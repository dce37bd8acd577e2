"""Finds the columns whose values name samples, such as parcels, and not regions, classes or a file's rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.features.columns import is_like_label, names_rows
from catherd.features.inputs import Inputs
from catherd.features.sampled import SAMPLE_ID, imagery_features, sampled_of
from catherd.feedback import quoted
from catherd.names import ID_SUFFIX, SAMPLE_WORDS, is_id, is_named_after_samples
from catherd.problem import Problem
from catherd.splitting.groups import Keys, Tie, main_strata, means_by, numbered, read_ids, sample_keys
from catherd.tables.sites import Sites
from catherd.tables.table import Table, is_number, is_text

# With fewer values, an id names a region or a sensor, unless its name or its labels say otherwise.
MIN_SAMPLE_IDS = 20
MIN_SHARE_OF_ONE_LABEL = 0.9
# From the middle of an id's rows, as a share of the distance from the middle of all rows.
MAX_SPREAD = 0.3

_OF_A_SAMPLE = re.compile(
    rf"(?i)(.*[_ .])?({SAMPLE_WORDS}){ID_SUFFIX}.*|id[_ .]({SAMPLE_WORDS}).*|feature_index"
)
# Earth Engine's sampleRegions gives each pixel the index of its polygon, and then a number of its own.
_OF_A_PIXEL = re.compile("(?i)system[:_]index")


def is_like_id(name: str) -> bool:
    return names_rows(name) or is_named_after_samples(name)


def id_ties(inputs: Inputs, strata: NDArray[np.int32], sites: Sites | None) -> Iterator[Tie]:
    names = dict.fromkeys(inputs.data[0].types | inputs.labelled[0].types)
    for name in imagery_features(inputs.data):
        names.pop(name, None)
    # First, so that no other tie can crowd it out.
    if (keys := sample_keys(inputs.sampled)) is not None:
        yield Tie(f"one {quoted(SAMPLE_ID)}", keys)
        # The ids of any other file may or may not be those of the samples.
        if all(map(sampled_of, inputs.sampled)):
            names.pop(SAMPLE_ID, None)
    for name in names:
        tables = [*inputs.holding(name), *inputs.validation]
        kinds = [table.types[name] for table in tables if name in table.types]
        if is_like_id(name) and all(is_text(kind) or is_number(kind) or kind == pa.null() for kind in kinds):
            with suppress(Problem):
                yield from filter(None, [_tie(name, tables, strata, sites)])


def _tie(name: str, tables: list[Table], strata: NDArray[np.int32], sites: Sites | None) -> Tie | None:
    is_plain = bool(_OF_A_SAMPLE.fullmatch(name))
    if is_like_label(name) and not is_plain:
        return None
    values = read_ids(tables, name)
    if _OF_A_PIXEL.fullmatch(name):
        values = pc.replace_substring_regex(values, r"_\d+$", "")
    keys = np.where(values.is_null(), -1, numbered(values))
    if len(tables) > 1 and not _spans_files(name, is_plain, tables, keys, strata, sites):
        files = np.repeat(np.arange(len(tables)), [table.rows for table in tables])
        keys = np.where(keys < 0, -1, np.unique(keys * len(tables) + files, return_inverse=True)[1])
    repeated = _repeated(keys, np.flatnonzero(keys >= 0))
    count = np.count_nonzero(np.bincount(keys[keys >= 0]))
    if not len(repeated) or count < 2:
        return None
    if is_plain:
        return Tie(f"one {quoted(name)}", keys)
    has_one_label = _have_one_label(keys[repeated], strata[repeated])
    is_region = count < MIN_SAMPLE_IDS and not (has_one_label and is_named_after_samples(name))
    if is_region or count <= strata.max() + 1 or _lie_together(keys, repeated, sites) is False:
        return None
    if _OF_A_PIXEL.fullmatch(name):
        return Tie(f"one polygon in {quoted(name)}", keys) if has_one_label else None
    return Tie(f"one {quoted(name)}", keys, is_certain=has_one_label)


def _spans_files(
    name: str, is_plain: bool, tables: list[Table], keys: Keys, strata: NDArray[np.int32], sites: Sites | None
) -> bool:
    """Whether an id in two files is one sample. Often each file has numbered its own, as in an index."""
    if not is_plain and names_rows(name) and not is_id(name):
        return False
    counts_up = all(_counts_up(table, name) for table in tables if name in table.types)
    if is_plain and not counts_up:
        return True
    starts = np.cumsum([0, *(table.rows for table in tables)])
    firsts = np.concatenate(
        [start + np.unique(keys[start:end], return_index=True)[1] for start, end in pairwise(starts)]
    )
    shared = _repeated(keys, firsts[keys[firsts] >= 0])
    if not len(shared):
        return True
    if (lie_together := _lie_together(keys, shared, sites)) is not None:
        return lie_together
    # Two files that are sorted alike have one label for each number too.
    is_row_number = counts_up and len(firsts) == len(keys)
    return not is_row_number and _have_one_label(keys[shared], strata[shared])


def _repeated(keys: Keys, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Those of the rows whose key another of them has."""
    return rows[np.bincount(keys[rows])[keys[rows]] > 1]


def _have_one_label(keys: Keys, strata: NDArray[np.int32]) -> bool:
    return bool((main_strata(keys, strata)[keys] == strata).mean() >= MIN_SHARE_OF_ONE_LABEL)


def _lie_together(keys: Keys, rows: NDArray[np.int64], sites: Sites | None) -> bool | None:
    """Whether the rows of each key do. None where their locations are unknown."""
    if not sites or not len(rows := _repeated(keys, rows[sites.is_known[rows]])):
        return None
    points, everywhere = sites.points[rows], sites.points[sites.is_known]
    within = np.hypot(*(points - means_by(keys[rows], points)[keys[rows]]).T)
    return bool(np.median(within) <= MAX_SPREAD * np.hypot(*(everywhere - everywhere.mean(axis=0)).T).mean())


def _counts_up(table: Table, name: str) -> bool:
    """From about 0, with few gaps."""
    if not pa.types.is_integer(table.types[name]):
        return False
    values = pc.unique(table.column(name)).drop_null().to_numpy()
    return len(values) > 0 and bool(values.min() >= 0 and values.max() <= 2 * len(values))
