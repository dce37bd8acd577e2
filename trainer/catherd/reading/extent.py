"""The WGS 84 bounding box of the training data, or nothing where it cannot be known.

It is measured from the geometries: the box in a file's metadata is optional, and is stale once a
tool that knows nothing of GeoParquet has joined files.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from catherd.reading.geometry import LON_LAT, geometry_of, is_lon_lat, plain_points
from catherd.reading.sites import coordinates_of, lon_lat
from catherd.reading.tables import Table
from catherd.spec import Coordinates

Box = tuple[float, float, float, float]
"""West, south, east, north."""

_DEGREES_TOLERANCE = 1e-6


def wgs84_extent(tables: list[Table], coordinates: Coordinates | None = None) -> Box | None:
    try:
        boxes = [_table_extent(table, coordinates) for table in tables]
    except Exception:
        # Geometry plays no part in the model, so no fault in it may cost the job.
        return None
    return None if None in boxes else union(boxes)


def _table_extent(table: Table, coordinates: Coordinates | None) -> Box | None:
    if coordinates_of(table, coordinates):
        return _to_wgs84(_box_of(*lon_lat([table], coordinates)), LON_LAT)
    geometry = geometry_of(table)
    if not geometry or geometry.is_curved or not geometry.crs:
        return None
    measure = _native_box if pa.types.is_nested(table.types[geometry.name]) else _wkb_box
    return _to_wgs84(
        union(measure(batch.drop_null()) for batch in geometry.table.batches(geometry.name)), geometry.crs
    )


def _wkb_box(geometries: pa.Array) -> Box | None:
    if not len(geometries):
        return None
    if points := plain_points(geometries):
        return _box_of(*points)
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
    if box is None:
        return None
    if not is_lon_lat(crs):
        from pyproj import CRS, Transformer

        transformer = Transformer.from_crs(CRS.from_user_input(crs), LON_LAT, always_xy=True)
        box = transformer.transform_bounds(*box, densify_pts=101, errcheck=True)
    west, south, east, north = box
    # This also catches NaN, and metres that were passed off as degrees.
    if not (np.abs(box) <= np.array([180, 90, 180, 90]) + _DEGREES_TOLERANCE).all():
        return None
    if west > east:
        west, east = -180, 180  # Across the antimeridian: wide, but true and simple to merge.
    return max(west, -180), max(south, -90), min(east, 180), min(north, 90)
