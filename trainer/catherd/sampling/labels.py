"""Reads the labels of a `sample` job: points and polygons, each with the columns of its file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from catherd.entry import Context
from catherd.feedback import Feedback, counted
from catherd.names import label_key, tidy
from catherd.problem import Problem
from catherd.sampling.kind import Sample
from catherd.sampling.places import FileShapes, crs_of, on_earth, wrap
from catherd.storage.locations import list_files
from catherd.tables.formats.opening import open_tables
from catherd.tables.formats.rewriting import Hints
from catherd.tables.geometry import geometry_of
from catherd.tables.shapes import Shapes, only, read_shapes
from catherd.tables.stacking import common_type, stacked_column
from catherd.tables.table import ParquetTable, is_number, is_text, table_names, with_rows
from catherd.tasks.class_checks import are_measurements
from catherd.tasks.labels import MAX_CLASSES, is_absent

MAX_LABELS = 1_000_000
# How wide a polygon that crosses the antimeridian may be, if its file does not cut it there.
MAX_CROSSING_DEGREES = 10


class Fate(IntEnum):
    """What became of a point or polygon."""

    SAMPLED = 0
    BLANK = 1
    NO_SHAPE = 2
    LINE = 3
    OFF_IMAGERY = 4
    REPEATED = 5
    CONTESTED = 6
    NOT_OBSERVED = 7


Fates = NDArray[np.uint8]


@dataclass(frozen=True)
class Labels:
    """The rows of all files, one after the other. A row's number is its `sample_id`."""

    tables: list[ParquetTable]
    columns: pa.Table
    """All but the geometry."""
    files: list[FileShapes]
    """The shapes are points or valid polygons, and None in each row that has a fate already."""
    fates: Fates
    codes: NDArray[np.int64] | None
    """Equal for rows with the same target, and negative for those without one. None without a target."""
    classes: list[Any]
    """By code. Empty unless the target holds classes."""
    digest: str
    """Of the shapes alone, so it is the same for the same fields with another year's crops."""

    def __len__(self) -> int:
        return len(self.fates)

    @property
    def name(self) -> str:
        return table_names(self.tables)


def read_labels(spec: Sample, context: Context, imagery_crs: Callable[[], Any]) -> Labels:
    """`imagery_crs` is asked only for a file that has none of its own."""
    target = frozenset(filter(None, [spec.target]))
    axes = frozenset([spec.coordinates.x, spec.coordinates.y] if spec.coordinates else [])
    files = list_files(spec.at, context.folder)
    hints = Hints(target or axes, codes=target, named=axes)
    tables = with_rows(open_tables(files, hints, context.fetcher))
    context.feedback.progress("reading")
    if (rows := sum(table.rows for table in tables)) > MAX_LABELS:
        message = f"There are {rows:,} rows in {table_names(tables)}. The limit is {MAX_LABELS:,}."
        raise Problem("BAD_DATA", message, "Take some of them, or divide them among several jobs.")
    for table in tables:
        table.require(list(target), "target", "Set sample.target to the column that holds the labels.")

    columns = _stacked(tables)
    codes, classes = _coded(columns, spec.target, tables) if spec.target else (None, [])
    fates = np.zeros(rows, np.uint8) if codes is None else np.where(codes < 0, Fate.BLANK, 0).astype(np.uint8)
    placed, digest = [], hashlib.sha256()
    for table, own in zip(tables, np.split(fates, np.cumsum([t.rows for t in tables])), strict=False):
        shapes, declared = read_shapes(table, spec.coordinates, "sample.coordinates")
        digest.update(shapely.bounds(shapes).tobytes())
        shapes = only(shapes, own == Fate.SAMPLED)
        crs = crs_of(table.name, shapes, declared, imagery_crs, context.feedback)
        if crs.is_geographic:
            wrap(shapes, MAX_CROSSING_DEGREES)
        placed.append(on_earth(table.name, _usable(shapes, own, table.name, context.feedback), crs))
    return Labels(tables, columns, placed, fates, codes, classes, digest.hexdigest())


def _stacked(tables: list[ParquetTable]) -> pa.Table:
    """By name. A column that a file lacks is null in its rows."""
    names = dict.fromkeys(name for table in tables for name in table.types)
    for name in (name for table in tables for name in _spatial_columns(table)):
        names.pop(name, None)
    columns = {}
    for field in (pa.field(name, common_type(name, tables)) for name in names):
        chunks = [chunk for table in tables for chunk in stacked_column(table, field).chunks]
        columns[field.name] = pa.chunked_array(chunks, field.type).combine_chunks()
    return pa.table(columns)


def _spatial_columns(table: ParquetTable) -> list[str]:
    """Its geometry, and the boxes that GeoParquet keeps beside that."""
    geometry = geometry_of(table)
    match table.metadata("geo").get("columns", {}).get(geometry.name) if geometry else None:
        case {"covering": {"bbox": {"xmin": [str(boxes), *_]}}} if geometry:
            return [geometry.name, boxes]
    return [geometry.name] if geometry else []


def _coded(columns: pa.Table, target: str, tables: list[ParquetTable]) -> tuple[NDArray[np.int64], list[Any]]:
    """Labels that differ only in spaces or Unicode form are one, as they are to a training."""
    kind = columns.schema.field(target).type if target in columns.column_names else pa.binary()
    if not (is_text(kind) or is_number(kind) or pa.types.is_null(kind)):
        fault = f"has type {kind}, which cannot be a label"
        raise tables[0].bad_column(target, fault, "Set sample.target to a column of text or numbers.")
    column = columns[target].cast(pa.float64()) if pa.types.is_decimal(kind) else columns[target]
    distinct = pc.unique(column)
    values = [tidy(value) if isinstance(value, str) else value for value in distinct.to_pylist()]
    keys = [None if is_absent(one) else label_key(one) if isinstance(one, str) else one for one in values]
    by_key = {key: value for key, value in zip(keys[::-1], values[::-1], strict=True) if key is not None}
    if not by_key:
        fault = f"is blank in all of {counted(len(column), 'row')}"
        raise tables[0].bad_column(target, fault, "Set sample.target to the column that holds the labels.")
    code_of = {key: code for code, key in enumerate(sorted(by_key))}
    places = pc.index_in(column, value_set=distinct, skip_nulls=False).to_numpy()
    codes = np.array([code_of.get(key, -1) for key in keys], np.int64)[places]
    labels = [by_key[key] for key in code_of]
    counts = dict(zip(labels, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    return codes, [] if len(labels) > MAX_CLASSES or are_measurements(counts) else labels


def _usable(shapes: Shapes, fates: Fates, name: str, feedback: Feedback) -> Shapes:
    """Mends what can be mended, and notes in `fates` what cannot."""
    is_placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    fates[(fates == Fate.SAMPLED) & ~is_placed] = Fate.NO_SHAPE
    shapes = only(shapes, fates == Fate.SAMPLED)
    for row in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        shapes[row] = _main_parts(shapes[row])
    fates[shapely.get_dimensions(shapes) == 1] = Fate.LINE
    shapes[fates != Fate.SAMPLED] = None
    if len(invalid := np.flatnonzero((shapely.get_dimensions(shapes) == 2) & ~shapely.is_valid(shapes))):
        feedback.say(
            f"{name}: mended {counted(len(invalid), 'invalid polygon')}, first in row {invalid[0] + 1:,}."
        )
        mended = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
        # One without any area is like a tiny one.
        corners = shapely.point_on_surface(shapely.extract_unique_points(shapes[invalid]))
        shapes[invalid] = np.where(shapely.is_empty(mended), corners, mended)
    return shapes


def _main_parts(collection: Any) -> Any:
    """Its polygons, or else its points. A clip leaves stray lines and points beside a polygon."""
    parts = shapely.get_parts(collection)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    parts = parts[~shapely.is_empty(parts)]
    for dimensions, join in ((2, shapely.multipolygons), (0, shapely.multipoints)):
        if len(own := parts[shapely.get_dimensions(parts) == dimensions]):
            return join(own)
    return collection
