"""Finds the tiles of layers, which are rasters without a date."""

from collections import defaultdict
from pathlib import Path

from catherd.feedback import quoted
from catherd.imagery.band_names import words_of
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.scenes.draft import DraftAsset, open_files
from catherd.scenes.file_bands import data_bands, descriptions_of
from catherd.scenes.glances import agree
from catherd.scenes.patterns import matches_of
from catherd.storage.sources import Fetcher


def tiles_of_layers(recipe: Recipe, folder: Path, fetcher: Fetcher) -> dict[str, list[DraftAsset]]:
    """A file with several bands gives the one that has the layer's name, or else a layer for each."""
    layers = defaultdict(list)
    for name, pattern in (recipe.layers or {}).items():
        if "{date}" in pattern or "{band}" in pattern:
            message = f"The layer {quoted(name)} has {{date}} or {{band}} in its pattern."
            raise Problem("BAD_PARAMS", message, "Move it to `files`. A layer in tiles takes a *.")
        files = [match.location for match in matches_of(pattern, folder)]
        for file, raster in open_files(files, fetcher).items():
            bands = data_bands(raster)
            bands = [one for one in bands if words_of(name) in map(words_of, one.names)][:1] or bands
            for band in bands:
                own = name if len(bands) == 1 else f"{name}_{next(iter(descriptions_of(band)), band.number)}"
                layers[own].append(DraftAsset(file).learn_from(band))
    for name, tiles in layers.items():
        first_at: dict[object, DraftAsset] = {}
        for tile in tiles:
            if (first := first_at.setdefault(tile.placed, tile)) is not tile and not agree(first, tile):
                cause = f"{first.opened} and {tile.opened} are both the layer {quoted(name)} at one place."
                fetcher.feedback.refuse("DUPLICATE_SCENES", cause, "Make the pattern match only one of them.")
    return dict(layers)
