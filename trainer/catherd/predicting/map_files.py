"""What prediction.tif and confidence.tif hold, and the files that one part of a map leaves for joining.py."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.contract import Document
from catherd.imagery.cog import MEDIA_TYPE, Bands, Cog, Level, on_blocks, unwritten, within
from catherd.imagery.grid import Grid
from catherd.imagery.joined_cog import MAX_BLOCKS, count_blocks
from catherd.imagery.legend import CLASSES_TAG, MapClass, classes_json
from catherd.imagery.thumbnail import Thumbnail
from catherd.predicting.job import Distribution, Tally
from catherd.predicting.kind import MAP_NAME, Predict
from catherd.predicting.model import Model, Prediction
from catherd.problem import Problem
from catherd.results.colours import class_colours
from catherd.results.ground import Ground
from catherd.tasks.labels import Label

CONFIDENCE_NAME, PART_NAME = "confidence.tif", "map-part.msgpack"


class MapPart(Document, frozen=True):
    """All that the join needs to know of a part before it reads any pixel."""

    place: tuple[int, int, int, int]
    """Its first column and row in the map, its width and its height."""
    tally: Tally
    thumbnail: bytes
    """Its cells of the whole map's."""
    files: dict[str, list[Level]]
    """By the name of the map's file. There are none where no pixel was predicted."""


def _is_whole(label: Label) -> bool:
    """Text counts where it is the number's own spelling: "7", but not "007"."""
    if isinstance(label, str):
        return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label))
    return float(label).is_integer()


def pixel_values(classes: list[Label]) -> tuple[NDArray[Any], int]:
    """The pixel value of each class, in the narrowest type, and a value for nodata.

    They are the labels themselves where those are whole numbers that fit 32 bits, and else count from 0.
    """
    whole = [int(label) for label in classes if _is_whole(label)]
    for values in [whole] * (len(whole) == len(classes)) + [list(range(len(classes)))]:
        for kind in (np.uint8, np.uint16, np.int16, np.int32, np.uint32):
            limits = np.iinfo(kind)
            nodata = limits.min or limits.max
            if limits.min <= min(values) and max(values) <= limits.max and nodata not in values:
                return np.array(values, kind), nodata
    raise ValueError("The indices of classes always fit")


class MapLayout:
    """A map's classes, and the bands of each of its files. Refuses a map that cannot be written."""

    def __init__(self, model: Model, spec: Predict, grid: Grid) -> None:
        labels = model.facts.classes or []
        colours = class_colours(labels, spec.colors)
        self.classes: list[MapClass] = []
        if labels:
            values, nodata = pixel_values(labels)
            self.classes = list(map(MapClass, values.tolist(), labels, colours))
            # A palette for wider values would have 65,536 entries.
            palette = {one.value: one.colour for one in self.classes if nodata == 255}
            tags = {CLASSES_TAG: classes_json(self.classes)}
            names = ["confidence", *(f"probability_{label}" for label in labels if spec.probabilities)]
            self.bands = {
                MAP_NAME: Bands(["prediction"], values.dtype.name, nodata, palette, tags),
                CONFIDENCE_NAME: Bands(names),
            }
        else:
            names = [f"prediction_{n}" for n in range(model.outputs)]
            self.bands = {MAP_NAME: Bands(names if len(names) > 1 else ["prediction"])}
        for name, bands in self.bands.items():
            if count_blocks(grid, bands) > MAX_BLOCKS:
                message = (
                    f"The map would span {grid.width:,} by {grid.height:,} pixels. "
                    f"{name} can span {MAX_BLOCKS * bands.block_side**2:,} in all."
                )
                raise Problem("BAD_DATA", message, "Map areas that lie far apart in jobs of their own.")


def _ground_of(grid: Grid) -> Ground | None:
    """A map that is not placed on the Earth is a map all the same, but has no areas."""
    try:
        return Ground(grid, MAP_NAME)
    except Problem:
        return None


def check_map(model: Model, spec: Predict, grid: Grid) -> None:
    """Refuses before the long work what `MapFiles` would refuse."""
    MapLayout(model, spec, grid)


class MapFiles:
    """Of the part of a map that lies in `place`, which by default is all of it."""

    def __init__(
        self, model: Model, spec: Predict, grid: Grid, folder: Path, place: Window | None = None
    ) -> None:
        self._model, self._grid, self._folder = model, grid, folder
        self._place = place or Window(0, 0, grid.width, grid.height)
        layout = MapLayout(model, spec, grid)
        self._values = np.array([one.value for one in layout.classes], layout.bands[MAP_NAME].dtype)
        self.cogs = [Cog(folder / name, bands, grid, self._place) for name, bands in layout.bands.items()]

    def pixels_of(self, prediction: Prediction, is_predicted: NDArray[np.bool_]) -> list[NDArray[Any]]:
        """For each COG, a row for each band. `prediction` is of the pixels that `is_predicted` marks."""
        known = [prediction.values]
        if prediction.confidence is not None:
            chances = [prediction.probabilities] if prediction.probabilities is not None else []
            known = [self._values[prediction.values], np.vstack([prediction.confidence, *chances])]
        if is_predicted.all():
            return [
                values.astype(cog.bands.dtype, copy=False)
                for cog, values in zip(self.cogs, known, strict=True)
            ]
        whole = [
            np.full((len(values), len(is_predicted)), cog.bands.nodata, cog.bands.dtype)
            for cog, values in zip(self.cogs, known, strict=True)
        ]
        for pixels, values in zip(whole, known, strict=True):
            pixels[:, is_predicted] = values
        return whole

    def finish(self, threads: int, least_pixels: int) -> dict[str, tuple[Path, str]]:
        """The part's files by name, each with its media type. The last one says that the part is done.

        The map is counted and drawn from its finished file, so that where tiles overlap counts once.
        """
        distribution, thumbnail = Distribution(self._model), Thumbnail(self._grid.height, self._grid.width)
        labels, *others = self.cogs
        levels, counts = {}, {}
        with ThreadPoolExecutor() as readers:
            # One after the other: if one freed its drafts while another ran short, that one could get holes.
            for cog in others if labels.draft_bytes else ():
                levels[cog.path.name] = cog.finish(threads)
                counts[cog] = readers.submit(cog.count_known)
            if labels.draft_bytes:
                levels[MAP_NAME] = labels.finish(threads)
                self._read(labels, distribution, thumbnail)
        if distribution.total < least_pixels:
            raise unwritten(labels.path, "some of its pixels are missing")
        for cog, count in counts.items():
            if count.result() != distribution.total:
                raise unwritten(cog.path, "some of its pixels are missing")
        part = MapPart(
            place=tuple(map(int, self._place.flatten())),  # type: ignore[arg-type]
            tally=distribution.tally(),
            thumbnail=thumbnail.at(self._place).tobytes(),
            files=levels if distribution.total else {},
        )
        (self._folder / PART_NAME).write_bytes(msgspec.msgpack.encode(part))
        files = {cog.path.name: (cog.path, MEDIA_TYPE) for cog in self.cogs if part.files}
        return files | {PART_NAME: (self._folder / PART_NAME, "application/vnd.msgpack")}

    def _read(self, cog: Cog, distribution: Distribution, thumbnail: Thumbnail) -> None:
        ground = _ground_of(self._grid) if self._model.facts.classes else None
        for window, pixels in cog.read_back():
            is_known = cog.bands.is_known(pixels)
            values = self._indices(pixels[is_known]) if self._model.facts.classes else pixels[is_known]
            distribution.add(values, self._hectares(ground, window, is_known) if ground else None)
            thumbnail.paste(window.row_off, window.col_off, is_known, values)

    def _hectares(self, ground: Ground, window: Window, is_known: NDArray[np.bool_]) -> NDArray[Any] | float:
        """Measured over the window's whole block, so that it does not matter where parts were cut."""
        whole = Window(0, 0, self._grid.width, self._grid.height)
        block = on_blocks(window, self.cogs[0].bands.block_side).intersection(whole)
        hectares = ground.hectares(block)
        return (
            hectares if isinstance(hectares, float) else hectares[within(window, block).toslices()][is_known]
        )

    def _indices(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if self._values.dtype == np.uint8:
            table = np.zeros(256, np.uint8)
            table[self._values] = np.arange(len(self._values))
            return table.take(pixels)
        order = np.argsort(self._values)
        return order[np.searchsorted(self._values, pixels, sorter=order)]
