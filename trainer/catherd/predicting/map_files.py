"""Writes prediction.tif and confidence.tif.

A Cloud Optimized GeoTIFF (COG) has its overviews first, so it can only be made from a finished image. The
windows go to a plain file on disk, which is then copied.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.contract import CONTRACT
from catherd.predicting.model import Model, Prediction
from catherd.predicting.preview import class_colours
from catherd.predicting.rasters import GDAL_OPTIONS, Grid
from catherd.tasks.labels import Label

COG = "image/tiff; application=geotiff; profile=cloud-optimized"
# Every GIS reads DEFLATE, and its higher levels gain little here. Averaging would invent classes.
COG_OPTIONS = {"compress": "DEFLATE", "level": 1, "overview_resampling": "NEAREST", "bigtiff": "IF_SAFER"}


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


@dataclass(frozen=True)
class Bands:
    descriptions: list[str]
    values: Callable[[Prediction], NDArray[Any]]
    dtype: str = "float32"
    nodata: float = np.nan


class MapFile:
    def __init__(self, path: Path, bands: Bands, grid: Grid, window_shape: tuple[int, int]) -> None:
        self._path, self._draft, self._bands = path, path.with_suffix(".draft"), bands
        rows, columns = window_shape
        tiles = {"tiled": True, "blockxsize": columns} if columns != grid.width else {}
        self.dataset = rasterio.open(
            self._draft,
            "w",
            driver="GTiff",
            **vars(grid),
            count=len(bands.descriptions),
            dtype=bands.dtype,
            nodata=bands.nodata,
            photometric="MINISBLACK",
            interleave="BAND",
            blockysize=rows,
            **tiles,
        )
        self.dataset.descriptions = bands.descriptions

    def write(self, window: Window, prediction: Prediction | None, valid: NDArray[np.bool_]) -> None:
        """`prediction` is of the valid pixels."""
        bands = self._bands
        if prediction and valid.all():
            pixels = bands.values(prediction).astype(bands.dtype, copy=False)
        else:
            pixels = np.full((len(bands.descriptions), len(valid)), bands.nodata, bands.dtype)
            pixels[:, valid] = bands.values(prediction) if prediction else 0
        self.dataset.write(pixels.reshape(-1, window.height, window.width), window=window)

    def to_cog(self, threads: int) -> Path:
        with rasterio.Env(**GDAL_OPTIONS):
            self.dataset.close()
            rasterio.shutil.copy(self._draft, self._path, driver="COG", num_threads=threads, **COG_OPTIONS)
        self._draft.unlink()
        return self._path


def map_files(
    model: Model, with_probabilities: bool, grid: Grid, shape: tuple[int, int], folder: Path
) -> list[MapFile]:
    path, classes = folder / CONTRACT.output_files.map, model.facts.classes
    if not classes:
        names = ["prediction"] if model.outputs == 1 else [f"prediction_{n}" for n in range(model.outputs)]
        return [MapFile(path, Bands(names, lambda prediction: prediction.values), grid, shape)]

    def confidence(prediction: Prediction) -> NDArray[Any]:
        assert prediction.probabilities is not None
        return np.vstack([prediction.confidence, *[prediction.probabilities] * with_probabilities])

    values, nodata = pixel_values(classes)
    labels = Bands(["prediction"], lambda prediction: values[prediction.values], values.dtype.name, nodata)
    names = ["confidence", *(f"probability_{label}" for label in classes if with_probabilities)]
    files = [
        MapFile(path, labels, grid, shape),
        MapFile(folder / "confidence.tif", Bands(names, confidence), grid, shape),
    ]
    if values.dtype == np.uint8:
        files[0].dataset.write_colormap(
            1, dict(zip(values.tolist(), class_colours(len(classes)), strict=True))
        )
    return files
