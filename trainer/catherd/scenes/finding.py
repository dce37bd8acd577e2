"""From a recipe to its scenes and layers."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import shapely

from catherd.feedback import counted, quoted
from catherd.problem import Problem
from catherd.recipe import Mask, Recipe
from catherd.scenes.draft import Draft, DraftAsset, Series, names_in
from catherd.scenes.files import scenes_in_files
from catherd.scenes.known import product_of
from catherd.scenes.layers import tiles_of_layers
from catherd.scenes.limits import MAX_SCENES, check_count
from catherd.scenes.places import as_text, elsewhere, footprint_of, reaches
from catherd.scenes.scene import Asset, Imagery, Scene
from catherd.scenes.secrets import Redactor
from catherd.scenes.stac import listed_scenes, scenes_in_catalogues
from catherd.scenes.units import settle_units
from catherd.scenes.uploads import check_uploads
from catherd.storage.sources import Fetcher


def find_scenes(recipe: Recipe, area: Any, folder: Path, fetcher: Fetcher) -> Imagery:
    """`area` is a shapely geometry in degrees, or None for all of the files. Paths start from `folder`."""
    _check(recipe, area)
    check_uploads(recipe)
    shapely.prepare(area)
    layers = {
        name: _tiles_within(name, tiles, area, recipe)
        for name, tiles in tiles_of_layers(recipe, folder, fetcher).items()
    }
    series = Series([], None, [])
    if recipe.stac or recipe.files:
        series = (scenes_in_catalogues if recipe.stac else scenes_in_files)(recipe, area, folder, fetcher)
        _check_series(series, recipe, list(layers))
    settle_units(recipe, series, layers, fetcher)
    imagery = _finished(series, layers, Redactor(recipe, series.signed_catalogues))
    if days := sorted({scene.day for scene in series.scenes if scene.day}):
        scenes = counted(len(series.scenes), "scene")
        fetcher.feedback.say(f"Found {scenes} on {counted(len(days), 'day')}, from {days[0]} to {days[-1]}.")
    return imagery


def signed_urls(recipe: Recipe, area: Any, folder: Path, fetcher: Fetcher) -> dict[str, str]:
    """What `Imagery.signed_urls` would hold, without a look at any scene's pixels."""
    series = Series([], None, [])
    if recipe.stac or recipe.files:
        series = (listed_scenes if recipe.stac else scenes_in_files)(recipe, area, folder, fetcher)
    return _signed(
        series, tiles_of_layers(recipe, folder, fetcher), Redactor(recipe, series.signed_catalogues)
    )


def _check(recipe: Recipe, area: Any) -> None:
    """A model's recipe has not passed the spec's schema."""
    if (recipe.stac and recipe.files) or not (recipe.stac or recipe.files or recipe.layers):
        raise _bad_recipe("It takes either `stac` or `files`, or `layers` alone")
    if recipe.bands and not (recipe.stac or recipe.files):
        raise _bad_recipe("It has `bands`, but neither `stac` nor `files`")
    if recipe.bands and len(set(recipe.bands)) < len(recipe.bands):
        raise _bad_recipe(f"`bands` has {quoted(Counter(recipe.bands).most_common()[0][0])} twice")
    if recipe.files and recipe.collection and not product_of(recipe.collection):
        raise _bad_recipe("With `files`, `collection` is sentinel-2-l2a or landsat-c2-l2, or is left out")
    if isinstance(recipe.mask, Mask) and not all(0 <= bit < 32 for bit in recipe.mask.bits or ()):
        raise _bad_recipe("The mask's `bits` count from 0 to 31")
    if 0 in (recipe.scale.values() if isinstance(recipe.scale, dict) else [recipe.scale]):
        raise _bad_recipe("A `scale` is 0")
    try:
        days = [date.fromisoformat(day) for day in recipe.dates or ()]
    except ValueError:
        raise _bad_recipe(f"`dates` are {quoted(recipe.dates)}, and not like 2023-04-01") from None
    if days and not date(1900, 1, 1) <= days[0] <= days[1] < date(3000, 1, 1):
        raise _bad_recipe(f"`dates` run from {days[0]} to {days[1]}")
    if area is not None and area.is_empty:
        raise Problem(
            "BAD_DATA", "The area to find scenes for is empty.", "Give labels or a region with a place."
        )


def _bad_recipe(fault: str) -> Problem:
    return Problem("BAD_PARAMS", f"The imagery is not valid. {fault}.", "Correct `imagery`.")


def _check_series(series: Series, recipe: Recipe, layers: list[str]) -> None:
    check_count(len(series.scenes), MAX_SCENES, "scenes")
    if recipe.every and not series.scenes[0].day:
        raise Problem(
            "BAD_PARAMS", "The files have no dates, which `every` needs.", "Put {date} into the pattern."
        )
    if both := set(series.bands) & set(layers):
        raise _bad_recipe(f"{quoted(min(both))} is both a band and a layer")


def _tiles_within(name: str, tiles: list[DraftAsset], area: Any, recipe: Recipe) -> list[DraftAsset]:
    if within := [tile for tile in tiles if reaches(tile.placed, area, recipe.resolution)]:
        return within
    footprints = [footprint_of(tile.placed) for tile in tiles]
    raise elsewhere(f"The layer {quoted(name)} does not reach", area, footprints)


def _finished(series: Series, layers: dict[str, list[DraftAsset]], redact: Redactor) -> Imagery:
    names = names_in(series.bands, series.mask)
    scenes = [
        Scene(
            id=scene.id,
            day=scene.day,
            footprint=as_text(scene.footprint),
            assets={name: _asset(scene.assets[name], _key(scene, name), redact) for name in names},
        )
        for scene in series.scenes
    ]
    tiles = {
        name: [_asset(tile, _tile_key(tile, name), redact) for tile in own] for name, own in layers.items()
    }
    imagery = Imagery(
        bands=series.bands,
        mask=series.mask,
        scenes=scenes,
        layers=tiles,
        signed_catalogues=series.signed_catalogues,
    )
    imagery.signed_urls.update(_signed(series, layers, redact))
    return imagery


def _asset(draft: DraftAsset, key: str, redact: Redactor) -> Asset:
    location = draft.location
    return Asset(
        href=redact(location.uri),
        band_number=draft.band_number,
        placement=draft.placed,
        scale=draft.scale or 1,
        offset=draft.offset or 0,
        nodata=draft.nodata or (),
        access=location.access,
        has_side_files=location.has_side_files,
        signature_key=None if redact(location.uri) == location.uri else key,
    )


def _signed(series: Series, layers: dict[str, list[DraftAsset]], redact: Redactor) -> dict[str, str]:
    urls = {
        _key(one, name): asset.location.uri for one in series.scenes for name, asset in one.assets.items()
    }
    urls |= {_tile_key(tile, name): tile.location.uri for name, tiles in layers.items() for tile in tiles}
    return {key: url for key, url in urls.items() if redact(url) != url}


def _tile_key(tile: DraftAsset, name: str) -> str:
    return f"{name} {tile.location.name}"


def _key(scene: Draft, name: str) -> str:
    # URLs may differ in nothing but their query, and files are named after their URLs.
    place = "" if scene.day else f" {scene.footprint.bounds}"
    return f"{scene.listed_as or scene.id}{place} {name}"
