"""Opens GeoTIFF and JPEG 2000 files through rasterio, which is GDAL.

GDAL knows formats that name other files or URLs. So it gets a local file under a name of our own, is told
which driver to use, and looks at nothing beside that file.
"""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from catherd.console import quoted
from catherd.predicting.scaling import Scaling
from catherd.problem import Problem
from catherd.reading.sources import Source

SUFFIXES = (".tif", ".tiff", ".jp2")
GDAL_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    # The default is a share of the host's memory, whatever the container's limit.
    "GDAL_CACHEMAX": 16 << 20,
    "COG_TMP_COMPRESSION": "NONE",
}
_DRIVERS = {
    (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+"): "GTiff",
    (b"\x00\x00\x00\x0cjP  ", b"\xff\x4f\xff\x51"): "JP2OpenJPEG",
}
# Of a pixel, at any corner. Files of one grid often differ in the last digits.
GRID_TOLERANCE = 0.01

# The job says so itself, in a warning of its own.
warnings.simplefilter("ignore", NotGeoreferencedWarning)


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    crs: Any
    transform: Any

    def matches(self, other: "Grid") -> bool:
        if (self.width, self.height, self.crs) != (other.width, other.height, other.crs):
            return False
        corners = np.array([(0, 0, 1), (self.width, 0, 1), (0, self.height, 1)]).T
        ours, theirs = (np.reshape(grid.transform, (3, 3)) for grid in (self, other))
        return bool(np.abs(np.linalg.solve(ours, theirs @ corners) - corners).max() < GRID_TOLERANCE)

    def __str__(self) -> str:
        step, crs = self.transform, quoted(self.crs.to_string()) if self.crs else "no coordinate system"
        return (
            f"{self.width:,} by {self.height:,} pixels of {step.a:.8g} from ({step.c:.10g}, "
            f"{step.f:.10g}), in {crs}"
        )


@dataclass(frozen=True)
class Band:
    raster: "Raster"
    number: int
    """From 1."""
    description: str | None
    declared: Scaling
    is_alpha: bool

    def __str__(self) -> str:
        return f"{self.raster.source.name}, band {self.number}" + (
            f" ({self.description})" if self.description else ""
        )


class Raster:
    def __init__(self, source: Source, scratch: Path) -> None:
        self.source, self._driver = source, _driver_of(source)
        self._path = Path(tempfile.mkdtemp(dir=scratch)) / "raster"
        self._path.symlink_to(source.path.absolute())
        with self.reading(), self.open() as dataset:
            if any(kind.startswith("complex") for kind in dataset.dtypes):
                raise Problem("BAD_DATA", f"{source.name} holds complex numbers.", "Give their amplitude.")
            self.grid = Grid(dataset.width, dataset.height, dataset.crs, dataset.transform)
            self.block_shape: tuple[int, int] = dataset.block_shapes[0]
            flags = dataset.mask_flag_enums[0]
            self.has_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
            nodata = (() if value is None else (value,) for value in dataset.nodatavals)
            declared = map(Scaling, dataset.scales, dataset.offsets, nodata)
            about = zip(dataset.indexes, dataset.descriptions, declared, dataset.colorinterp, strict=True)
            self.bands = [
                Band(self, number, text, scaling, colour == ColorInterp.alpha)
                for number, text, scaling, colour in about
            ]

    def open(self) -> Any:
        """One dataset serves one thread at a time."""
        return rasterio.open(self._path, driver=self._driver)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with rasterio.Env(**GDAL_OPTIONS):
                yield
        except RasterioError as error:
            reason = str(error.__cause__ or error).replace(str(self._path), self.source.name)
            message = f"{self.source.name} is a damaged or incomplete raster: {reason}"
            raise Problem("BAD_DATA", message, "Export or upload the file again.") from error


def _driver_of(source: Source) -> str:
    with source.path.open("rb") as file:
        head = file.read(8)
    for signatures, driver in _DRIVERS.items():
        if head.startswith(signatures):
            return driver
    remedy = "Convert a raster with: gdal_translate -of COG FILE out.tif. A table goes in predict.data."
    raise Problem("BAD_DATA", f"{source.name} is neither a GeoTIFF nor JPEG 2000.", remedy)


def common_grid(rasters: list[Raster]) -> Grid:
    first = rasters[0]
    for other in rasters[1:]:
        if not first.grid.matches(other.grid):
            message = (
                f"The rasters are not on one grid. {first.source.name} has {first.grid}. "
                f"{other.source.name} has {other.grid}."
            )
            remedy = (
                "Resample them to one grid, as gdalwarp does. Tiles of a mosaic each need a job of their own."
            )
            raise Problem("BAD_DATA", message, remedy)
    return first.grid
