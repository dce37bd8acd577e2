"""The products that work by their collection's name alone. Bands have Earth Search's names everywhere."""

from dataclasses import dataclass
from functools import cache

from catherd.imagery.band_names import Words, words_of
from catherd.recipe import Mask


@dataclass(frozen=True)
class KnownBand:
    keys: tuple[str, ...]
    """What providers call its asset, in lower case. The first is its name."""
    scale: float = 1
    offset: float = 0
    nodata: float = 0
    is_reflectance: bool = False
    max_converted: float | None = None
    """No value in the band's own unit is larger, whereas many of its stored numbers are."""


@dataclass(frozen=True)
class Product:
    name: str
    collections: tuple[str, ...]
    bands: tuple[KnownBand, ...]
    default_bands: tuple[str, ...]
    mask: Mask

    def band(self, name: str) -> KnownBand | None:
        """By any of its names, so that `red`, `B04` and `B4` are one."""
        words = words_of(name)
        return next((band for band in self.bands if words in _spellings(band)), None)


@cache
def _spellings(band: KnownBand) -> set[Words]:
    return set(map(words_of, band.keys))


SENTINEL_SCALE = 0.0001


def _sentinel(name: str, code: str) -> KnownBand:
    # Copernicus has each band at several resolutions. Each scene has an offset of its own.
    return KnownBand(
        (name, code, *(f"{code}_{metres}m" for metres in (10, 20, 60))), SENTINEL_SCALE, is_reflectance=True
    )


def _landsat(*keys: str) -> KnownBand:
    return KnownBand(keys, 0.0000275, -0.2, is_reflectance=True)


_SENTINEL_CODES = {
    **{"coastal": "b01", "blue": "b02", "green": "b03", "red": "b04"},
    **{"rededge1": "b05", "rededge2": "b06", "rededge3": "b07", "nir": "b08", "nir08": "b8a"},
    **{"nir09": "b09", "swir16": "b11", "swir22": "b12"},
}
SENTINEL_2 = Product(
    "Sentinel-2 L2A",
    ("sentinel-2-c1-l2a", "sentinel-2-l2a", "sentinel-2-pre-c1-l2a", "sentinel-s2-l2a-cogs"),
    (
        *(_sentinel(name, code) for name, code in _SENTINEL_CODES.items()),
        KnownBand(("scl", "scl_20m")),
        KnownBand(("aot", "aot_10m"), 0.001, max_converted=10),
        KnownBand(("wvp", "wvp_10m"), 0.001, max_converted=10),
    ),
    # Those of 60 m are for correcting the atmosphere.
    tuple(name for name in _SENTINEL_CODES if name not in ("coastal", "nir09")),
    # Vegetation, bare soil and water.
    Mask("scl", keep=[4, 5, 6]),
)
LANDSAT = Product(
    "Landsat Collection 2 Level-2",
    ("landsat-c2-l2", "landsat-c2l2-sr", "landsat-c2l2-st"),
    (
        # Their numbers are no names, since B4 is red on Landsat 8 and infrared on Landsat 7.
        *map(_landsat, ("coastal", "blue", "green", "red", "swir16", "swir22")),
        _landsat("nir08", "nir"),
        KnownBand(("lwir11", "lwir", "st_b10", "st_b6"), 0.00341802, 149, max_converted=1000),
        # As the USGS names its files.
        *(_landsat(f"sr_b{number}") for number in range(1, 8)),
        KnownBand(("qa_pixel",), nodata=1),
    ),
    ("blue", "green", "red", "nir", "swir16", "swir22"),
    # Fill, the edge of a cloud, cirrus, cloud and shadow.
    Mask("qa_pixel", bits=[0, 1, 2, 3, 4]),
)


def product_of(collection: str | None) -> Product | None:
    return next((one for one in (SENTINEL_2, LANDSAT) if collection in one.collections), None)
