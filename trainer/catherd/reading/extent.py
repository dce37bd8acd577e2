"""The WGS 84 bounding box of the training data, or nothing where it cannot be known.

It is measured from the geometries: the box in a file's metadata is optional, and is stale once a
tool that knows nothing of GeoParquet has joined files.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from catherd.reading.tables import GeoJsonTable, ParquetTable, Table

Box = tuple[float, float, float, float]
"""West, south, east, north."""

_LON_LAT = ("OGC:CRS84", "EPSG:4326")
_WKB_POINT = np.dtype([("order", "u1"), ("kind", "<u4"), ("x", "<f8"), ("y", "<f8")])
_DEGREES_TOLERANCE = 1e-6


def wgs84_extent(tables: list[Table]) -> Box | None:
    try:
        boxes = [_table_extent(table) for table in tables]
    except Exception:
        # Geometry plays no part in the model, so no fault in it may cost the job.
        return None
    return None if None in boxes else union(boxes)


def _table_extent(table: Table) -> Box | None:
    if isinstance(table, GeoJsonTable):
        from shapely.geometry import shape

        box = union(shape(geometry).bounds for geometry in table.content.geometries if geometry)
        return _to_wgs84(box, table.content.crs)
    geo = table.metadata("geo")
    if not isinstance(table, ParquetTable) or "primary_column" not in geo:
        return None
    name = geo["primary_column"]
    column = geo["columns"][name]
    # A great circle between two vertices can leave their box.
    if column.get("edges", "planar") != "planar" and column.get("geometry_types") != ["Point"]:
        return None
    measure = _wkb_box if column["encoding"] == "WKB" else _native_box
    box = union(measure(batch.drop_null()) for batch in table.batches(name))
    # No `crs` means longitude and latitude; a null one means unknown.
    return _to_wgs84(box, column.get("crs", "OGC:CRS84"))


def _wkb_box(geometries: pa.Array) -> Box | None:
    if not len(geometries):
        return None
    # Training samples are mostly points, which need no parser.
    try:
        packed = geometries.cast(pa.binary(_WKB_POINT.itemsize))
        points = np.frombuffer(
            packed.buffers()[1], _WKB_POINT, len(packed), packed.offset * _WKB_POINT.itemsize
        )
        if (points["order"] == 1).all() and (points["kind"] == 1).all():
            return _box_of(points["x"], points["y"])
    except pa.ArrowInvalid:
        pass
    import shapely

    bounds = shapely.bounds(shapely.from_wkb(geometries.to_numpy(zero_copy_only=False)))
    return _box_of(bounds[:, 0::2], bounds[:, 1::2])


def _native_box(geometries: pa.Array) -> Box | None:
    while not pa.types.is_struct(geometries.type):
        geometries = geometries.flatten()
    x, y = (geometries.field(axis).to_numpy(zero_copy_only=False) for axis in "xy")
    return _box_of(x, y) if len(x) else None


def _box_of(x: Any, y: Any) -> Box:
    """An empty geometry has NaN for coordinates, which `fmin` and `fmax` pass over."""
    west, south, east, north = (float(f.reduce(v, axis=None)) for f in (np.fmin, np.fmax) for v in (x, y))
    return west, south, east, north


def union(boxes: Iterable[Box | None]) -> Box | None:
    corners = np.array([box for box in boxes if box is not None])
    return _box_of(corners[:, 0::2], corners[:, 1::2]) if len(corners) else None


def _to_wgs84(box: Box | None, crs: Any) -> Box | None:
    if box is None or crs is None:
        return None
    if _crs_name(crs) not in _LON_LAT:
        from pyproj import CRS, Transformer

        transformer = Transformer.from_crs(CRS.from_user_input(crs), "OGC:CRS84", always_xy=True)
        box = transformer.transform_bounds(*box, densify_pts=101, errcheck=True)
    west, south, east, north = box
    # This also catches NaN, and metres that were passed off as degrees.
    if not (np.abs(box) <= np.array([180, 90, 180, 90]) + _DEGREES_TOLERANCE).all():
        return None
    if west > east:
        west, east = -180, 180  # Across the antimeridian: wide, but true and simple to merge.
    return max(west, -180), max(south, -90), min(east, 180), min(north, 90)


def _crs_name(crs: Any) -> Any:
    match crs:
        case {"id": {"authority": authority, "code": code}}:
            return f"{authority}:{code}"
    return crs
