"""item.json: the STAC item of a map, by which a catalogue lists it."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.warp import transform, transform_bounds

from catherd.contract import CONTRACT, VARIABLES
from catherd.entry import Context
from catherd.imagery.cog import Bands
from catherd.imagery.grid import Grid
from catherd.imagery.legend import MapClass
from catherd.results.stac import class_names, outline, schemas
from catherd.tables.extent import Box

ITEM_NAME = "item.json"
Dates = tuple[str, str]
"""The first and the last day of the imagery, as in 2023-04-01."""


def map_item(context: Context, grid: Grid, dates: Dates | None, assets: dict[str, Any]) -> dict[str, Any]:
    """A map whose imagery has no known dates gets the time at which it was made."""
    now, box, title = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), _box_of(grid), context.spec.name
    times: dict[str, str | None] = {"datetime": now}
    if dates:
        times = {
            "datetime": None,
            "start_datetime": f"{dates[0]}T00:00:00Z",
            "end_datetime": f"{dates[1]}T23:59:59Z",
        }
    has_classes = "classification:classes" in assets["prediction"]["raster:bands"][0]
    files = CONTRACT.output_files
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": schemas(
            "projection/v1.1.0", "raster/v1.1.0", *["classification/v2.0.0"] * has_classes
        ),
        "id": context.env.get(VARIABLES.job_id) or "prediction",
        **({"bbox": list(box), "geometry": outline(box)} if box else {"geometry": None}),
        "properties": {**({"title": title} if title else {}), **times, "created": now, **_projection(grid)},
        "links": [],
        "assets": assets
        | {
            "preview": {"href": files.preview, "type": "image/png", "roles": ["thumbnail"]},
            "metrics": {"href": files.metrics, "type": "application/json", "roles": ["metadata"]},
            "report": {"href": "report.html", "type": "text/html", "roles": ["metadata"]},
        },
    }


def raster_asset(name: str, media_type: str, bands: Bands, first_band: dict[str, Any]) -> dict[str, Any]:
    nodata = "nan" if np.isnan(bands.nodata) else bands.nodata
    described = [{"name": one, "data_type": bands.dtype, "nodata": nodata} for one in bands.descriptions]
    described[0] |= first_band
    return {"href": name, "type": media_type, "roles": ["data"], "raster:bands": described}


def classification(classes: list[MapClass], counts: list[int]) -> dict[str, Any]:
    """For the band that holds them."""
    legend = [
        {
            "value": one.value,
            **class_names(one.label),
            "color_hint": bytes(one.colour).hex().upper(),
            "count": count,
        }
        for one, count in zip(classes, counts, strict=True)
    ]
    return {"classification:classes": legend}


def _projection(grid: Grid) -> dict[str, Any]:
    crs = grid.crs if grid.is_placed else None
    code = crs.to_epsg(confidence_threshold=100) if crs else None
    return {
        "proj:epsg": code,
        # Also beside a code, for a reader such as the console that has no database to look it up in.
        **({"proj:wkt2": crs.to_wkt(version="WKT2_2019"), **_centroid(grid)} if crs else {}),
        "proj:shape": [grid.height, grid.width],
        **({"proj:transform": list(grid.transform)[:6]} if grid.is_placed else {}),
    }


def _centroid(grid: Grid) -> dict[str, Any]:
    x, y = grid.transform @ (grid.width / 2, grid.height / 2)
    try:
        [lon], [lat] = transform(grid.crs, "EPSG:4326", [x], [y])
    except (RasterioError, CPLE_BaseError):
        return {}
    is_on_earth = np.isfinite(lon) and abs(lat) <= 90
    return {"proj:centroid": {"lat": lat, "lon": (lon + 180) % 360 - 180}} if is_on_earth else {}


def _box_of(grid: Grid) -> Box | None:
    """In degrees. West lies east of east where it crosses the antimeridian."""
    if not grid.crs:
        return None
    corners = [grid.transform @ (x, y) for x in (0, grid.width) for y in (0, grid.height)]
    points = np.array([(point.x, point.y) for point in grid.control_points] or corners)
    try:
        box = transform_bounds(grid.crs, "EPSG:4326", *points.min(axis=0), *points.max(axis=0))
    # Its coordinate system is not tied to the Earth.
    except (RasterioError, CPLE_BaseError):
        return None
    if not np.isfinite(box).all() or box[1] > 90 or box[3] < -90:
        return None
    west, south, east, north = box
    if east - west >= 360:
        west, east = -180, 180
    west, east = (lon if abs(lon) <= 180 else (lon + 180) % 360 - 180 for lon in (west, east))
    return west, max(south, -90), east, min(north, 90)
