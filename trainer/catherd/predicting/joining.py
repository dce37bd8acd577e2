"""Makes a map's results from what its parts left. A map that was not split is joined from its one part."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.entry import Context
from catherd.feedback import Feedback
from catherd.imagery.cog import MEDIA_TYPE, Bands, blocks_across, on_blocks, within, write_virtual
from catherd.imagery.grid import Grid
from catherd.imagery.joined_cog import READS_AT_ONCE, JoinedCog, Part, damaged
from catherd.imagery.legend import classes_json, gdal_side_file, qgis_style
from catherd.imagery.thumbnail import Thumbnail
from catherd.parts.folder import RUN_AGAIN
from catherd.predicting.job import Distribution, Files, Predicted
from catherd.predicting.kind import MAP_NAME, Predict
from catherd.predicting.map_files import CONFIDENCE_NAME, PART_NAME, MapLayout, MapPart
from catherd.predicting.map_item import ITEM_NAME, Dates, classification, map_item, raster_asset
from catherd.predicting.model import Model
from catherd.problem import Problem
from catherd.results.files import as_json
from catherd.results.sites_file import model_tags
from catherd.storage.own_files import read_bytes
from catherd.storage.side_by_side import in_order
from catherd.storage.writing import Copies, Streamed

# More would take minutes to pass through the container, and nobody opens it whole.
MAX_JOINED_CONFIDENCE_BYTES = 5 << 30
MAX_PART_BYTES = 64 << 20
TILES_NAME, TILES_INDEX_NAME, VRT_TYPE = "confidence", "confidence.vrt", "application/xml"


class _Progress:
    """Of all files together, by their bytes."""

    def __init__(self, total_bytes: int, feedback: Feedback | None) -> None:
        self._total_bytes, self._done_bytes, self._percent, self._feedback = total_bytes, 0, 0, feedback

    def add(self, size_bytes: int) -> None:
        self._done_bytes += size_bytes
        percent = min(100 * self._done_bytes // max(self._total_bytes, 1), 100)
        if self._feedback and percent > self._percent:
            self._percent = percent
            self._feedback.progress("joining", iteration=percent, iterations=100)


def join_map(
    model: Model, spec: Predict, grid: Grid, folders: list[str], context: Context, dates: Dates | None = None
) -> Predicted:
    """Each folder holds what `MapFiles.finish` gave for one part. Pixels are read only on writing."""
    layout, distribution = MapLayout(model, spec, grid), Distribution(model)
    thumbnail = Thumbnail(grid.height, grid.width)
    parts: dict[str, dict[str, Part]] = {name: {} for name in layout.bands}
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        for folder, left in zip(folders, in_order(pool, _load, folders, READS_AT_ONCE), strict=True):
            place = Window(*left.place)
            _check(left, layout, grid, thumbnail)
            distribution.merge(left.tally)
            thumbnail.at(place).flat[:] = np.frombuffer(left.thumbnail, np.float32)
            for name, levels in left.files.items():
                location = f"{folder.removesuffix('/')}/{name}"
                parts[name][location] = Part(name, place, levels, partial(_read, location))
    counts = distribution.describe()["counts"] if layout.classes else []
    progress = _Progress(sum(map(_size_of, parts.values())), context.feedback if len(folders) > 1 else None)
    files, assets = _confidence(layout, grid, parts.get(CONFIDENCE_NAME, {}), context.scratch, progress)
    bands = replace(layout.bands[MAP_NAME], tags=layout.bands[MAP_NAME].tags | model_tags(model.location))
    legend = classification(layout.classes, counts) if layout.classes else {}
    item = map_item(
        context, grid, dates, {"prediction": raster_asset(MAP_NAME, MEDIA_TYPE, bands, legend)} | assets
    )
    files |= _legends(layout, counts) | {
        ITEM_NAME: (as_json(item), "application/geo+json"),
        MAP_NAME: (_streamed(bands, grid, parts[MAP_NAME], context.scratch, progress), MEDIA_TYPE),
    }
    details = {"nodataPixels": grid.width * grid.height - distribution.total}
    return Predicted(distribution, {"pixels": distribution.total}, files, _north_up(thumbnail, grid), details)


def _read(location: str, start: int, length: int) -> bytes:
    try:
        return read_bytes(location, start, length)
    except Problem as problem:
        raise Problem(problem.code, problem.message, RUN_AGAIN, problem.transient) from problem


def _load(folder: str) -> MapPart:
    try:
        content = _read(f"{folder.removesuffix('/')}/{PART_NAME}", 0, MAX_PART_BYTES)
        return msgspec.msgpack.decode(content, type=MapPart)
    except msgspec.DecodeError as error:
        raise damaged(MAP_NAME, f"a part's description is damaged ({error})") from error


def _check(left: MapPart, layout: MapLayout, grid: Grid, thumbnail: Thumbnail) -> None:
    column, row, width, height = left.place
    place = Window(*left.place)
    fits = (
        0 <= column < column + width <= grid.width
        and 0 <= row < row + height <= grid.height
        and len(left.thumbnail) == thumbnail.at(place).nbytes
        and len(left.tally.counts) == len(left.tally.hectares or layout.classes) == len(layout.classes)
        and left.files.keys() == (layout.bands.keys() if left.tally.total else set())
    )
    for name, levels in left.files.items() if fits else ():
        side = layout.bands[name].block_side
        extent = on_blocks(place, side)
        for number, level in enumerate(levels):
            blocks = blocks_across(extent.width, side, number) * blocks_across(extent.height, side, number)
            fits &= len(level.offsets) == len(level.sizes) == blocks
        fits &= bool(levels)
    if not fits:
        raise damaged(MAP_NAME, f"the part at column {column:,} and row {row:,} belongs to another map")


def _size_of(parts: dict[str, Part]) -> int:
    return sum(part.size_bytes for part in parts.values())


def _streamed(
    bands: Bands, grid: Grid, parts: dict[str, Part], scratch: Path, progress: _Progress
) -> Streamed:
    joined = JoinedCog(bands, grid, [*parts.values()], scratch)

    def body() -> Iterator[bytes]:
        for block in joined.body():
            progress.add(len(block))
            yield block

    return Streamed(joined.head, body(), _size_of(parts))


def _confidence(
    layout: MapLayout, grid: Grid, parts: dict[str, Part], scratch: Path, progress: _Progress
) -> tuple[Files, dict[str, Any]]:
    """Its files, and its asset for the STAC item. `parts` are by their locations."""
    if not (bands := layout.bands.get(CONFIDENCE_NAME)):
        return {}, {}
    files: Files
    if len(parts) < 2 or _size_of(parts) <= MAX_JOINED_CONFIDENCE_BYTES:
        name, media_type = CONFIDENCE_NAME, MEDIA_TYPE
        files = {name: (_streamed(bands, grid, parts, scratch, progress), media_type)}
    else:
        name, media_type = TILES_INDEX_NAME, VRT_TYPE
        index = _index_of_tiles(scratch / name, bands, grid, [*parts.values()])
        files = {TILES_NAME: (Copies(_tiles(parts, progress)), MEDIA_TYPE), name: (index, media_type)}
    return files, {"confidence": raster_asset(name, media_type, bands, {})}


def _tiles(parts: dict[str, Part], progress: _Progress) -> Iterator[tuple[str, str]]:
    for location, part in parts.items():
        progress.add(part.size_bytes)
        yield _tile_name(part), location


def _tile_name(part: Part) -> str:
    return f"row-{part.place.row_off:07}-column-{part.place.col_off:07}.tif"


def _index_of_tiles(path: Path, bands: Bands, grid: Grid, parts: list[Part]) -> Path:
    sources = [
        (
            f"{TILES_NAME}/{_tile_name(part)}",
            within(part.place, on_blocks(part.place, bands.block_side)),
            part.place,
        )
        for part in parts
    ]
    write_virtual(path, bands, grid, sources)
    return path


def _legends(layout: MapLayout, counts: list[int]) -> Files:
    if not (classes := layout.classes):
        return {}
    has_palette = bool(layout.bands[MAP_NAME].colours)
    return {
        "classes.json": (classes_json(classes, indent=2).encode(), "application/json"),
        f"{MAP_NAME}.aux.xml": (gdal_side_file(classes, counts, has_palette), "application/xml"),
        str(Path(MAP_NAME).with_suffix(".qml")): (qgis_style(classes), "application/xml"),
    }


def _north_up(thumbnail: Thumbnail, grid: Grid) -> NDArray[np.float32]:
    is_south_up = grid.is_placed and grid.transform.e > 0
    return thumbnail.values[:: -1 if is_south_up else 1, :: -1 if grid.transform.a < 0 else 1]
