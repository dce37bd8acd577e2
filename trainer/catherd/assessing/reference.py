"""Reads the reference: points whose true class somebody has found out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyproj import Transformer
from pyproj.exceptions import ProjError

from catherd.assessing.kind import Assess
from catherd.assessing.matching import as_label
from catherd.assessing.points_file import STAMP_COLUMN, Stamp, parse_stamp
from catherd.entry import Context
from catherd.feedback import listing, quoted
from catherd.problem import Problem
from catherd.results.ground import Ground
from catherd.spec import Coordinates
from catherd.storage.locations import list_files
from catherd.tables.formats.opening import open_tables
from catherd.tables.formats.rewriting import Hints
from catherd.tables.geometry import LON_LAT, geometry_of
from catherd.tables.shapes import Shapes, read_shapes
from catherd.tables.sites import coordinates_of, pairs_in
from catherd.tables.table import Table, is_number, is_text, table_names, with_rows
from catherd.tasks.labels import Label

MAX_ROWS = 1_000_000


@dataclass(frozen=True)
class Reference:
    """Each array has an entry for each row."""

    tables: list[Table]
    files: NDArray[np.int64]
    rows: NDArray[np.int64]
    lon: NDArray[np.float64]
    lat: NDArray[np.float64]
    labels: NDArray[np.object_]
    stamps: NDArray[np.object_]
    """None for a point that catherd did not draw."""
    is_extended: NDArray[np.bool_]
    """A polygon, a line or several points, for which one point stands."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return table_names(self.tables)

    @property
    def is_stamped(self) -> NDArray[np.bool_]:
        return np.array([stamp is not None for stamp in self.stamps], bool)

    def take(self, chosen: NDArray[Any]) -> "Reference":
        return replace(
            self, **{name: values[chosen] for name, values in vars(self).items() if name != "tables"}
        )

    def examples(self, chosen: NDArray[np.bool_]) -> str:
        """Says where to find the marked rows."""

        def place(index: int) -> str:
            stamp: Stamp | None = self.stamps[index]
            file = f" of {self.tables[self.files[index]].name}" * (len(self.tables) > 1)
            return (f"id {stamp.number}" if stamp else f"row {self.rows[index] + 1:,}") + file

        return listing(map(place, np.flatnonzero(chosen).tolist()), 5)


def open_located(locations: list[str], context: Context, target: str | None = None) -> list[Table]:
    named, expected = context.block(Assess).coordinates, frozenset([target] if target else [])
    hints = Hints(expected, expected, named=frozenset([named.x, named.y] if named else []))
    return list(with_rows(open_tables(list_files(locations, context.folder), hints, context.fetcher)))


def read_reference(ground: Ground, context: Context) -> Reference:
    spec = context.block(Assess)
    tables = open_located(spec.reference, context, spec.target)
    if (count := sum(table.rows for table in tables)) > MAX_ROWS:
        message = f"The reference has {count:,} rows, and the limit is {MAX_ROWS:,}."
        raise Problem("BAD_DATA", message, "Give a sample of points: `draw` makes one.")
    labels = [label for table in tables for label in labels_in(table, spec.target)]
    shapes = np.concatenate([shapes_in_degrees(table, ground, context) for table in tables])
    with np.errstate(invalid="ignore"):
        lon, lat, _, _ = shapely.bounds(shapely.point_on_surface(shapes)).T
    return Reference(
        tables,
        np.repeat(np.arange(len(tables)), [table.rows for table in tables]),
        np.concatenate([np.arange(table.rows) for table in tables]),
        lon,
        lat,
        np.fromiter(labels, object),
        np.fromiter((stamp for table in tables for stamp in _stamps(table)), object),
        shapely.get_num_coordinates(shapes) > 1,
    )


def shapes_in(table: Table, context: Context) -> tuple[Shapes, Any]:
    """With their CRS, or None. A GIS exports a layer's points as X and Y, without one."""
    named, is_bare = context.block(Assess).coordinates, False
    if not coordinates_of(table, named) and not geometry_of(table) and (pairs := pairs_in(table)):
        named, is_bare = Coordinates(x=pairs[0][0], y=pairs[0][1]), True
    shapes, crs = read_shapes(table, named, "assess.coordinates")
    return shapes, None if is_bare else crs


def shapes_in_degrees(table: Table, ground: Ground, context: Context) -> Shapes:
    """Those without a CRS are in degrees if they fit, and otherwise in the map's."""
    shapes, crs = shapes_in(table, context)
    if not crs:
        is_in_degrees = not (np.abs(shapely.get_coordinates(shapes)) > (360, 90)).any()
        crs, taken = (LON_LAT, "degrees") if is_in_degrees else (ground.crs, "that of the map")
        context.feedback.say(f"{table.name} names no coordinate system, so it is read in {taken}.")
    try:
        transformer = Transformer.from_crs(crs, LON_LAT, always_xy=True)
    except ProjError as error:
        message = f"{table.name}: {quoted(crs)} is no coordinate system of the Earth that PROJ knows."
        raise Problem("BAD_DATA", message, 'Give one such as "EPSG:32631".') from error
    return np.asarray(shapely.transform(shapes, lambda xy: np.column_stack(transformer.transform(*xy.T))))


def labels_in(table: Table, target: str) -> list[Label | None]:
    table.require([target], "target", "Set assess.target to the column that holds the labels.")
    kind = table.types[target]
    if not (is_text(kind) or is_number(kind) or pa.types.is_null(kind)):
        remedy = "Set assess.target to a column of class codes or names."
        raise table.bad_column(target, f"has type {kind}, which cannot be a label", remedy)
    column = table.column(target)
    return [
        as_label(one) for one in (column.to_numpy() if pa.types.is_floating(kind) else column.to_pylist())
    ]


def _stamps(table: Table) -> list[Stamp | None]:
    names = [
        name for name in table.types if name.lower().startswith(STAMP_COLUMN) and is_text(table.types[name])
    ]
    found = (list(map(parse_stamp, table.column(name).to_pylist())) for name in names)
    return next(filter(any, found), [None] * table.rows)
