"""Turns STAC items into scenes."""

from collections import Counter
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from catherd.feedback import counted, listing, quoted
from catherd.imagery.rasters import open_by_range
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.scenes.baselines import darkest_band
from catherd.scenes.catalogues import pages_of
from catherd.scenes.draft import (
    Draft,
    DraftAsset,
    Series,
    complete_scenes,
    each_scene,
    is_on_earth,
    mask_for,
    names_in,
)
from catherd.scenes.file_bands import data_bands
from catherd.scenes.hrefs import Locator
from catherd.scenes.items import Item, bad_item, bands_in, parsed_item
from catherd.scenes.known import SENTINEL_2, Product, product_of
from catherd.scenes.limits import MAX_SCENES, check_count
from catherd.scenes.places import FOOTPRINT_MARGIN_DEGREES, elsewhere, footprint_of, reaches, shape_of
from catherd.storage.locations import Location
from catherd.storage.sources import Fetcher

LOG_EVERY_ITEMS = 500
_VISIBLE = set(map(SENTINEL_2.band, ("red", "green", "blue")))
_DAMAGE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, shapely.errors.ShapelyError)


def scenes_in_catalogues(recipe: Recipe, area: Any, folder: Path, fetcher: Fetcher) -> Series:
    series = listed_scenes(recipe, area, folder, fetcher)
    first = darkest_band(series.reflectance_bands or series.bands)
    each_scene(lambda scene: _open(scene, first, series.product is not None, fetcher), series.scenes, fetcher)
    scenes = [
        scene
        for scene in series.scenes
        if any(
            reaches(one, area, recipe.resolution) for one in {asset.placed for asset in scene.assets.values()}
        )
    ]
    if not scenes:
        grids = [footprint_of(scene.assets[first].placed) for scene in series.scenes]
        raise elsewhere("No scene reaches", area, grids)
    return replace(series, scenes=scenes)


def listed_scenes(recipe: Recipe, area: Any, folder: Path, fetcher: Fetcher) -> Series:
    """As the catalogues describe them. No raster is opened."""
    selection, listed, next_told = _Selection(recipe, area), 0, LOG_EVERY_ITEMS
    signed = set[int]()
    for index, given in enumerate(recipe.stac or []):
        locator = Locator(given, fetcher)
        for page in pages_of(given, recipe, area, folder, fetcher, partial(signed.add, index)):
            where = Location(page.url).name
            for document in page.items:
                item = parsed_item(document, where)
                try:
                    selection.consider(item, locator, page.url)
                except _DAMAGE as error:
                    raise bad_item(item.id, where, error) from error
            if (listed := listed + len(page.items)) >= next_told:
                # Waiting uses no CPU, and in silence would pass for a stall.
                fetcher.feedback.say(f"{listed:,} items so far")
                next_told = listed + LOG_EVERY_ITEMS
    series = selection.series()
    scenes = complete_scenes(series.scenes, names_in(series.bands, series.mask), fetcher.feedback)
    return replace(series, scenes=scenes, signed_catalogues=tuple(sorted(signed)))


class _Selection:
    """Keeps what the recipe needs of each item, since whole ones would fill the memory."""

    def __init__(self, recipe: Recipe, area: Any) -> None:
        self._recipe, self._area = recipe, area
        self._dates = tuple(map(date.fromisoformat, recipe.dates)) if recipe.dates else (date.min, date.max)
        self._kind: Series | None = None
        """The bands, mask and product, which the first item settles."""
        self._collection: str | None = None
        self._offered: list[str] = []
        self._kept: dict[str, tuple[tuple[float, ...], Draft]] = {}
        self._left_out = Counter[str]()
        self._outside: list[Any] = []
        """The boxes of the items that are left out only for their place."""

    def consider(self, item: Item, locator: Locator, base: str) -> None:
        collection = item.collection or self._recipe.collection
        if self._recipe.collection not in (None, collection):
            self._left_out[f"of the collection {quoted(collection)}"] += 1
            return
        footprint = shape_of(item.geometry, item.bbox)
        if not self._dates[0] <= (day := item.day_at(footprint)) <= self._dates[1]:
            self._left_out[f"from {day.year}, outside the dates"] += 1
            return
        is_placed = self._area is not None and footprint is not None
        if is_placed and not shapely.dwithin(self._area, footprint, FOOTPRINT_MARGIN_DEGREES):
            self._outside.append(footprint.envelope)
            return
        kind = self._kind_of(item, collection)

        def asset_of(name: str) -> DraftAsset | None:
            found = _find(item, name, kind.product)
            return found and _described(item, *found, locator.locate(item, found[0], base))

        assets = {name: asset for name in names_in(kind.bands, kind.mask) if (asset := asset_of(name))}
        scene = Draft(str(item.id), day, footprint, assets, item.baseline, item.is_offset_applied)
        if scene.is_offset_applied is False and not set(map(SENTINEL_2.band, kind.bands)) & _VISIBLE:
            scene.witness = asset_of("red")
        # Some tools name an item after its file, which has the same name in each scene's folder.
        scene.listed_as = key = f"{scene.id} of {day}" + ("" if footprint is None else f" {footprint.bounds}")
        if key not in self._kept or self._kept[key][0] < item.newness:
            self._kept[key] = item.newness, scene
        check_count(len(self._kept), MAX_SCENES, "scenes")

    def series(self) -> Series:
        if not self._kind:
            raise self._nothing_found()
        ranked = sorted(
            self._kept.values(), key=lambda one: (one[1].day, [-part for part in one[0]], one[1].id)
        )
        scenes = [scene for _, scene in ranked]
        names = names_in(self._kind.bands, self._kind.mask)
        absent = [name for name in names if not any(name in scene.assets for scene in scenes)]
        if absent or not self._kind.bands:
            lack = listing(map(quoted, absent)) or "that can be read"
            offered = listing(map(quoted, self._offered), 30) or "none"
            message = f"The items have no band {lack}. They have {offered}."
            raise Problem(
                "BAD_DATA", message, "Give `bands` and the mask's band by those names, or `mask: false`."
            )
        return replace(self._kind, scenes=scenes)

    def _kind_of(self, item: Item, collection: str | None) -> Series:
        product = product_of(collection) or (SENTINEL_2 if item.is_sentinel_2 else None)
        if not self._kind:
            mask, self._collection = mask_for(self._recipe.mask, product), collection
            self._offered = item.band_names()
            usual = (
                [name for name in product.default_bands if _find(item, name, product)]
                if product
                else self._offered
            )
            bands = self._recipe.bands or [name for name in usual if not (mask and name == mask.band)]
            self._kind = Series(bands, mask, [], product, is_catalogued=True)
            if product:
                self._offered = [band.keys[0] for band in product.bands if _find(item, band.keys[0], product)]
        elif product is not self._kind.product or not (product or collection == self._collection):
            message = (
                f"The items are of several collections: {quoted(self._collection)} and {quoted(collection)}."
            )
            raise Problem(
                "BAD_DATA", message, f"Choose one, as with `collection: {collection or self._collection}`."
            )
        return self._kind

    def _nothing_found(self) -> Problem:
        if self._outside:
            return elsewhere("No scene reaches", self._area, self._outside)
        recipe = self._recipe
        message = f"{listing((Location(one).name for one in recipe.stac or []), 3)} has no scene"
        message += f" of {quoted(recipe.collection)}" if recipe.collection else ""
        message += f" from {recipe.dates[0]} to {recipe.dates[1]}" if recipe.dates else ""
        message += (
            "." if self._area is None else f" within {tuple(round(edge, 3) for edge in self._area.bounds)}."
        )
        if others := [f"{counted(count, 'item')} {why}" for why, count in self._left_out.most_common()]:
            message += f" It has {listing(others, 4)}."
        remedy = "Check the collection's name, the dates and the area."
        if recipe.collection == "sentinel-2-c1-l2a":
            remedy += " Earth Search's `sentinel-2-l2a` has years that this collection lacks."
        return Problem("BAD_DATA", message, remedy)


def _find(item: Item, name: str, product: Product | None) -> tuple[str, int] | None:
    if not product:
        return item.find(name)
    # A provider's common names cannot be trusted: one calls four bands `rededge`.
    keys, known = {key.lower(): key for key in item.assets}, product.band(name)
    found = next((keys[key] for key in (known.keys if known else [name.lower()]) if key in keys), None)
    if found is None and known and product is SENTINEL_2:
        return next(filter(None, map(item.find, known.keys[1::-1])), None)
    return None if found is None else (found, 1)


def _described(item: Item, key: str, number: int, location: Location) -> DraftAsset:
    scale, offset, nodata = item.units_of(key, number)
    asset = DraftAsset(location, number, item.placement_of(key), scale, offset)
    asset.bands_told = len(bands_in(item.assets[key])) or 1
    if nodata is not None:
        asset.add_nodata(nodata)
    return asset


def _open(scene: Draft, first: str, is_known: bool, fetcher: Fetcher) -> None:
    """A known product's other files are taken at the catalogue's word, if that was true of the first."""
    told = scene.assets[first].placement
    _open_asset(scene.assets[first], fetcher)
    true = scene.assets[first].placed
    for asset in scene.assets.values():
        may_trust = is_known and told == true and asset.is_remote
        if not asset.band and not (may_trust and asset.placement and asset.placement.is_like(true)):
            _open_asset(asset, fetcher)
    if scene.witness:
        _open_asset(scene.witness, fetcher)
    if scene.footprint is None:
        scene.footprint = footprint_of(true)


def _open_asset(asset: DraftAsset, fetcher: Fetcher) -> None:
    [raster] = open_by_range([asset.location], fetcher)
    if not is_on_earth(raster) and not asset.location.has_side_files:
        asset.location = replace(asset.location, has_side_files=True)
        [raster] = open_by_range([asset.location], fetcher)
    count = len(data_bands(raster))
    if asset.band_number > len(raster.bands) or count > asset.bands_told:
        message = (
            f"{raster.source.name} has {counted(count, 'band')}, and its item tells of {asset.bands_told}."
        )
        raise Problem(
            "BAD_DATA", message, "List the asset's bands in its item, or read the files with `files`."
        )
    asset.learn_from(raster.bands[asset.band_number - 1])
