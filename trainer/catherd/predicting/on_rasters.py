"""The rasters that a spec names, as the source of a map."""

from typing import Any

import msgspec
from rasterio.windows import Window

from catherd.contract import Document
from catherd.entry import Context
from catherd.feedback import counted
from catherd.imagery.cog import within
from catherd.imagery.pixels import shared_by
from catherd.imagery.rasters import Raster, list_rasters, open_by_range
from catherd.imagery.tiles import Tile, extent_of
from catherd.parts.folder import RUN_AGAIN, decoded
from catherd.predicting.kind import Predict
from catherd.predicting.model import ModelFacts
from catherd.predicting.paired_tiles import PairedTile, paired_tiles
from catherd.predicting.raster_reader import RasterReader
from catherd.predicting.reader import Cost, Patch, Reader, Survey
from catherd.predicting.sample import Sample
from catherd.predicting.verdict import judge
from catherd.problem import Problem
from catherd.results.summary import describe_source

# Rasters of up to this size together are fetched whole, which gives their hashes.
MAX_HASHED_BYTES = 1 << 30
CPU_SECONDS_PER_DECODED_BYTE = 5e-9

Place = tuple[int, int, int, int]
"""A window's column, row, width and height."""


class _SettledTile(Document, frozen=True):
    place: Place
    rasters: dict[int, Place]
    """By their position among the job's."""
    pairing: list[str]


class _Settled(Document, frozen=True):
    versions: list[str]
    """Of each raster."""
    tiles: list[_SettledTile]


class Rasters:
    transfer_price = 0.0

    def __init__(self, facts: ModelFacts, spec: Predict, context: Context) -> None:
        self._spec, self._feedback, fetcher = spec, context.feedback, context.fetcher
        self._feedback.progress("downloading")
        files = list_rasters(spec.rasters, context.folder)
        sources = fetcher.map_files(fetcher.open, files)
        if spec.region is None and sum(one.size_bytes for one in sources) <= MAX_HASHED_BYTES:
            sources = fetcher.map_files(fetcher.completed, sources)
        self._rasters = fetcher.map_files(lambda source: Raster(source, context.scratch), sources)
        self._tiles = paired_tiles(self._rasters, facts, spec)
        self._extent = extent_of([one.tile for one in self._tiles])
        self.grid = self._rasters[0].grid.at(self._extent)
        self._reader = RasterReader(self._tiles, self._extent, facts, context)
        first = self._reader.stacks[0]
        self.reader: Reader = self._reader
        self.block_shape, self.block_corner = self._reader.shapes[first], first.corner

    def survey(self, patches: list[Patch]) -> Survey:
        if doubt := next((one.pairing.doubt for one in self._tiles if one.pairing.doubt), None):
            self._feedback.refuse("BAND_ORDER", *doubt)
        if not self.grid.crs and not self.grid.rpcs:
            name = self._rasters[0].source.name
            self._feedback.warn("NO_CRS", f"{name} has no coordinate system, so the map has none.")
        first = self._tiles[0]
        by_position = len(first.pairing.by_position)
        matched_by = {0: "name", len(first.bands): "position"}.get(by_position, "name and position")
        return Survey({"matchedBy": matched_by, "pairing": first.describe()})

    def files(self) -> list[dict[str, Any]]:
        return [describe_source("raster", one.source) | {"bands": len(one.bands)} for one in self._rasters]

    def costs(self, patches: list[Patch]) -> list[Cost]:
        return list(map(self._cost, patches))

    def _cost(self, patch: Patch) -> Cost:
        bands = self._reader.tiles[patch.stack].pairing.bands
        stored = sum(
            raster.source.size_bytes / (raster.grid.width * raster.grid.height)
            for raster in {band.raster for band in bands}
        )
        pixels, pixel_bytes = (
            patch.window.width * patch.window.height,
            sum(one.dtype.itemsize for one in bands),
        )
        return Cost(pixels * stored, pixels * pixel_bytes * CPU_SECONDS_PER_DECODED_BYTE)

    def judge(self, samples: list[Sample]) -> None:
        judge(samples, self._spec, self._feedback)

    def settled(self) -> bytes:
        positions = {raster: position for position, raster in enumerate(self._rasters)}
        tiles = [
            _SettledTile(
                stack.place.flatten(),
                {
                    positions[raster]: within(place, self._extent).flatten()
                    for raster, place in one.tile.rasters.items()
                },
                list(one.describe().values()),
            )
            for stack, one in self._reader.tiles.items()
        ]
        return msgspec.json.encode(_Settled([one.source.version for one in self._rasters], tiles))


def reader_for_part(content: bytes, place: Window, facts: ModelFacts, context: Context) -> Reader:
    """Opens only the rasters that reach into the part, and reads them by range."""
    spec, settled = context.block(Predict), decoded(content, _Settled, "The list of rasters")
    tiles = [one for one in settled.tiles if shared_by(Window(*one.place), place)]
    files, positions = list_rasters(spec.rasters, context.folder), {n for one in tiles for n in one.rasters}
    if len(files) != len(settled.versions):
        message = f"predict.rasters had {counted(len(settled.versions), 'file')}, and now has {len(files):,}."
        raise Problem("INPUT_UNREACHABLE", message, RUN_AGAIN)
    rasters = dict(zip(positions, open_by_range([files[n] for n in positions], context.fetcher), strict=True))
    for position, raster in rasters.items():
        if raster.source.version != settled.versions[position]:
            message = f"{raster.source.name} has changed since the job began."
            raise Problem("INPUT_UNREACHABLE", message, "Run the job again.")
    paired = [
        PairedTile(
            Tile(Window(*one.place), {rasters[n]: Window(*own) for n, own in one.rasters.items()}),
            facts,
            spec,
        )
        for one in tiles
    ]
    return RasterReader(paired, Window(0, 0, 0, 0), facts, context)
