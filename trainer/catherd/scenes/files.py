"""Puts the files that patterns match together into scenes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely

from catherd.feedback import listing, quoted
from catherd.imagery.band_names import SENSORS, is_date, natural_order, words_of
from catherd.imagery.rasters import Band
from catherd.problem import Problem
from catherd.recipe import Mask, Recipe
from catherd.scenes.draft import Draft, DraftAsset, Series, complete_scenes, mask_for, names_in, open_files
from catherd.scenes.file_bands import named_bands
from catherd.scenes.glances import agree
from catherd.scenes.known import product_of
from catherd.scenes.limits import MAX_FILES, check_count
from catherd.scenes.patterns import Match, matches_of
from catherd.scenes.places import Placement, elsewhere, footprint_of, reaches
from catherd.storage.locations import Location
from catherd.storage.sources import Fetcher

# Two bands are of one tile if the larger covers this much of the smaller. Edges often differ a little.
MIN_SHARED_AREA = 0.9
# The names of Sentinel-2's and Landsat's products. Of two for one tile and day, the newer sorts later.
_PRODUCT = re.compile(r"S2[A-D]_(MSIL\w\w_\d{8}T|\w{5,6}_\d{8})\w+|L[COTE]0\d_L\w{3}_\d{6}_\d{8}_\d{8}")
_LANDSAT_4_TO_7, _LANDSAT_8_AND_9 = re.compile(r"L[TE]0[457]_L[12]"), re.compile(r"L[CO]0[89]_L[12]")
_BASELINE = re.compile(r"_N(0\d)(\d\d)_")


@dataclass(frozen=True, eq=False)
class _File:
    """One band of one."""

    match: Match
    name: str
    asset: DraftAsset
    footprint: Any


def scenes_in_files(recipe: Recipe, area: Any, folder: Path, fetcher: Fetcher) -> Series:
    product = product_of(recipe.collection)
    mask = mask_for(recipe.mask, product)
    try:
        bands, named = _bands_in(recipe, folder, fetcher, only_named=bool(recipe.bands))
    except Problem as problem:
        if problem.transient or not (recipe.bands and any("{band}" in one for one in recipe.files or ())):
            raise
        # Where {band} stands for a file with several bands, those have names of their own.
        try:
            bands, named = _bands_in(recipe, folder, fetcher, only_named=False)
        except Problem as other:
            raise (other if other.transient else problem) from None
    names = names_in(bands, mask)

    by_day: dict[date | None, list[_File]] = defaultdict(list)
    for match, name, band in named:
        if name in names:
            asset = DraftAsset(match.location).learn_from(band)
            by_day[match.day].append(_File(match, name, asset, footprint_of(asset.placed)))
    if None in by_day and len(by_day) > 1:
        message = f"{by_day[None][0].match.location.name} has no date, though other files have."
        raise Problem("BAD_PARAMS", message, "Put {date} into its pattern, or move it to `layers`.")
    scenes = []
    for day in sorted(by_day, key=str):
        reached = [one for one in _scenes_of(by_day[day]) if _reaches(one, area, recipe)]
        if not day:
            _check_undated(reached, fetcher)
        scenes += _ranked(reached, fetcher)
    if not scenes:
        raise elsewhere(
            "No scene reaches", area, [file.footprint for files in by_day.values() for file in files]
        )
    scenes = complete_scenes(scenes, names, fetcher.feedback)
    _check_sensors(scenes, bands, fetcher)
    return Series(bands, mask, scenes, product)


def _bands_in(
    recipe: Recipe, folder: Path, fetcher: Fetcher, only_named: bool
) -> tuple[list[str], list[tuple[Match, str, Band]]]:
    """Those that become features, and all that the files have. `only_named` holds {band} to the recipe's."""
    product = product_of(recipe.collection)
    mask = mask_for(recipe.mask, product)
    expected = names_in(recipe.bands or [], mask)
    if mask and not recipe.mask:
        expected.append(mask.band.upper())
    matches = _matches(recipe, expected, folder, only_named)
    rasters = open_files([match.location for match in matches], fetcher)
    named = named_bands(matches, rasters, recipe.bands, mask, product)
    found = list(dict.fromkeys(name for _, name, _ in named))
    if any(match.band for match in matches):
        found.sort(key=natural_order)
    bands = recipe.bands or [name for name in found if not (mask and name == mask.band)]
    if (absent := [name for name in names_in(bands, mask) if name not in found]) or not bands:
        raise _no_such_bands(absent, found, mask)
    return bands, named


def _matches(recipe: Recipe, names: list[str], folder: Path, only_named: bool) -> list[Match]:
    """A file that several patterns match counts once."""
    by_file: dict[str, Match] = {}
    for pattern in recipe.files or []:
        for match in matches_of(pattern, folder, names, only_these=only_named):
            by_file.setdefault(match.location.uri, match)
    check_count(len(by_file), MAX_FILES, "files")
    first, last = map(date.fromisoformat, recipe.dates) if recipe.dates else (date.min, date.max)
    if matches := [one for one in by_file.values() if not one.day or first <= one.day <= last]:
        return matches
    days = sorted(str(one.day) for one in by_file.values())
    message = (
        f"No file is from {first} to {last}: the {len(days):,} that match are from {days[0]} to {days[-1]}."
    )
    raise Problem("BAD_DATA", message, "Correct `dates`, or the patterns.")


def _scenes_of(files: list[_File]) -> list[Draft]:
    """Of one day. Each file that is in no scene yet begins one, and takes the other bands of its place."""
    tree, used, scenes = shapely.STRtree([file.footprint for file in files]), set(), []
    for order, first in sorted(enumerate(files), key=lambda pair: pair[1].asset.placed.pixel_size):
        if first in used:
            continue
        here = [files[index] for index in sorted(tree.query(first.footprint))]
        here = [file for file in here if _shared_area(first, file) >= MIN_SHARED_AREA]
        # A product may hold a band a second time, with larger pixels.
        if any(one.name == first.name and _is_finer_copy(one, first) for one in here):
            continue
        chosen = {first.name: first}
        for file in sorted(here, key=lambda file: _unlikeness(first, file)):
            if file.name not in chosen and not _is_of_next_tile(file, first, here):
                chosen[file.name] = file
        used |= set(chosen.values())
        assets = {name: file.asset for name, file in chosen.items()}
        footprint = min((file.footprint for file in chosen.values()), key=shapely.area)
        scene = Draft(first.match.location.name, first.match.day, footprint, assets)
        if baseline := _BASELINE.search(first.match.location.shown):
            scene.baseline = float(f"{baseline[1]}.{baseline[2]}")
        scenes.append((order, scene))
    return [scene for _, scene in sorted(scenes, key=lambda pair: pair[0])]


def _shared_area(one: _File, other: _File) -> float:
    return 1 if one.footprint is other.footprint else _shared_by(one.asset.placed, other.asset.placed)


@lru_cache(1 << 14)
def _shared_by(one: Placement, other: Placement) -> float:
    """The same tiles meet again on each day."""
    ours, theirs = footprint_of(one), footprint_of(other)
    return float((ours & theirs).area / min(ours.area, theirs.area))


def _is_finer_copy(one: _File, other: _File) -> bool:
    is_finer = one.asset.placed.pixel_size * 1.5 < other.asset.placed.pixel_size
    return is_finer and one.footprint.area >= MIN_SHARED_AREA * other.footprint.area


def _is_of_next_tile(file: _File, first: _File, here: list[_File]) -> bool:
    """Two tiles may overlap almost wholly, and one must not borrow a band that it lacks from the other."""
    rivals = [one for one in here if one.name == first.name and one is not first]
    if not rivals or file.footprint.area * MIN_SHARED_AREA > first.footprint.area:
        return False
    return min(_apart(one, file) for one in rivals) < _apart(first, file)


def _apart(one: _File, other: _File) -> float:
    """How much of the two is not shared, as a share of the first."""
    if one.footprint is other.footprint:
        return 0
    return round(float((one.footprint ^ other.footprint).area / one.footprint.area), 2)


def _unlikeness(first: _File, other: _File) -> tuple[float, ...]:
    ours, theirs = (file.match.rest.split("/") for file in (first, other))
    return _apart(first, other), ours != theirs, -len(set(ours) & set(theirs)), other.asset.placed.pixel_size


def _reaches(scene: Draft, area: Any, recipe: Recipe) -> bool:
    return any(reaches(asset.placed, area, recipe.resolution) for asset in scene.assets.values())


def _check_undated(scenes: list[Draft], fetcher: Fetcher) -> None:
    """Without {date} they make a mosaic. Scenes of several days that mostly overlap are a series."""
    days = [set(filter(is_date, words_of(scene.id))) for scene in scenes]
    footprints = [scene.footprint for scene in scenes]
    tree = shapely.STRtree(footprints)
    pairs = ((one, other) for one, own in enumerate(footprints) if days[one] for other in tree.query(own))
    for one, other in pairs:
        ours, theirs = footprints[one], footprints[other]
        if days[one] != days[other] and (ours & theirs).area > MIN_SHARED_AREA * (ours | theirs).area:
            cause = (
                f"{scenes[one].id} and {scenes[other].id} show one place on two days, and would count as one."
            )
            return fetcher.feedback.refuse("DUPLICATE_SCENES", cause, "Put {date} into the pattern.")
    return None


def _check_sensors(scenes: list[Draft], bands: list[str], fetcher: Fetcher) -> None:
    """Landsat 8 put a band before the others, so the same number means other light than on Landsat 7."""
    older, newer = SENSORS["Landsat 4 to 7"], SENSORS["Landsat 8 and 9"]
    for name, word in ((band, one) for band in bands for one in words_of(band)):
        if word in older and word in newer and older[word] != newer[word]:
            files = [scene.assets[name].location for scene in scenes]
            old, new = (
                next((file for file in files if sensors.search(file.shown)), None)
                for sensors in (_LANDSAT_4_TO_7, _LANDSAT_8_AND_9)
            )
            if old and new:
                cause = f"{quoted(name)} is {older[word]} in {old.name}, and {newer[word]} in {new.name}."
                remedy = "Make the pattern match one kind, or name the files by their light, such as `red`."
                return fetcher.feedback.refuse("MIXED_UNITS", cause, remedy)
    return None


def _ranked(scenes: list[Draft], fetcher: Fetcher) -> list[Draft]:
    """Of one day, in the order of their files. Two at one place must be versions or parts of one scene."""
    by_place = defaultdict(list)
    for scene in scenes:
        by_place[scene.footprint].append(scene)
    for first, *others in by_place.values():
        for other in others:
            pairs = ((name, asset, other.assets.get(name)) for name, asset in first.assets.items())
            for name, ours, theirs in pairs:
                if (
                    theirs
                    and ours is not theirs
                    and not (first.day and _are_versions(ours.location, theirs.location))
                ):
                    _check_agreement(name, ours, theirs, first.day, fetcher)
    return [scene for same in by_place.values() for scene in reversed(same)]


def _are_versions(one: Location, other: Location) -> bool:
    ours, theirs = _PRODUCT.search(one.shown), _PRODUCT.search(other.shown)
    # Their first letters hold the level of processing.
    return bool(ours and theirs and ours[0] != theirs[0] and ours[0][4:10] == theirs[0][4:10])


def _check_agreement(
    name: str, ours: DraftAsset, theirs: DraftAsset, day: date | None, fetcher: Fetcher
) -> None:
    if not agree(ours, theirs):
        when = f"on {day}" if day else "without a date"
        cause = f"{ours.opened} and {theirs.opened} differ, but both are {quoted(name)} at one place {when}."
        remedy = "Tell them apart with {date} or {band} in the pattern, or make it match only one of them."
        fetcher.feedback.refuse("DUPLICATE_SCENES", cause, remedy)


def _no_such_bands(absent: list[str], found: list[str], mask: Mask | None) -> Problem:
    lack = listing(map(quoted, absent)) or "besides the mask's"
    message = f"The files have no band {lack}. They have {listing(map(quoted, found), 30)}."
    remedy = (
        "Use the names that {band} matches, or the bands' descriptions. Unnamed bands are b1, b2 and so on."
    )
    if mask and absent == [mask.band]:
        remedy = "Add the mask's files, or give `mask: false` to use every pixel."
    return Problem("BAD_DATA", message, remedy)
