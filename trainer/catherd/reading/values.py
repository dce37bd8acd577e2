"""Reads feature and weight values, stacking the files by column name."""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.console import counted, quoted
from catherd.reading.tables import Table, is_number, is_text

MISSING_CATEGORY = ""


def read_numbers(
    tables: list[Table], names: list[str], nodata: float | None, threads: int
) -> NDArray[np.float32]:
    """A column-major float32 matrix, which CatBoost uses without a copy. Missing values are NaN."""
    starts = [0, *accumulate(table.rows for table in tables)]
    matrix = np.empty((starts[-1], len(names)), np.float32, order="F")

    def fill(indices: range) -> None:
        for table, start in zip(tables, starts, strict=False):
            for index, column in zip(indices, table.columns(names[i] for i in indices), strict=True):
                values = matrix[start : start + table.rows, index]
                _copy_numbers(table, names[index], column, values)
                if nodata is not None:
                    # Compared as float32, so that each spelling of a sentinel like -3.4028235e38 matches.
                    with np.errstate(over="ignore"):
                        values[values == np.float32(nodata)] = np.nan

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, [range(first, len(names), threads) for first in range(threads)]))
    return matrix


def read_weights(tables: list[Table], name: str) -> NDArray[np.float32]:
    parts = []
    for table in tables:
        table.require([name], "weight", "Set train.weights.column to a column that every file has.")
        weights = np.empty(table.rows, np.float32)
        _copy_numbers(table, name, table.column(name), weights)
        bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
        if len(bad):
            example = f"{weights[bad[0]]:g} in row {bad[0] + 1}"
            fault = f"has {counted(len(bad), 'missing, infinite or negative weight')}, such as {example}"
            raise table.bad_column(name, fault, "Give every row a weight of 0 or more.")
        parts.append(weights)
    return np.concatenate(parts)


def read_categories(tables: list[Table], name: str, nodata: float | None) -> pa.ChunkedArray:
    """Values as text. Whole numbers are spelt as CatBoost spells them when it predicts."""
    chunks = [chunk for table in tables for chunk in _as_text(table, name, nodata).chunks]
    return pa.chunked_array(chunks, pa.large_string()).fill_null(MISSING_CATEGORY)


def category_text(value: str | float | bool) -> str:
    """A value from the spec, spelt as `read_categories` spells it."""
    return value if isinstance(value, str) else str(int(value) if value == int(value) else value)


def _copy_numbers(table: Table, name: str, column: pa.ChunkedArray, out: NDArray[np.float32]) -> None:
    if column.null_count == len(column):
        out[:] = np.nan
        return
    if not is_number(column.type):
        example = table.mixed.get(name) or quoted(column.drop_null()[0].as_py())
        kind = "text" if is_text(column.type) else f"values of type {column.type}"
        remedy = "Store it as numbers, with null for what is missing. Categories go in train.categorical."
        raise table.bad_column(name, f"must hold numbers, but has {kind}, such as {example}", remedy)
    start = 0
    for chunk in column.chunks:
        out[start : start + len(chunk)] = chunk.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
        start += len(chunk)


def _as_text(table: Table, name: str, nodata: float | None) -> pa.ChunkedArray:
    column = table.column(name)
    try:
        if is_number(column.type):
            as_float = column.cast(pa.float64(), safe=False)
            missing = pc.is_nan(as_float)
            if nodata is not None:
                missing = pc.or_(missing, pc.equal(as_float, float(nodata)))
            column = pc.if_else(missing, None, column)
            if not pa.types.is_integer(column.type):
                column = column.cast(pa.int64())
        return column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        fault = f"cannot be read as categories: {error}"
        raise table.bad_column(name, fault, "Store categories as text or whole numbers.") from error
