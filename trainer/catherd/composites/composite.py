"""The features that a recipe gives on one grid. Samples and maps are both read through this."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import shapely
from msgspec import structs
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.composites.blocking import Blocking
from catherd.composites.contents import Contents
from catherd.composites.costs import Cost, costs_of
from catherd.composites.coverage import Boxes, boxes_of
from catherd.composites.decoded import Decoded
from catherd.composites.features import Compositor, Features
from catherd.composites.files import Files
from catherd.composites.grids import Extent, grid_at, lattice_for, leading_assets, pixel_metres
from catherd.composites.names import feature_names, indices_of, series_of
from catherd.composites.periods import UNDATED, Period, periods_of
from catherd.composites.projections import coordinates_of
from catherd.composites.resampling import Place, Rectangle, Scatter
from catherd.composites.scanning import Scan, Task
from catherd.imagery.rasters import limit_cache
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.scenes.places import Placement
from catherd.scenes.scene import Imagery
from catherd.seasons import days_of_year
from catherd.storage.sources import Fetcher

MAX_PIXELS = 10**11
"""In the box around a map. France has 10^10 at 10 m."""
# Of the job's memory, for decoded blocks, and for the pieces that the threads work on.
SHARE_FOR_BLOCKS, SHARE_FOR_PIECES = 0.4, 0.15
MAX_PIECE_BYTES = 64 << 20
# Where windows are the files' own blocks, few blocks outlast one, and those are read about once. Past this,
# they wait on disk. On any other grid most blocks outlast a window, and are worth the memory.
MAX_COARSE_BYTES = 2 << 20

Result = TypeVar("Result")
Numbers = NDArray[np.intp]


class Composite:
    """Making one reads no pixel. Windows, rows and columns count from the corner of `grid`."""

    def __init__(
        self,
        recipe: Recipe,
        imagery: Imagery,
        area: Any,
        fetcher: Fetcher,
        threads: int,
        memory_mib: int = 2048,
        extent: Extent | None = None,
    ) -> None:
        """`area` is a shapely geometry in degrees, or None for all of the files.

        A part gives its job's `recipe` and `extent`, and then has that grid with any of the scenes.
        """
        self.imagery, self.area, self.feedback = imagery, area, fetcher.feedback
        self._scratch, self._threads, self._memory_bytes = fetcher.scratch, threads, memory_mib << 20
        layers = None if list(imagery.layers) == list(recipe.layers or {}) else list(imagery.layers)
        recipe = structs.replace(recipe, bands=imagery.bands or None, layer_features=layers)
        self.features, self.series = feature_names(recipe), series_of(recipe)
        self.periods = (periods_of(recipe) or [_period_of(imagery)]) if imagery.bands else []
        if extent and recipe.lattice:
            lattice, self.extent = recipe.lattice, extent
        else:
            lattice, self.extent = lattice_for(recipe, imagery, area)
        self.grid = grid_at(lattice, self.extent)
        self.contents = Contents(imagery, self.periods, lattice, Files(imagery, fetcher))
        if recipe.empty_periods is None and recipe.every:
            filled = {period for _, period in self.contents.scenes}
            empty = [number + 1 for number in range(len(self.periods)) if number not in filled]
            recipe = structs.replace(recipe, empty_periods=empty)
        self.days_of_year = days_of_year(scene.day for scene, _ in self.contents.scenes)
        if recipe.days_of_year is None and not recipe.every:
            recipe = structs.replace(recipe, days_of_year=self.days_of_year or None)
        self.recipe = structs.replace(recipe, lattice=lattice)
        """Complete: what samples and their model carry."""

    @property
    def block_shape(self) -> tuple[int, int]:
        return self._blocking.shape

    @property
    def block_origin(self) -> tuple[int, int]:
        """The row and the column of the first block's corner. Neither is positive."""
        return self._blocking.origin

    @property
    def piece_shape(self) -> tuple[int, int]:
        """Its sides are multiples of 16, and divide those of a block."""
        return self._blocking.piece_shape

    def blocks(self, geometry: Any = None) -> list[Window]:
        """The windows that may have data, in the best order of work. `geometry` is in the grid's CRS."""
        width, height = self.grid.width, self.grid.height
        if width * height > MAX_PIXELS:
            message = (
                f"The map would have {width:,} by {height:,} pixels. The limit is {MAX_PIXELS:,} in all."
            )
            raise Problem("BAD_PARAMS", message, "Give a smaller region, or a coarser imagery.resolution.")
        boxes = self._blocking.boxes(height, width)
        if geometry is not None:
            x, y = coordinates_of(self.grid.transform[:6], *_corners_of(boxes))
            shapely.prepare(geometry)
            boxes = boxes[shapely.intersects(geometry, shapely.polygons(np.stack([x, y], axis=-1)))]
        boxes = boxes[self.contents.may_have_data(self.in_lattice(boxes))]
        return [Window(x, y, right + 1 - x, bottom + 1 - y) for x, y, right, bottom in boxes.tolist()]

    def costs(self, windows: Sequence[Window]) -> list[Cost]:
        """Of each, if all are scanned together."""
        return costs_of(self.contents, self.in_lattice(boxes_of(windows)), len(self.features))

    def scan(
        self, windows: Sequence[Window], consume: Callable[[Window, Features], Result]
    ) -> Generator[tuple[Window, list[Result]], None, None]:
        """Gives `consume` each piece of each window, on several threads, and yields its results in order.

        Memory is bounded for any number of `blocks()`. Closing the generator stops the threads.
        """

        def rectangle(window: Window) -> Place:
            left, top, width, height = map(int, window.flatten())
            own = Window(left + self.extent[0], top + self.extent[1], width, height)
            return Rectangle(self.contents.lattice, own)

        tasks = [(window, partial(self._blocking.pieces, window)) for window in windows]
        return self._scan(boxes_of(windows), tasks, rectangle, consume)

    def scan_pixels(
        self, rows: NDArray[Any], columns: NDArray[Any], consume: Callable[[Numbers, Features], Result]
    ) -> Generator[tuple[Numbers, list[Result]], None, None]:
        """As `scan`, block by block. In place of a window there are the pixels' indices in `rows`."""
        pixels = np.column_stack([columns, rows]).astype(np.intp)

        def scatter(numbers: Numbers) -> Place:
            own = pixels[numbers] + self.extent[:2]
            return Scatter(self.contents.lattice, own[:, 0], own[:, 1])

        groups = self._blocking.groups(pixels[:, 1], pixels[:, 0])
        boxes = np.array([[*pixels[own].min(axis=0), *pixels[own].max(axis=0)] for own in groups], np.int64)
        tasks = [(own, partial(self._blocking.runs, own)) for own in groups]
        return self._scan(boxes.reshape(-1, 4), tasks, scatter, consume)

    def in_lattice(self, boxes: Boxes) -> Boxes:
        return np.asarray(boxes + np.tile(self.extent[:2], 2))

    def _scan(
        self,
        boxes: Boxes,
        wholes: Sequence[tuple[Any, Callable[[], list[Any]]]],
        place_of: Callable[[Any], Place],
        consume: Callable[[Any, Features], Result],
    ) -> Generator[tuple[Any, list[Result]], None, None]:
        ingredients = self.contents.ingredients(self.in_lattice(boxes))
        tasks = [Task(*whole, own) for whole, own in zip(wholes, ingredients, strict=True)]
        # JPEG 2000 decodes all bands of a block together, and keeps them only in GDAL's cache.
        room_bytes = int(self._memory_bytes * SHARE_FOR_BLOCKS)
        limit_cache(min(self.contents.files.largest_block_bytes * self._threads, room_bytes // 2))
        lasting_bytes = MAX_COARSE_BYTES if self._blocking.is_aligned else room_bytes
        with closing(Decoded(self.imagery.mask, self._scratch, room_bytes, lasting_bytes)) as decoded:
            compositor = Compositor(self.imagery.bands, indices_of(self.recipe), decoded)
            yield from Scan(tasks, place_of, compositor, self._threads).run(consume)

    @cached_property
    def _blocking(self) -> Blocking:
        leading = leading_assets(self.imagery)
        placements = Counter(asset.placement for asset in leading)
        commonest = max(placements, key=lambda one: (bool(self.grid.window_of(one.grid)), placements[one]))
        [file] = self.contents.files.open([next(one for one in leading if one.placement == commonest)])
        days = Counter(
            period for period, _ in {(period, scene.day) for scene, period in self.contents.scenes}
        )
        # A feature is a float64, and then a float32. An observation is mostly 16 bits, but can be 64.
        pixel_bytes = 12 * len(self.features) + 4 * max(days.values(), default=0) * len(self.imagery.bands)
        room_bytes = min(self._memory_bytes * SHARE_FOR_PIECES / self._threads, MAX_PIECE_BYTES)
        ours = Placement(self.contents.lattice.crs, self.contents.lattice.transform, 1, 1)
        coarseness = pixel_metres(ours) / pixel_metres(commonest)
        return Blocking.of(self.grid, file.layout, coarseness, int(room_bytes // pixel_bytes))


def _period_of(imagery: Imagery) -> Period:
    """For a recipe without dates."""
    days = [scene.day for scene in imagery.scenes if scene.day]
    return Period(min(days), max(days)) if days else UNDATED


def _corners_of(boxes: Boxes) -> tuple[NDArray[Any], NDArray[Any]]:
    return boxes[:, [0, 2, 2, 0]] + np.array([0, 1, 1, 0]), boxes[:, [1, 1, 3, 3]] + np.array([0, 0, 1, 1])
