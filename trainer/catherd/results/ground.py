"""Puts a grid on the ground: which pixel holds a place, and how many hectares each pixel covers."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.crs import GeographicCRS
from pyproj.exceptions import ProjError
from rasterio.windows import Window

from catherd.imagery.grid import Grid
from catherd.problem import Problem
from catherd.tables.geometry import LON_LAT, Points

WGS84_RADIUS_M, WGS84_ECCENTRICITY_SQUARED = 6_378_137, 6.69437999014e-3
M2_PER_HECTARE = 10_000
# Pixels are measured this far apart, and interpolated between. That errs by a few parts in a million.
NODE_SPACING_M = 25_000
# Pixels whose areas differ by less than this share count as equal.
ALIKE = 1e-4
# Of a pixel. A point on a pixel's edge stays on its side, whatever a change of CRS does to the last digits.
EDGE = 1e-6

Cells = tuple[NDArray[np.int64], NDArray[np.int64]]
"""Rows and columns of pixels."""


class Ground:
    def __init__(self, grid: Grid, name: str) -> None:
        self._grid = grid
        lack = f"{name} is not placed on the Earth, so its pixels have no area."
        unplaced = Problem("BAD_DATA", lack, "Give it a coordinate system, as gdal_edit or gdalwarp does.")
        if not grid.crs or not grid.is_placed:
            raise unplaced
        try:
            self.crs = CRS.from_wkt(grid.crs.to_wkt()).to_2d()
            self._from_lon_lat, self._to_lon_lat, self._to_degrees = _transformers(self.crs)
        except ProjError as error:
            raise unplaced from error
        nodes = (np.linspace(0, side - 1, 9) for side in (grid.height, grid.width))
        areas = self.square_metres(*np.meshgrid(*nodes))
        if not (areas > 0).any():
            raise unplaced
        self._typical_m2 = float(np.median(areas[areas > 0]))
        self.pixel_m = math.sqrt(self._typical_m2)
        """The side of a typical pixel."""

    @property
    def pixel_aspect(self) -> float:
        """The height of the middle pixel over its width, on the ground."""
        rows, columns = np.add([(0, 1, 0), (0, 0, 1)], [[self._grid.height // 2], [self._grid.width // 2]])
        own, below, beside = in_space(*self.lon_lat((rows, columns)))
        return float(np.linalg.norm(below - own) / np.linalg.norm(beside - own))

    def hectares(self, window: Window) -> NDArray[np.float64] | float:
        """Of each pixel, on the ellipsoid. One number where they are all alike."""
        (rows, down), (columns, across) = self._nodes(window.height), self._nodes(window.width)
        areas = self.square_metres(
            *np.meshgrid(rows + window.row_off, columns + window.col_off, indexing="ij")
        )
        # The corners of a map of the world can lie off the Earth.
        is_known = areas > 0
        areas[~is_known] = areas[is_known].mean() if is_known.any() else self._typical_m2
        if np.ptp(areas) < ALIKE * areas.mean():
            return float(areas.mean()) / M2_PER_HECTARE
        wide = np.stack([np.interp(across, np.arange(len(columns)), row) for row in areas / M2_PER_HECTARE])
        above = down.astype(int)
        hectares: NDArray[np.float64] = np.diff(wide, axis=0, append=wide[-1:])[above]
        hectares *= (down - above)[:, None]
        hectares += wide[above]
        return hectares

    def cells_at(self, lon: NDArray[Any], lat: NDArray[Any]) -> Cells:
        """They may lie beyond the grid."""
        x, y = self._from_lon_lat.transform(lon, lat)
        if self.crs.is_geographic:
            # A grid may count to 360 degrees, or cross the antimeridian.
            middle = (self._grid.transform @ (self._grid.width / 2, self._grid.height / 2))[0]
            x = x - 360 * np.round(np.nan_to_num(x - middle) / 360)
        with np.errstate(invalid="ignore"):
            columns, rows = (np.nan_to_num(axis, nan=-1) for axis in ~self._grid.transform @ (x, y))
        whole = [np.floor(axis.clip(-1, 2**40) + EDGE).astype(np.int64) for axis in (rows, columns)]
        return whole[0], whole[1]

    def centres(self, cells: Cells) -> Points:
        """In the grid's own CRS."""
        x, y = self._grid.transform @ (cells[1] + 0.5, cells[0] + 0.5)
        return x, y

    def lon_lat(self, cells: Cells) -> Points:
        lon, lat = self._to_lon_lat.transform(*self.centres(cells))
        return np.where(lon > 180, lon - 360, lon), lat

    def square_metres(self, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.float64]:
        """Of these pixels, from the diagonals between each one's corners in space. NaN off the Earth."""
        corners = np.add.outer((0, 1, 1, 0), columns), np.add.outer((0, 1, 0, 1), rows)
        with np.errstate(invalid="ignore"):
            first, second, third, fourth = in_space(
                *self._to_degrees.transform(*(self._grid.transform @ corners))
            )
            return np.asarray(np.linalg.norm(np.cross(second - first, fourth - third), axis=-1) / 2)

    def _nodes(self, pixels: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The pixels to measure along one side, and each pixel's place among those."""
        count = min(math.ceil(pixels * self.pixel_m / NODE_SPACING_M) + 1, pixels)
        return np.linspace(0, pixels - 1, count), np.linspace(0, count - 1, pixels)


@cache
def _transformers(crs: CRS) -> list[Transformer]:
    """From longitude and latitude, back to them, and to degrees on the CRS's own datum."""
    # A shift between datums can jump, and would stretch the pixel there.
    own = GeographicCRS(datum=crs.geodetic_crs.datum if crs.geodetic_crs else "WGS 84")
    return [
        Transformer.from_crs(source, target, always_xy=True)
        for source, target in ((LON_LAT, crs), (crs, LON_LAT), (crs, own))
    ]


def in_space(lon: NDArray[Any], lat: NDArray[Any]) -> NDArray[np.float64]:
    """Metres from the Earth's centre along three axes, which make the last dimension."""
    east, north = np.radians(lon), np.radians(np.clip(lat, -90, 90))
    radius = WGS84_RADIUS_M / np.sqrt(1 - WGS84_ECCENTRICITY_SQUARED * np.sin(north) ** 2)
    outward, up = radius * np.cos(north), radius * (1 - WGS84_ECCENTRICITY_SQUARED) * np.sin(north)
    return np.stack([outward * np.cos(east), outward * np.sin(east), up], axis=-1)
