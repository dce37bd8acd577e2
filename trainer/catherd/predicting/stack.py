"""The bands of some rasters as the model's features, a window at a time."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.entry import Context
from catherd.predicting.model import Features, ModelFacts
from catherd.predicting.pairing import pair_bands
from catherd.predicting.rasters import Band, Raster, common_grid
from catherd.predicting.scaling import Scaling
from catherd.problem import Problem
from catherd.reading.sources import Source
from catherd.reading.values import MISSING_CATEGORY
from catherd.spec import Predict

TILE = 512
# A window's features take about this much, whatever their number.
WINDOW_BYTES = 16 << 20
MAX_WINDOW_BYTES = 64 << 20


class Stack:
    def __init__(self, sources: list[Source], facts: ModelFacts, spec: Predict, context: Context) -> None:
        if facts.embeddings:
            raise Problem(
                "BAD_DATA", "The model has embedding features, which no band can hold.", "Use predict.data."
            )
        self._facts, self._datasets = facts, threading.local()
        self.rasters = [Raster(source, context.scratch) for source in sources]
        self.grid = common_grid(self.rasters)
        bands, self.matched_by = pair_bands(self.rasters, facts.features, context.console)
        self.bands = dict(zip(facts.features, bands, strict=True))
        self.scalings = {name: self._scaling(name, spec) for name in facts.features}
        if not self.grid.crs:
            context.console.warn(
                "NO_CRS", f"{sources[0].name} has no coordinate system, so the map has none."
            )

    def _scaling(self, name: str, spec: Predict) -> Scaling:
        scaling = replace(self.bands[name].declared, model_nodata=self._facts.nodata).overridden_by(spec)
        # A category is a code, and no measurement.
        return replace(scaling, scale=1, offset=0) if name in self._facts.categorical else scaling

    @property
    def window_shape(self) -> tuple[int, int]:
        """Rows and columns.

        A window follows the files' own tiles or strips, so that none is decoded twice.
        """
        pixel_bytes = 4 * len(self._facts.features)
        rows, columns = max(raster.block_shape for raster in self.rasters)
        if columns >= self.grid.width:
            return max(min(TILE**2, WINDOW_BYTES // pixel_bytes) // self.grid.width, 1), self.grid.width
        if (
            rows > TILE
            and rows % 16 == columns % 16 == 0
            and rows * columns * pixel_bytes <= MAX_WINDOW_BYTES
        ):
            return rows, columns
        side = TILE if TILE**2 * pixel_bytes <= WINDOW_BYTES else TILE // 2
        return side, side

    def windows(self) -> list[Window]:
        (rows, columns), grid = self.window_shape, self.grid
        return [
            Window(left, top, min(columns, grid.width - left), min(rows, grid.height - top))
            for top in range(0, grid.height, rows)
            for left in range(0, grid.width, columns)
        ]

    def read(self, window: Window) -> tuple[Features, NDArray[np.bool_]]:
        """The features of the pixels that have any valid band, and the mask of those pixels."""
        places = {name: place for place, name in enumerate(self._facts.numeric)}
        numbers = np.empty((len(places), window.width * window.height), np.float32)
        valid, codes = np.zeros(numbers.shape[1], np.bool_), {}
        for raster in self.rasters:
            wanted = {name: band for name, band in self.bands.items() if band.raster is raster}
            if not wanted:
                continue
            bands, hidden = self._stored(raster, list(wanted.values()), window)
            for name, stored in zip(wanted, bands, strict=True):
                values = numbers[places[name]] if name in places else np.empty(len(stored), np.float32)
                self.scalings[name].apply(stored, values)
                if hidden is not None:
                    values[hidden] = np.nan
                known = ~np.isnan(values)
                valid |= known
                if name not in places:
                    codes[name] = _as_categories(wanted[name], stored, known)
        numbers = numbers if valid.all() else np.compress(valid, numbers, axis=1)
        return Features(numbers.T, {name: values.filter(valid) for name, values in codes.items()}), valid

    def _stored(self, raster: Raster, bands: list[Band], window: Window) -> tuple[Any, Any]:
        """A row for each band, and the pixels that the file's mask or alpha band hides, if it has one."""
        datasets = vars(self._datasets)
        with raster.reading():
            dataset = datasets.get(str(id(raster))) or datasets.setdefault(str(id(raster)), raster.open())
            stored = dataset.read([band.number for band in bands], window=window).reshape(len(bands), -1)
            alpha = next((band for band in raster.bands if band.is_alpha and band not in bands), None)
            if alpha:
                return stored, dataset.read(alpha.number, window=window).ravel() == 0
            return stored, dataset.read_masks(1, window=window).ravel() == 0 if raster.has_mask else None


def _as_categories(band: Band, stored: NDArray[Any], known: NDArray[np.bool_]) -> pa.ChunkedArray:
    try:
        codes = pa.array(stored, mask=~known).cast(pa.int64())
    except pa.ArrowInvalid as error:
        message = f"{band} is a category of the model, but holds fractions."
        raise Problem("BAD_DATA", message, "Resample categories by the nearest neighbour.") from error
    return pa.chunked_array([pc.cast(codes, pa.large_string()).fill_null(MISSING_CATEGORY)])
