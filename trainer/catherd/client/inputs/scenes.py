"""The rasters that a recipe's `files` or `layers` name. In their upload, the pattern finds the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from catherd.client.contract import CONTRACT, Document
from catherd.client.errors import refusal
from catherd.client.inputs.disk import DATA_FILES, MAX_FILES, Parcel, SideFiles, path_of, walk
from catherd.client.uploading import Bundle
from catherd.file_patterns import WILD, candidates_in, matches_among

IMAGERY = CONTRACT["imagery"]
SIDE_ENDINGS = (
    *(end for ends in DATA_FILES["sideFiles"].values() for end in ends),
    *DATA_FILES["otherSideFiles"],
)


class Wanted(NamedTuple):
    """The bands and days that a recipe reads, where the spec alone tells."""

    bands: tuple[str, ...] | None
    days: tuple[date, date] | None


@dataclass(frozen=True)
class Scene:
    """Files that stay in one upload."""

    files: Bundle
    day: str = ""
    item: Document | None = None


def is_raster(name: str) -> bool:
    return re.search(IMAGERY["rasterName"], name, re.IGNORECASE) is not None


def chosen(scenes: Sequence[Scene], wanted: Wanted, margin_days: int = 0) -> tuple[list[bool], str]:
    """Which scenes go, and into what folder.

    A few scenes of other days go too, for a later map of another year. Where they are left out, the folder's
    name tells the job so: a map of other days must fail, and not be made of what happens to be there.
    """
    if wanted.days:
        (first, last), margin = wanted.days, timedelta(days=margin_days)
        goes = [not one.day or str(first - margin) <= one.day <= str(last + margin) for one in scenes]
        spare = (file for one, go in zip(scenes, goes, strict=True) if not go for file in one.files)
        if sum(file.size_bytes for file in spare) > IMAGERY["maxSpareBytes"]:
            return goes, IMAGERY["someDaysFolder"].format(first=first, last=last)
    return [True] * len(scenes), ""


def in_lots(scenes: Sequence[Scene]) -> list[list[Scene]]:
    """In their order, and with room for one more file in each lot."""
    lots: list[list[Scene]] = []
    room = 0
    for scene in scenes:
        if not lots or len(scene.files) > room:
            lots.append([])
            room = MAX_FILES - 1
        lots[-1].append(scene)
        room -= len(scene.files)
    return lots


def files_of(lot: Sequence[Scene], folder: str) -> Bundle:
    return tuple(dict.fromkeys(replace(file, name=folder + file.name) for one in lot for file in one.files))


def parcels_of_pattern(location: str, folder: Path, wanted: Wanted, field: str) -> list[Parcel]:
    wild = WILD.search(location)
    cut = location.rfind("/", 0, wild.start() if wild else len(location) - 1) + 1
    fixed, tail = location[:cut], location[cut:]
    # The names of its folders go along, since they may tell a band or a product's version.
    under = "".join(f"{name}/" for name in fixed.split("/") if not re.fullmatch(r"\.*|~|\w+:", name))
    if not wild:
        return _of_path(path_of(location, folder), under, field)
    scenes = _matching(path_of(fixed, folder), tail, wanted, field)
    goes, days_folder = chosen(scenes, wanted)
    # A pattern must match something, also where only the recipe's other patterns have scenes on its days.
    kept = [scene for scene, go in zip(scenes, goes, strict=True) if go] or scenes[:1]
    return [Parcel(files_of(lot, days_folder + under), days_folder + under + tail) for lot in in_lots(kept)]


def _of_path(path: Path, under: str, field: str) -> list[Parcel]:
    """One raster, or a folder of them."""
    name, side_files, is_folder = under + path.name, SideFiles(field), path.is_dir()
    scenes = [Scene(side_files.along(*one)) for one in walk(path, name) if not is_folder or is_raster(one[1])]
    if not scenes:
        raise refusal(field, f"{path} has no GeoTIFF or JPEG 2000 file", "INPUT_UNREACHABLE")
    return [Parcel(files_of(lot, ""), f"{name}/" if is_folder else name) for lot in in_lots(scenes)]


def _matching(root: Path, tail: str, wanted: Wanted, field: str) -> list[Scene]:
    """By day, and with their side files."""
    near = list(islice(candidates_in(str(root), tail), IMAGERY["maxPaths"] + 1))
    if len(near) > IMAGERY["maxPaths"]:
        raise refusal(field, f"{root} has more than {IMAGERY['maxPaths']:,} files. Narrow the pattern")
    names_ending = re.search(r"\.\w+$", tail)
    files = sorted(Path(one).as_posix() for one in near if not (root / one).is_dir())
    paths = [
        one for one in files if is_raster(one) or (names_ending and not one.lower().endswith(SIDE_ENDINGS))
    ]
    side_files, scenes = SideFiles(field), dict[str, Scene]()
    for match in _needed(paths, tail, wanted.bands or ()):
        path, groups = match.string, match.groupdict()
        key = path[: match.start("band")] + path[match.end("band") :] if "band" in groups else path
        day = "-".join(match.group("year", "month", "day")) if "year" in groups else ""
        scenes[key] = Scene(scenes.get(key, Scene(())).files + side_files.along(root / path, path), day)
    if not scenes:
        hint = f". Near it are {sorted(near)[:4]}" if near else ""
        raise refusal(field, f"no file matches {root / tail}{hint}", "INPUT_UNREACHABLE")
    return sorted(scenes.values(), key=lambda scene: scene.day)


def _needed(paths: list[str], tail: str, bands: Sequence[str]) -> list[re.Match[str]]:
    """A band that no file is named after may lie in one with several, or be spelt otherwise. Then all go."""
    named, masks = matches_among(paths, tail, bands, only_these=True), set(IMAGERY["knownMasks"])
    found = {match.groupdict().get("band") for match in named}
    has_each = all(found & (masks if band in masks else {band}) for band in bands)
    return named if has_each else matches_among(paths, tail, bands, only_these=False)
