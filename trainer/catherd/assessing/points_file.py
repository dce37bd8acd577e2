"""points.gpkg, the sample to label, and the stamps by which its points are known when they come back.

A stamp is a text in a column, so it survives any format. It gives the point's number, the size of the sample,
the area that was sampled, and a checksum of the point's class from which no labeller can read that class.
"""

import hashlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from catherd.assessing.kind import POINTS_NAME
from catherd.assessing.tally import Tally
from catherd.results.ground import Cells
from catherd.tables.formats.gdal import restricted_pyogrio

MEDIA_TYPE = "application/geopackage+sqlite3"
STAMP_COLUMN = "stamp"
_STAMP = re.compile(r"([0-9]{1,7})of([0-9]{1,7})-([0-9]{1,20})m2-([0-9a-f]{4})")
# A millimetre or so.
DEGREE_DECIMALS = 8


class Stamp(NamedTuple):
    number: int
    total: int
    area_m2: int
    checksum: str

    def __str__(self) -> str:
        return f"{self.number}of{self.total}-{self.area_m2}m2-{self.checksum}"


def parse_stamp(text: object) -> Stamp | None:
    found = _STAMP.fullmatch(str(text).strip().lower())
    return Stamp(int(found[1]), int(found[2]), int(found[3]), found[4]) if found else None


def checksum(number: int, strata: Tally, index: int) -> str:
    """By the class's pixel value, which stays the same when the class is renamed."""
    return hashlib.sha256(f"{number} {float(strata.values_of(index)[0])}".encode()).hexdigest()[:4]


def write_points(cells: Cells, classes: NDArray[Any], strata: Tally, target: str, folder: Path) -> Path:
    """In the order given, at the pixels' centres."""
    ground, numbers = strata.host.ground, np.arange(1, len(classes) + 1, dtype=np.int32)
    area_m2 = round(strata.hectares.sum() * 10_000)
    stamps = [
        str(Stamp(number, len(numbers), area_m2, checksum(number, strata, index)))
        for number, index in zip(numbers.tolist(), classes, strict=True)
    ]
    lon, lat = np.round(ground.lon_lat(cells), DEGREE_DECIMALS)

    def free(name: str) -> str:
        """A GeoPackage tells no capitals apart."""
        return f"{name}_" if name == target.lower() else name

    columns = {
        free("id"): numbers,
        target: np.full(len(numbers), None, object),
        free("longitude"): lon,
        free("latitude"): lat,
        free(STAMP_COLUMN): np.array(stamps, object),
    }
    path = folder / POINTS_NAME
    restricted_pyogrio().raw.write(
        str(path),
        shapely.to_wkb(shapely.points(*ground.centres(cells))),
        list(columns.values()),
        list(columns),
        layer="points",
        driver="GPKG",
        geometry_type="Point",
        crs=strata.host.grid.crs.to_wkt(),
        # Older releases of QGIS warn of any later version.
        dataset_options={"VERSION": "1.2"},
        layer_options={"FID": free("fid"), "GEOMETRY_NAME": free("geom")},
    )
    return path
