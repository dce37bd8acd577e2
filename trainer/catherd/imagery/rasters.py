"""Opens GeoTIFF and JPEG 2000 files through rasterio, which is GDAL.

GDAL knows formats that name other files or URLs. So it gets a local file, and is told which driver to use and
that nothing lies beside it. One with side files is put in a folder that holds only checked copies of those.
"""

import math
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from catherd.imagery.band_names import natural_order
from catherd.imagery.grid import Grid
from catherd.imagery.side_files import crs_beside, lay_out, side_file
from catherd.imagery.stored import RemoteDataset, StoredBlocks
from catherd.problem import Problem
from catherd.storage.locations import Location, list_files
from catherd.storage.sources import Fetcher, Source

SUFFIXES = (".tif", ".tiff", ".jp2")
GDAL_OPTIONS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_PAM_ENABLED": "YES",
    # Each of our threads has its own window. The JPEG 2000 driver would add one for each of the host's cores.
    "GDAL_NUM_THREADS": "1",
}
_ALONE = GDAL_OPTIONS | {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
MIN_CACHE_BYTES = 16 << 20
_DRIVERS = {
    (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+"): "GTiff",
    (b"\x00\x00\x00\x0cjP  ", b"\xff\x4f\xff\x51"): "JP2OpenJPEG",
}
# The tags under which Earth Engine, xarray, SNAP, ArcGIS and netCDF leave a band's name.
_NAME_TAG = re.compile(r"(?i)description|name|(long|band|common|standard|layer)_?name|netcdf_varname")
# A real alpha band is opaque nearly wherever it is not transparent.
MIN_OPAQUE_SHARE = 0.8
# A job opens a file once, so that what one of its steps has fetched is there for the next.
_OPENED = WeakKeyDictionary[Fetcher, dict[Location, "Raster"]]()

# The job says so itself, in a warning of its own.
warnings.simplefilter("ignore", NotGeoreferencedWarning)


def list_rasters(locations: list[str], folder: Path) -> list[Location]:
    """In the order given. A folder's files are in the order in which people count them."""
    listed = (list_files([location], folder, SUFFIXES) for location in locations)
    return [
        file for files in listed for file in sorted(files, key=lambda one: natural_order(one.path_in_folder))
    ]


def open_by_range(files: list[Location], fetcher: Fetcher) -> list["Raster"]:
    """Reads their headers, several at a time. Of a remote one, only what is read will be fetched."""
    by_file = _OPENED.setdefault(fetcher, {})
    new = [file for file in dict.fromkeys(files) if file not in by_file]
    # GDAL is slow to start in each new thread, so the threads only fetch.
    stored = fetcher.map_files(lambda file: StoredBlocks(fetcher.open(file)), new)
    opened = [Raster(blocks.source, fetcher.scratch, blocks) for blocks in stored]
    by_file.update(zip(new, opened, strict=True))
    return [by_file[file] for file in files]


def opened_versions(files: Mapping[str, Location], fetcher: Fetcher) -> dict[str, str]:
    """Under the same keys, the version of each that `open_by_range` has opened."""
    opened = {(file.uri, file.has_side_files): one for file, one in _OPENED.get(fetcher, {}).items()}
    found = {key: opened.get((file.uri, file.has_side_files)) for key, file in files.items()}
    return {key: raster.source.version for key, raster in found.items() if raster}


def limit_cache(size_bytes: int = 0) -> None:
    """GDAL's cache of blocks defaults to a share of the host's memory, whatever the container's limit."""
    set_gdal_config("GDAL_CACHEMAX", max(size_bytes, MIN_CACHE_BYTES))


@dataclass(frozen=True, eq=False)
class Band:
    raster: "Raster"
    number: int
    """From 1."""
    names: list[str]
    """Its description, and then what its tags call it."""
    dtype: np.dtype[Any]
    scale: float
    offset: float
    nodata: float | None
    is_called_alpha: bool
    """GDAL calls the fourth of four bytes so unless it is told otherwise, though it is often infrared."""

    def __str__(self) -> str:
        name = f" ({self.names[0]})" if self.names else ""
        return f"{self.raster.source.name}, band {self.number}{name}"


class Raster:
    """What a file says of itself. Its pixels are read through `open`."""

    def __init__(self, source: Source, scratch: Path, blocks: StoredBlocks | None = None) -> None:
        self.source, self._driver = source, _driver_of(source)
        self._blocks = blocks or StoredBlocks(source)
        self._path, self._options = source.path.absolute(), _ALONE
        if source.side_files:
            self._path, self._options = Path(tempfile.mkdtemp(dir=scratch)) / "raster.image", GDAL_OPTIONS
            lay_out(source, self._path)
        limit_cache()
        with self.reading(), rasterio.open(self._path, driver=self._driver) as dataset:
            if any(kind.startswith("complex") for kind in dataset.dtypes):
                raise Problem("BAD_DATA", f"{source.name} holds complex numbers.", "Give their amplitude.")
            self.grid = _grid_of(dataset, source)
            self.block_shape: tuple[int, int] = dataset.block_shapes[0]
            """The rows and columns of the tiles or strips that it is stored in."""
            flags = dataset.mask_flag_enums[0]
            self.has_own_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
            """Stored in it, or given by a NODATA_VALUES tag, which has a value for each band."""
            self.bands = self._bands_of(dataset)
            self.tags: dict[str, str] = dataset.tags()
            self.palette: dict[int, tuple[int, ...]] = {}
            with suppress(ValueError):
                self.palette = dataset.colormap(1)
            self.block_bytes = math.prod(self.block_shape) * sum(band.dtype.itemsize for band in self.bands)
            pixels = self._fetching(dataset)
            self.alpha = next((band for band in self.bands if _is_real_alpha(band, pixels)), None)
        self.mask_file = self._mask_file(scratch)

    def open(self) -> Any:
        """For pixels only. One dataset serves one thread at a time."""
        # Reading the coordinate system takes most of the time of opening a file.
        # A mask may rest on the .aux.xml.
        sources = "PAM" if self.has_own_mask else "NONE"
        with self.source.remote.holding() if self.source.remote else nullcontext():
            return self._fetching(rasterio.open(self._path, driver=self._driver, GEOREF_SOURCES=sources))

    def prefetch(self, window: Window, band_numbers: Sequence[int]) -> None:
        """Begins to fetch a remote raster's blocks that will soon be read, and returns at once."""
        if self.source.remote:
            self.source.remote.prefetch(self._blocks.spans(window, band_numbers))

    def bytes_in(self, window: Window, band_numbers: Sequence[int]) -> int:
        """The stored size of the blocks under a window."""
        return self._blocks.size_bytes(window, band_numbers, self.grid.width * self.grid.height)

    def _fetching(self, dataset: Any) -> Any:
        remote = self.source.remote
        return RemoteDataset(dataset, self._blocks, remote) if remote else dataset

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with rasterio.Env(**self._options):
                yield
        except (RasterioError, UnicodeDecodeError) as error:
            reason = str(error.__cause__ or error).replace(str(self._path), self.source.name)
            message = f"{self.source.name} is a damaged or incomplete raster: {reason}"
            raise Problem("BAD_DATA", message, "Export or upload the file again.") from error

    def _bands_of(self, dataset: Any) -> list[Band]:
        about = zip(
            dataset.indexes,
            _names_of(dataset),
            map(np.dtype, dataset.dtypes),
            # Some writers put 0 or NaN for "none".
            (np.nan_to_num(scale).item() or 1 for scale in dataset.scales),
            np.nan_to_num(dataset.offsets).tolist(),
            map(partial(_nodata_of, dataset), dataset.indexes, dataset.nodatavals),
            (colour == ColorInterp.alpha for colour in dataset.colorinterp),
            strict=True,
        )
        return [Band(self, *facts) for facts in about]

    def _mask_file(self, scratch: Path) -> "Raster | None":
        """GDAL itself would open a .msk file with any driver."""
        if not (path := side_file(self.source, ".msk")):
            return None
        name = f"{self.source.name}.msk"
        mask = Raster(replace(self.source, name=name, path=path, side_files={}, remote=None), scratch)
        is_as_large = (mask.grid.width, mask.grid.height) == (self.grid.width, self.grid.height)
        if not is_as_large or len(mask.bands) not in (1, len(self.bands)):
            message = f"{mask.source.name} has another size than its raster."
            raise Problem("BAD_DATA", message, "Export the raster again, or remove that side file.")
        return mask


def _driver_of(source: Source) -> str:
    with source.path.open("rb") as file:
        head = file.read(8)
    for signatures, driver in _DRIVERS.items():
        if head.startswith(signatures):
            return driver
    remedy = "Convert a raster with: gdal_translate -of COG FILE out.tif."
    raise Problem("BAD_DATA", f"{source.name} is neither a GeoTIFF nor JPEG 2000.", remedy)


def _grid_of(dataset: Any, source: Source) -> Grid:
    grid = Grid(dataset.width, dataset.height, dataset.crs or crs_beside(source), dataset.transform)
    if grid.transform.is_degenerate:
        raise Problem("BAD_DATA", f"{source.name} has pixels of size 0.", "Correct its georeferencing.")
    if grid.is_placed:
        return grid
    points, crs = dataset.gcps
    return replace(grid, crs=crs or grid.crs, control_points=tuple(points), rpcs=dataset.rpcs)


def _nodata_of(dataset: Any, number: int, own: float | None) -> float | None:
    """GDAL's own, or else the tag that xarray and netCDF leave on a band or its file."""
    for owner in (number, 0) if own is None else ():
        with suppress(KeyError, ValueError):
            return float(dataset.tags(owner)["_FillValue"])
    return own


def _names_of(dataset: Any) -> list[list[str]]:
    of_file = dataset.tags()
    # xarray writes a tuple of all names into one tag, and ENVI a tag for each band.
    listed = re.findall(r"'([^']*)'", of_file.get("long_name", ""))
    names = []
    for number, description in zip(dataset.indexes, dataset.descriptions, strict=True):
        tagged = [text for tag, text in dataset.tags(number).items() if _NAME_TAG.fullmatch(tag)]
        of_list = listed[number - 1] if len(listed) == dataset.count else None
        found = (description, *tagged, of_list, of_file.get(f"Band_{number}"))
        # QGIS and ArcGIS put the band's place before its name.
        texts = (re.sub(rf"(?i)^band 0*{number}: ", "", text.strip()) for text in found if text)
        names.append(list(dict.fromkeys(filter(None, texts))))
    return names


def _is_real_alpha(band: Band, dataset: Any) -> bool:
    """By its name, or else by the first block in which it is not 0 throughout."""
    if not band.is_called_alpha:
        return False
    if any(re.search("(?i)alpha|mask|transparen", name) for name in band.names):
        return True
    blocks = (dataset.read(band.number, window=window) for _, window in dataset.block_windows(band.number))
    values = next((block[block > 0] for block in blocks if block.any()), None)
    return values is None or bool(np.isin(values, (255, 65535)).mean() >= MIN_OPAQUE_SHARE)
