"""Decides which band holds each of the model's features."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import PurePosixPath

from catherd.console import Console, counted, listing, quoted
from catherd.predicting.rasters import Band, Raster
from catherd.problem import Problem


def pair_bands(rasters: list[Raster], features: list[str], console: Console) -> tuple[list[Band], str]:
    """A band for each feature, and how they were matched."""
    every = [band for raster in rasters for band in raster.bands]
    if named := _by_description(every, features):
        return named, "description"
    # GDAL calls the fourth of four bytes alpha unless it is told otherwise, though it is often infrared.
    bands = every if len(every) == len(features) else [band for band in every if not band.is_alpha]
    if len(bands) != len(features):
        counts = listing(f"{raster.source.name} ({len(raster.bands)})" for raster in rasters)
        message = (
            f"The model has {counted(len(features), 'feature')}, {listing(map(quoted, features))}, "
            f"but the rasters have {counted(len(bands), 'band')}: {counts}."
        )
        raise Problem(
            "BAD_DATA",
            message,
            "Give a band for each feature, in the model's order or described by its name.",
        )
    places = {name.casefold(): place for place, name in enumerate(features)}
    for place, band in enumerate(bands):
        if places.get((band.description or "").casefold(), place) != place:
            message = f"{band} stands where the model expects {quoted(features[place])}."
            remedy = (
                "Put the bands in this order, or describe each by one of these names: "
                f"{listing(features, 40)}."
            )
            raise Problem("BAD_DATA", message, remedy)
    _warn_of_order(bands, features, console)
    return bands, "position"


def _by_description(bands: list[Band], features: list[str]) -> list[Band] | None:
    for spelling in (str, str.casefold):
        described = defaultdict(list)
        for band in bands:
            described[spelling(band.description or "")].append(band)
        matches = [described[spelling(name)] for name in features]
        if all(len(match) == 1 for match in matches) and len({id(match) for match in matches}) == len(
            features
        ):
            return [match[0] for match in matches]
    return None


def _warn_of_order(bands: list[Band], features: list[str], console: Console) -> None:
    """By what the bands are called: their descriptions, and the names of their files."""
    stems = [PurePosixPath(band.raster.source.name).stem for band in bands]
    for titles in ([band.description or "" for band in bands], stems):
        if doubt := _misplaced(titles, bands, features) or _sorted_as_text(titles):
            console.warn(
                "BAND_ORDER",
                f"Bands are matched by position, and {doubt}. If that is wrong, list the files one by one in "
                "the model's order, or describe each band by its feature's name.",
            )
            return


def _words(name: str) -> str:
    """Alike for `B04` and `b_4`. Each word stands between spaces, so that `in` finds whole words."""
    words = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "


def _misplaced(titles: list[str], bands: list[Band], features: list[str]) -> str | None:
    words = list(map(_words, titles))
    for place, name in enumerate(features):
        wanted = _words(name)
        holders = [index for index, own in enumerate(words) if wanted in own and not name.isdigit()]
        if len(holders) == 1 and holders != [place]:
            return f"{quoted(name)} gets {bands[place]}, though {quoted(titles[holders[0]])} has its name"
    return None


def _sorted_as_text(titles: list[str]) -> str | None:
    """The order of names puts b10 before b2."""
    for before, after in pairwise(titles):
        is_alike = re.sub(r"\d+", "", before) == re.sub(r"\d+", "", after)
        if is_alike and before < after and _numbers_in(before) > _numbers_in(after):
            return f"{quoted(before)} comes before {quoted(after)}"
    return None


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", name)]
