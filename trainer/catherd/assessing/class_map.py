"""A raster of classes: one file, or the tiles of one grid."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window, intersect, intersection

from catherd.assessing.beside import fetch_beside, json_of
from catherd.assessing.matching import as_label, is_numeral, key_of
from catherd.entry import Context
from catherd.feedback import counted, quoted
from catherd.imagery.cog import within
from catherd.imagery.legend import CLASSES_TAG
from catherd.imagery.pixels import SIDE, PixelReader, window_shape, windows_of
from catherd.imagery.rasters import Band, Raster, list_rasters, open_by_range
from catherd.imagery.tiles import Tile, extent_of, tiles_of
from catherd.problem import Problem
from catherd.results.ground import Cells, Ground
from catherd.storage.locations import Location
from catherd.tasks.labels import Label

MAX_WINDOW_BYTES = 2 << 20
# Release 114566b names a map's classes only in this file, and describes the map's band so.
LEGEND_NAME, OWN_BAND_NAME = "classes.json", "prediction"

Legend = dict[float, Label]
"""The label of each pixel value."""


class Read(NamedTuple):
    values: NDArray[Any]
    has_data: NDArray[np.bool_]


class _Entry(msgspec.Struct):
    value: int | float
    label: str | int | float | bool


class ClassMap:
    def __init__(
        self,
        location: str,
        context: Context,
        classes: str | dict[str, Label] | None = None,
        nodata: float | None = None,
    ) -> None:
        rasters = open_by_range(list_rasters([location], context.folder), context.fetcher)
        self.first, self._nodata, self._reader = rasters[0], nodata, PixelReader()
        self.name = self.first.source.name + (f" and {len(rasters) - 1:,} more" if rasters[1:] else "")
        tiles = [tile.alone() for tile in tiles_of(rasters)]
        extent = extent_of(tiles)
        self._tiles = [(tile, _band_of(tile), within(tile.window, extent)) for tile in tiles]
        self._dtype = np.result_type(*(band.dtype for _, band, _ in self._tiles))
        self.grid = self.first.grid.at(extent)
        self.ground = Ground(self.grid, self.name)
        self._places_of: dict[ClassMap, Window | None] = {}
        self._legend = _own_legend(rasters, context) | _given_legend(classes, context)
        self._names_of_codes = _names_of_codes(self._legend) if isinstance(classes, dict) else {}

    def label_of(self, value: np.generic) -> Label:
        plain: float = as_label(value)
        return self._legend.get(plain, plain)

    def name_of(self, label: Label | None) -> Label | None:
        """A reference may hold the pixel values to which the spec gives names."""
        return label if label is None else self._names_of_codes.get(key_of(label), label)

    @property
    def named_classes(self) -> list[Label]:
        """Also those that no pixel has."""
        return list(self._legend.values())

    def windows(self) -> list[Window]:
        """Those that may hold data. They follow the file's blocks."""
        tile, band, _ = self._tiles[0]
        every = windows_of(self.grid.height, self.grid.width, window_shape(tile, [band], MAX_WINDOW_BYTES))
        return [
            window
            for window in every
            # A block that was never written takes no room, and is nodata.
            if any(
                band.nodata is None or band.raster.bytes_in(within(shared, place), [band.number])
                for _, band, place, shared in self._under(window)
            )
        ]

    def prefetch(self, window: Window) -> None:
        for _, band, place, shared in self._under(window):
            band.raster.prefetch(within(shared, place), [band.number])

    def read(self, window: Window) -> Read:
        """It may reach beyond the map. Where tiles overlap, the first with data counts."""
        shape = window.height, window.width
        whole = Read(np.zeros(shape, self._dtype), np.zeros(shape, bool))
        for tile, band, place, shared in self._under(window):
            own, there = self._read_tile(tile, band, within(shared, place)), within(shared, window).toslices()
            if shared == window and own.has_data.all() and not whole.has_data.any():
                return Read(own.values.astype(self._dtype, copy=False), own.has_data)
            np.copyto(whole.values[there], own.values, where=~whole.has_data[there])
            whole.has_data[there] |= own.has_data
        return whole

    def read_onto(self, other: "ClassMap", window: Window) -> Read:
        """The value at the centre of each pixel in a window of another map."""
        if other not in self._places_of:
            self._places_of[other] = self.grid.window_of(other.grid)
        if place := self._places_of[other]:
            left, top = window.col_off + place.col_off, window.row_off + place.row_off
            return self.read(Window(left, top, window.width, window.height))
        rows, columns = np.mgrid[window.toslices()]
        found = self.at(self.ground.cells_at(*other.ground.lon_lat((rows.ravel(), columns.ravel()))))
        return Read(found.values.reshape(rows.shape), found.has_data.reshape(rows.shape))

    def at(self, cells: Cells) -> Read:
        """Scattered pixels. Those that lie close together are read together."""
        rows, columns = cells
        found = Read(np.zeros(len(rows), self._dtype), np.zeros(len(rows), bool))
        inside = np.flatnonzero(
            (rows >= 0) & (rows < self.grid.height) & (columns >= 0) & (columns < self.grid.width)
        )
        squares = rows[inside] // SIDE * self.grid.width + columns[inside] // SIDE
        order = np.argsort(squares, kind="stable")
        groups = np.split(inside[order], np.flatnonzero(np.diff(squares[order])) + 1) if len(inside) else []
        windows = [_around(rows[group], columns[group]) for group in groups]
        for window in windows:
            self.prefetch(window)
        for group, window in zip(groups, windows, strict=True):
            own = rows[group] - window.row_off, columns[group] - window.col_off
            found.values[group], found.has_data[group] = (pixels[own] for pixels in self.read(window))
        return found

    def _read_tile(self, tile: Tile, band: Band, window: Window) -> Read:
        pixels = self._reader.read(tile, [band], window)
        [values], [hidden] = pixels.values, pixels.hidden
        has_data = np.isfinite(values) if hidden is None else np.isfinite(values) & ~hidden
        for nodata in {as_label(band.nodata), as_label(self._nodata)} - {None}:
            # Compared as the file stores it, so that each spelling of a value like -3.4028235e38 matches.
            with np.errstate(over="ignore"):
                has_data &= values != (float(nodata) if values.dtype.kind == "f" else nodata)
        return Read(values, has_data)

    def _under(self, window: Window) -> list[tuple[Tile, Band, Window, Window]]:
        """Each tile that meets the window, with its band, its place in the grid, and what the two share."""
        return [(*one, intersection(one[2], window)) for one in self._tiles if intersect(one[2], window)]


def _around(rows: NDArray[Any], columns: NDArray[Any]) -> Window:
    return Window(int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)


def _band_of(tile: Tile) -> Band:
    raster, *others = tile.rasters
    if others:
        message = f"{raster.source.name} and {others[0].source.name} cover the same place."
        raise Problem("BAD_DATA", message, "Name the map's own file, or a folder of nothing but its tiles.")
    band, *more = (band for band in raster.bands if band is not raster.alpha)
    if more:
        message = (
            f"{raster.source.name} has {counted(len(raster.bands), 'band')}, and a map of classes has one."
        )
        raise Problem("BAD_DATA", message, "Take the band of classes: gdal_translate -b 1 FILE map.tif")
    return band


def _own_legend(rasters: list[Raster], context: Context) -> Legend:
    """Of a map that catherd made."""
    legends = defaultdict(list)
    for raster in rasters:
        legends[raster.tags.get(CLASSES_TAG)].append(raster.source.name)
    if len(legends) > 1:
        first, second, *_ = (names[0] for names in legends.values())
        raise Problem("BAD_DATA", f"{first} and {second} have different classes.", "Assess each on its own.")
    first_raster = rasters[0]
    if stored := first_raster.tags.get(CLASSES_TAG):
        document = None
        with suppress(ValueError, RecursionError):
            document = json.loads(stored)
        return _listed(document, f"The {CLASSES_TAG} tag of {first_raster.source.name}")
    is_own = first_raster.bands[0].names[:1] == [OWN_BAND_NAME] and first_raster.bands[0].dtype.kind != "f"
    file = is_own and fetch_beside(first_raster.source.location, LEGEND_NAME, context.fetcher)
    return _listed(json_of(file), file.name) if file else {}


def _given_legend(classes: str | dict[str, Label] | None, context: Context) -> Legend:
    if isinstance(classes, str):
        [file] = context.fetcher.fetch(
            [Location(classes if "://" in classes else str(context.folder / classes))]
        )
        return _listed(json_of(file), file.name)
    try:
        return {float(value): as_label(label) for value, label in (classes or {}).items()}
    except ValueError as error:
        message = f"The keys of assess.classes must be pixel values, and are {quoted(list(classes or {}))}."
        raise Problem("BAD_PARAMS", message, "Write it as {1: forest, 2: water}.") from error


def _names_of_codes(legend: Legend) -> dict[str, Label]:
    """None where labels are numbers too, since a number could then be either."""
    if any(is_numeral(label) for label in legend.values()):
        return {}
    return {key_of(value): label for value, label in legend.items()}


def _listed(document: object, name: str) -> Legend:
    try:
        return {entry.value: as_label(entry.label) for entry in msgspec.convert(document, list[_Entry])}
    except msgspec.ValidationError as error:
        message = f'{name} is no list of classes such as [{{"value": 1, "label": "forest"}}]: {error}.'
        raise Problem("BAD_DATA", message, "Give the file as the map's job wrote it.") from error
