"""Settles each asset's scale, offset and nodata: the recipe's, or else what is true of its scene."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from catherd.feedback import Feedback, quoted
from catherd.names import by_name
from catherd.recipe import ByName, Recipe
from catherd.scenes.baselines import darkest_band
from catherd.scenes.draft import Draft, DraftAsset, Series, each_scene, names_in
from catherd.scenes.fill import add_fill, never_values
from catherd.scenes.glances import values_of
from catherd.scenes.offsets import check_offsets, settle_sentinel_offsets, tidy
from catherd.storage.sources import Fetcher

# No reflectance or index is larger, and their whole numbers mostly are.
MAX_FRACTION, MIN_WHOLE_NUMBER = 2, 50
# Nor is reflectance in percent larger than this.
MAX_PERCENT = 100


@dataclass(frozen=True)
class _Given:
    scale: dict[str, float]
    offset: dict[str, float]
    nodata: dict[str, float]


def settle_units(
    recipe: Recipe, series: Series, layers: dict[str, list[DraftAsset]], fetcher: Fetcher
) -> None:
    given = _given(recipe, series, list(layers))
    assets = [(name, scene.assets[name]) for scene in series.scenes for name in series.bands]
    assets += [(name, tile) for name, tiles in layers.items() for tile in tiles]
    _settle_nodata(series, assets, given, set(layers), fetcher)
    _find_unconverted(series, fetcher)
    if light := series.reflectance_bands:
        settle_sentinel_offsets(series, bool(given.offset.keys() & set(light)), fetcher)
    for name, asset in assets:
        is_of_product = name not in layers and asset.is_stored_whole
        if is_of_product and series.product and (known := series.product.band(name)):
            asset.scale = asset.scale or known.scale
            asset.offset = known.offset if asset.offset is None else asset.offset
            # With `scale: 1`, a product's offset of -0.1 is one of -1000.
            asset.offset = tidy(asset.offset * given.scale.get(name, asset.scale) / asset.scale)
        asset.scale, asset.offset = given.scale.get(name, asset.scale), given.offset.get(name, asset.offset)
    for name in series.bands:
        _check_alike(name, series.scenes, fetcher.feedback)
    if light:
        check_offsets(series, darkest_band(light) in given.offset, fetcher)


def _given(recipe: Recipe, series: Series, layers: list[str]) -> _Given:
    def numbers(given: ByName, field: str) -> dict[str, float]:
        # One number is for the bands: a scale for reflectance is none for elevation.
        if not isinstance(given, dict):
            return by_name(given, field, series.bands or layers)
        masks = [
            name
            for name in names_in([], series.mask)
            if name in given and field == "nodata" and name not in series.bands
        ]
        return by_name(given, f"imagery.{field}", [*series.bands, *layers, *masks])

    return _Given(*(numbers(getattr(recipe, field), field) for field in ("scale", "offset", "nodata")))


def _settle_nodata(
    series: Series, assets: list[tuple[str, DraftAsset]], given: _Given, layers: set[str], fetcher: Fetcher
) -> None:
    mask = series.mask
    masks = [(mask.band, scene.assets[mask.band]) for scene in series.scenes] if mask else []
    if mask and not mask.keep and not series.product:
        # Among flags, 0 has none of the bits, and so is the clearest value of all.
        for _, asset in masks:
            asset.nodata = tuple(value for value in asset.nodata or () if value != 0)
    for name, asset in assets + masks:
        if name in given.nodata:
            asset.add_nodata(given.nodata[name])
        if series.product and name not in layers and (known := series.product.band(name)):
            if asset.nodata is None and not series.is_catalogued:
                asset.add_nodata(*never_values(asset.opened.dtype))
            asset.add_nodata(known.nodata)
    if mask:
        for _, asset in masks:
            # Programs often declare 0 as nodata in a mask where it means clear.
            asset.nodata = tuple(value for value in asset.nodata or () if value not in (mask.keep or ()))
    add_fill([(name, asset) for name, asset in assets if asset.band], layers, fetcher)


def _find_unconverted(series: Series, fetcher: Fetcher) -> None:
    """Earth Engine and xarray often save a product's stored numbers as floats, without their scale."""
    _mark_unconverted(series.scenes, series.reflectance_bands, MAX_PERCENT, fetcher)
    for name in series.bands:
        if series.product and (known := series.product.band(name)) and known.max_converted:
            _mark_unconverted(series.scenes, [name], known.max_converted, fetcher)


def _mark_unconverted(scenes: list[Draft], names: list[str], max_converted: float, fetcher: Fetcher) -> None:
    """Of bands that share a unit. In each scene, one of those in floats is looked at for all."""

    def in_floats(scene: Draft) -> list[str]:
        return [name for name in names if (band := scene.assets[name].band) and band.dtype.kind == "f"]

    def is_unconverted(scene: Draft) -> bool | None:
        values = values_of(scene.assets[darkest_band(in_floats(scene))])
        return bool(np.percentile(values, 95) > max_converted) if values.size else None

    verdicts = each_scene(is_unconverted, list(filter(in_floats, scenes)), fetcher)
    counts = Counter(verdicts.values())
    for scene, is_so in verdicts.items():
        for name in in_floats(scene):
            # A scene whose clouds were blanked may show no value where it is looked at.
            scene.assets[name].is_unconverted = counts[True] > counts[False] if is_so is None else is_so


def _check_alike(name: str, scenes: list[Draft], feedback: Feedback) -> None:
    """Where a band's files are stored in several ways, some may have been scaled and others not."""
    examples = {}
    for scene in scenes:
        if (asset := scene.assets[name]).band:
            examples[asset.band.dtype.kind == "f", asset.scale or 1] = asset
    if len(examples) < 2:
        return
    sizes = [
        (float(np.median(np.abs(values * (asset.scale or 1) + (asset.offset or 0)))), str(asset.opened))
        for asset in examples.values()
        if (values := values_of(asset).astype(np.float64)).size
    ]
    if sizes and min(sizes)[0] < MAX_FRACTION and max(sizes)[0] > MIN_WHOLE_NUMBER:
        told = " and ".join(f"about {size:.3g} in {where}" for size, where in (min(sizes), max(sizes)))
        remedy = "Declare each file's scale in it, as with gdal_edit -scale, or store all in one way."
        feedback.refuse("MIXED_UNITS", f"The values of {quoted(name)} are {told}.", remedy)
