"""The files of some imagery: opens them when they are first needed, and decodes their blocks."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from catherd.composites.resampling import Block, Layout
from catherd.imagery.masks import clear_in, nodata_in
from catherd.imagery.pixels import PixelReader
from catherd.imagery.rasters import Raster, open_by_range
from catherd.problem import Problem
from catherd.recipe import Mask
from catherd.scenes.places import Placement
from catherd.scenes.scene import Asset, Imagery, Scene
from catherd.storage.locations import Location
from catherd.storage.sources import Fetcher

# Blocks with fewer pixels than such a square, or under a quarter of its rows, are decoded together.
MIN_BLOCK_SIDE = 128


class Use(NamedTuple):
    """One reading of one of a file's bands."""

    band_number: int
    nodata: tuple[float, ...]
    is_mask: bool


class Plane(NamedTuple):
    """What a use makes of one block."""

    values: NDArray[Any]
    """As stored. For a mask, whether each pixel is clear."""
    has_value: NDArray[np.bool_] | None
    """None where all pixels have one."""


@dataclass(frozen=True, eq=False)
class File:
    raster: Raster
    layout: Layout
    uses: list[Use]
    """Bands that are stored together are decoded together."""

    @property
    def band_numbers(self) -> list[int]:
        return sorted({use.band_number for use in self.uses})


@dataclass(frozen=True, eq=False)
class Reading:
    """An asset whose file is open."""

    file: File
    plane: int
    """Its place among the file's uses."""
    dtype: np.dtype[Any]
    scale: float
    offset: float


class OpenScene(NamedTuple):
    """Or one tile of a layer, which has one band and no mask."""

    bands: list[Reading]
    mask: Reading | None

    @property
    def band_files(self) -> list[File]:
        return list(dict.fromkeys(band.file for band in self.bands))


class Files:
    def __init__(self, imagery: Imagery, fetcher: Fetcher) -> None:
        self._imagery, self._fetcher, self._lock = imagery, fetcher, threading.Lock()
        self._files: dict[Location, File] = {}
        self._layouts: dict[tuple[Placement, tuple[int, int]], Layout] = {}
        self._uses: dict[Location, dict[Use, None]] = defaultdict(dict)
        masks = [mask for scene in imagery.scenes if (mask := self._mask_of(scene))]
        bands = [scene.assets[band] for scene in imagery.scenes for band in imagery.bands]
        tiles = [tile for layer in imagery.layers.values() for tile in layer]
        for assets, is_mask in ((bands, False), (tiles, False), (masks, True)):
            for asset in assets:
                self._uses[imagery.location(asset)][Use(asset.band_number, asset.nodata, is_mask)] = None

    @property
    def largest_block_bytes(self) -> int:
        """Among the files that are open."""
        with self._lock:
            return max((file.raster.block_bytes for file in self._files.values()), default=0)

    def open(self, assets: Iterable[Asset]) -> list[File]:
        """Side by side, those that are not yet open."""
        located = [(self._imagery.location(asset), asset) for asset in assets]
        with self._lock:
            closed = {location: asset for location, asset in located if location not in self._files}
            rasters = open_by_range(list(closed), self._fetcher) if closed else []
            for (location, asset), raster in zip(closed.items(), rasters, strict=True):
                self._files[location] = self._file_of(raster, asset, list(self._uses[location]))
        return [self._files[location] for location, _ in located]

    def scene(self, scene: Scene) -> OpenScene:
        bands, mask = (
            [self._reading(scene.assets[band]) for band in self._imagery.bands],
            self._mask_of(scene),
        )
        return OpenScene(bands, self._reading(mask, is_mask=True) if mask else None)

    def tile(self, asset: Asset) -> OpenScene:
        return OpenScene([self._reading(asset)], None)

    def _mask_of(self, scene: Scene) -> Asset | None:
        return scene.assets[self._imagery.mask.band] if self._imagery.mask else None

    def _reading(self, asset: Asset, is_mask: bool = False) -> Reading:
        [file] = self.open([asset])
        plane = file.uses.index(Use(asset.band_number, asset.nodata, is_mask))
        return Reading(file, plane, file.raster.bands[asset.band_number - 1].dtype, asset.scale, asset.offset)

    def _file_of(self, raster: Raster, asset: Asset, uses: list[Use]) -> File:
        if beyond := [use.band_number for use in uses if not 1 <= use.band_number <= len(raster.bands)]:
            message = f"{raster.source.name} has no band {beyond[0]}, though its scene says so."
            raise Problem("BAD_DATA", message, "Correct the scene's item, or replace the file.")
        # A catalogue's account of a file may be out of date.
        placement = (
            Placement.of(raster.grid) if raster.grid.is_placed and raster.grid.crs else asset.placement
        )
        if (placement.width, placement.height) != (raster.grid.width, raster.grid.height):
            message = (
                f"{raster.source.name} does not say where it lies, and has another size than its item says."
            )
            raise Problem("BAD_DATA", message, "Correct the item's proj:shape, or georeference the file.")
        rows, columns = raster.block_shape
        columns *= max(MIN_BLOCK_SIDE // columns, 1)
        rows *= max(max(MIN_BLOCK_SIDE**2 // min(columns, placement.width), MIN_BLOCK_SIDE // 4) // rows, 1)
        key = placement, (rows, columns)
        return File(raster, self._layouts.setdefault(key, Layout(*key)), uses)


def decode(file: File, block: Block, mask: Mask | None, reader: PixelReader) -> list[Plane]:
    """A plane for each of the file's uses."""
    numbers = file.band_numbers
    bands = [file.raster.bands[number - 1] for number in numbers]
    stored, hidden = reader.read_raster(file.raster, bands, file.layout.window_of(block))
    planes = []
    for use in file.uses:
        values, is_hidden = (found[numbers.index(use.band_number)] for found in (stored, hidden))
        # A mask's file may declare as nodata the very value that the recipe keeps, such as 0.
        kept = (mask.keep or ()) if mask and use.is_mask else ()
        lacks_value = nodata_in(values, [value for value in use.nodata if value not in kept])
        if is_hidden is not None:
            lacks_value |= is_hidden
        if mask and use.is_mask:
            planes.append(Plane(clear_in(values, mask) & ~lacks_value, None))
        else:
            planes.append(Plane(values, ~lacks_value if lacks_value.any() else None))
    return planes
