"""Predicts each pixel, with each thread on a window of its own."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.predicting.job import Predicted, Tally
from catherd.predicting.map_files import COG, MapFile, map_files, pixel_values
from catherd.predicting.model import Features, Model, ModelFacts, Prediction
from catherd.predicting.preview import Thumbnail
from catherd.predicting.rasters import GDAL_OPTIONS
from catherd.predicting.stack import Stack
from catherd.predicting.value_checks import sample_stride
from catherd.problem import Problem
from catherd.reading.sources import Source
from catherd.results.summary import describe_source
from catherd.spec import Predict

CHECKED_WINDOWS = 16

T = TypeVar("T")


class Rasters:
    def __init__(self, sources: list[Source], facts: ModelFacts, spec: Predict, context: Context) -> None:
        self._facts, self._spec, self._context = facts, spec, context
        self._stack = Stack(sources, facts, spec, context)
        self.scalings = [self._stack.scalings[name] for name in facts.numeric]

    def describe(self) -> dict[str, Any]:
        stack = self._stack
        return {
            "inputs": [
                describe_source("raster", one.source) | {"bands": len(one.bands)} for one in stack.rasters
            ],
            "grid": str(stack.grid),
            "matchedBy": stack.matched_by,
            "pairing": {name: f"{band}: {stack.scalings[name]}" for name, band in stack.bands.items()},
        }

    def sample(self) -> Features:
        windows = self._stack.windows()
        some = np.random.RandomState(0).permutation(len(windows))[:CHECKED_WINDOWS]
        stride = sample_stride(
            sum(windows[index].width * windows[index].height for index in some), self._facts
        )
        return Features.joined([self._stack.read(windows[index])[0].every(stride) for index in some])

    def predict(self, model: Model) -> Predicted:
        stack, context, grid = self._stack, self._context, self._stack.grid
        windows, stride = stack.windows(), sample_stride(grid.width * grid.height, self._facts)
        tally, thumbnail, samples = Tally(model), Thumbnail(grid.height, grid.width), []

        def predict_window(
            window: Window,
        ) -> tuple[Prediction | None, NDArray[np.bool_], Features]:
            features, valid = stack.read(window)
            return (model.predict(features, 1) if valid.any() else None, valid, features.every(stride))

        with rasterio.Env(**GDAL_OPTIONS):
            files = map_files(model, self._spec.probabilities, grid, stack.window_shape, context.scratch)
            results = _in_order(predict_window, windows, context.threads)
            for done, (window, (prediction, valid, sample)) in enumerate(zip(windows, results, strict=True)):
                context.console.progress("predicting", iteration=done, iterations=len(windows))
                for file in files:
                    file.write(window, prediction, valid)
                if prediction:
                    tally.add(prediction)
                    thumbnail.paste(
                        window.row_off, window.col_off, valid.reshape(window.height, -1), prediction.values[0]
                    )
                    samples.append(sample)
            if not tally.total:
                message = f"Every pixel of every band is nodata ({stack.scalings[self._facts.features[0]]})."
                raise Problem("BAD_DATA", message, "Check the rasters, and predict.nodata.")
            context.console.progress("saving")
            finished = self._finished(files)
        details = {"nodataPixels": grid.width * grid.height - tally.total}
        return Predicted(
            tally, Features.joined(samples), {"pixels": tally.total}, finished, thumbnail.values, details
        )

    def _finished(self, files: list[MapFile]) -> dict[str, Any]:
        finished = {}
        if classes := self._facts.classes:
            legend = zip(pixel_values(classes)[0].tolist(), classes, strict=True)
            path = self._context.scratch / "classes.json"
            path.write_text(
                json.dumps([{"value": value, "label": label} for value, label in legend], indent=2)
            )
            finished["classes.json"] = path, "application/json"
        with ThreadPoolExecutor(self._context.threads) as pool:
            paths = pool.map(lambda file: file.to_cog(self._context.threads), files)
            finished |= {path.name: (path, COG) for path in paths}
        artifact = CONTRACT.output_files.map
        finished[artifact] = finished.pop(artifact)
        return finished


def _in_order(work: Callable[[Window], T], windows: list[Window], threads: int) -> Iterator[T]:
    """Only a few results wait to be taken at any time, so that memory stays bounded."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[T]] = deque()
        for window in windows:
            pending.append(pool.submit(work, window))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
