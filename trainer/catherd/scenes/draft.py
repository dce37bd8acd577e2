"""Scenes while they are being found: with their open files, and with URLs that may hold secrets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from catherd.feedback import Feedback, counted, listing, quoted
from catherd.imagery.band_names import is_reflectance
from catherd.imagery.rasters import Band, Raster, open_by_range
from catherd.problem import Problem
from catherd.recipe import Mask
from catherd.scenes.known import Product
from catherd.scenes.places import Placement
from catherd.storage.locations import Location
from catherd.storage.sources import Fetcher

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class DraftAsset:
    """None is what nothing has said yet."""

    location: Location
    band_number: int = 1
    placement: Placement | None = None
    scale: float | None = None
    offset: float | None = None
    nodata: tuple[float, ...] | None = None
    bands_told: int = 1
    """How many bands its catalogue says that its file has."""
    band: Band | None = None
    levels: NDArray[np.float64] | None = None
    """Some low percentiles of its stored numbers, once they have been looked at."""
    is_unconverted: bool = False
    """Whether its pixels show a product's stored numbers, though they are floats."""

    def learn_from(self, band: Band) -> "DraftAsset":
        """A file knows its grid best. Its units count where its catalogue gives none."""
        self.band, self.band_number, self.placement = band, band.number, _placement_of(band.raster)
        if (self.scale, self.offset) == (None, None) and (band.scale, band.offset) != (1, 0):
            self.scale, self.offset = band.scale, band.offset
        if band.nodata is not None:
            self.add_nodata(band.nodata)
        return self

    def add_nodata(self, *values: float) -> None:
        every = (*(self.nodata or ()), *values)
        self.nodata = tuple(dict.fromkeys(float(value) for value in every if not np.isnan(value)))

    @property
    def is_remote(self) -> bool:
        return self.location.is_remote

    @property
    def is_stored_whole(self) -> bool:
        """As products are. A copy in bytes has been converted, and most of those in floats."""
        if not self.band or self.is_unconverted:
            return True
        return self.band.dtype.kind != "f" and self.band.dtype.itemsize > 1

    @property
    def placed(self) -> Placement:
        assert self.placement, "Its file has not been opened."
        return self.placement

    @property
    def opened(self) -> Band:
        assert self.band, "Its file has not been opened."
        return self.band


@dataclass(eq=False, slots=True)
class Draft:
    id: str
    day: date | None
    footprint: Any
    assets: dict[str, DraftAsset]
    baseline: float | None = None
    """The version of the software that made a Sentinel-2 scene."""
    is_offset_applied: bool | None = None
    """What Earth Search says of whether it has taken Sentinel-2's offset off the stored numbers."""
    witness: DraftAsset | None = None
    """Its red band, where its offset is in doubt and the recipe's bands are too bright to settle it."""
    listed_as: str | None = None
    """Its item's id, day and place, which tell it from other items with that id."""

    @property
    def is_remote(self) -> bool:
        return any(asset.is_remote for asset in self.assets.values())


@dataclass(frozen=True)
class Series:
    bands: list[str]
    mask: Mask | None
    scenes: list[Draft]
    product: Product | None = None
    is_catalogued: bool = False
    signed_catalogues: tuple[int, ...] = ()

    @property
    def reflectance_bands(self) -> list[str]:
        if product := self.product:
            return [name for name in self.bands if (known := product.band(name)) and known.is_reflectance]
        return [name for name in self.bands if is_reflectance(name)]


def names_in(bands: list[str], mask: Mask | None) -> list[str]:
    """Of the assets that each scene needs."""
    return list(dict.fromkeys([*bands, *([mask.band] if mask else [])]))


def mask_for(given: Mask | bool | None, product: Product | None) -> Mask | None:
    if isinstance(given, Mask):
        return given
    return product.mask if product and given is not False else None


def complete_scenes(scenes: list[Draft], names: list[str], feedback: Feedback) -> list[Draft]:
    """One that lacks a band gives no observation, and would leave a gap that nobody knows of."""
    if not (lacking := [scene for scene in scenes if scene.assets.keys() < set(names)]):
        return scenes
    examples = (
        f"{scene.id} lacks {' and '.join(quoted(name) for name in names if name not in scene.assets)}"
        for scene in lacking
    )
    cause = f"Of {counted(len(scenes), 'scene')}, {len(lacking):,} cannot be used: {listing(examples, 4)}."
    remedy = "Add what is missing, or leave that band or those dates out."
    if len(lacking) == len(scenes):
        raise Problem("BAD_DATA", cause, remedy)
    feedback.refuse("MISSING_BAND", cause, remedy)
    return [scene for scene in scenes if scene.assets.keys() >= set(names)]


def open_files(files: list[Location], fetcher: Fetcher) -> dict[Location, Raster]:
    return dict(zip(files, open_by_range(files, fetcher), strict=True))


def each_scene(work: Callable[[Draft], T], scenes: list[Draft], fetcher: Fetcher) -> dict[Draft, T]:
    """Side by side, where their files are remote."""

    def named(scene: Draft) -> T:
        with naming(scene):
            return work(scene)

    return dict(zip(scenes, fetcher.map_files(named, scenes), strict=True))


@contextmanager
def naming(scene: Draft) -> Iterator[None]:
    """A catalogue's files are often called just B04.tif."""
    try:
        yield
    except Problem as problem:
        lead = f"The scene {scene.id} cannot be read. "
        message = lead + problem.message.removeprefix(lead)
        raise Problem(problem.code, message, problem.remedy, problem.transient) from problem


def is_on_earth(raster: Raster) -> bool:
    crs = raster.grid.crs
    return bool(raster.grid.is_placed and crs and (crs.is_projected or crs.is_geographic))


def _placement_of(raster: Raster) -> Placement:
    if not is_on_earth(raster):
        message = f"{raster.source.name} does not say where on Earth it lies: it is {raster.grid}."
        remedy = "Put its side files beside it, or georeference it, as with gdalwarp or gdal_edit -a_srs."
        raise Problem("BAD_DATA", message, remedy)
    return Placement.of(raster.grid)
