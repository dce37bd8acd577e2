"""The imagery that was found for a recipe, as a document that can be stored and read back.

A scene is what one pass of a satellite shows of one tile, in all of the recipe's bands. An asset is one band
of one file.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property
from typing import Any

import shapely
from msgspec.structs import replace

from catherd.contract import Document
from catherd.imagery.grid import Grid
from catherd.recipe import Mask
from catherd.scenes.places import Placement, reaches
from catherd.storage.locations import Access, Location


class Asset(Document, frozen=True, kw_only=True, omit_defaults=True):
    href: str
    """Without a signature, or withheld. `Imagery.location` gives what to open."""
    band_number: int = 1
    placement: Placement
    scale: float = 1
    offset: float = 0
    """A value is the stored number times `scale`, plus `offset`."""
    nodata: tuple[float, ...] = ()
    """The stored numbers that are no values, besides NaN and floats of an impossible size."""
    access: Access = Access()
    has_side_files: bool = False
    signature_key: str | None = None
    """Where `Imagery.signed_urls` has the whole URL, if that holds more than `href`."""

    @property
    def grid(self) -> Grid:
        return self.placement.grid


class Scene(Document, frozen=True, kw_only=True):
    id: str
    day: date | None
    """The date by the sun at the scene's place. None for files without a date, which count as one day."""
    footprint: str
    """WKT in degrees, cut at the antimeridian. For reports: pixels are placed by their assets' grids."""
    assets: dict[str, Asset]
    """By name: each of the bands, and the mask's."""

    @property
    def shape(self) -> Any:
        return shapely.from_wkt(self.footprint)


class Imagery(Document, frozen=True, kw_only=True, dict=True):
    bands: list[str]
    mask: Mask | None
    scenes: list[Scene]
    """By day. Where scenes of one day overlap, the first that has an observation gives it."""
    layers: dict[str, list[Asset]]
    """The tiles of each. Where they overlap, the first that has a value gives it."""
    signed_catalogues: tuple[int, ...] = ()
    """The positions in the recipe's `stac` of files that hold signed links. Nothing stored may name those."""

    @cached_property
    def signed_urls(self) -> dict[str, str]:
        """Not a field, so that it is never stored."""
        return {}

    def assets(self) -> Iterator[Asset]:
        for scene in self.scenes:
            yield from scene.assets.values()
        for tiles in self.layers.values():
            yield from tiles

    def location(self, asset: Asset) -> Location:
        uri = self.signed_urls[asset.signature_key] if asset.signature_key else asset.href
        return Location(uri, access=asset.access, has_side_files=asset.has_side_files)

    def files(self) -> dict[str, Location]:
        """By keys that hold no secret, and stay the same when a URL is signed anew."""
        return {asset.signature_key or asset.href: self.location(asset) for asset in self.assets()}

    def within(self, area: Any, resolution: float | None = None) -> "Imagery":
        """Only the scenes and tiles that reach an area in degrees, for a grid of that resolution."""

        def reach(assets: Iterable[Asset]) -> bool:
            return any(reaches(one, area, resolution) for one in {asset.placement for asset in assets})

        scenes = [scene for scene in self.scenes if reach(scene.assets.values())]
        layers = {name: [one for one in tiles if reach([one])] for name, tiles in self.layers.items()}
        part = replace(self, scenes=scenes, layers=layers)
        part.signed_urls.update(self.signed_urls)
        return part
