"""Finds the files that a pattern such as `scenes/*/{band}_{date}.tif` matches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path

from catherd.feedback import listing, quoted
from catherd.file_patterns import WILD, candidates_in, matches_among
from catherd.imagery.band_names import natural_order
from catherd.imagery.rasters import SUFFIXES, list_rasters
from catherd.problem import Problem
from catherd.scenes.limits import MAX_FILES, check_count
from catherd.storage.aws import without_version
from catherd.storage.locations import FILES, Location, is_data, is_url

_SIDE_SUFFIXES = tuple(side for suffix in SUFFIXES for side in FILES.side_files[suffix])


@dataclass(frozen=True)
class Match:
    location: Location
    pattern: str
    band: str | None = None
    day: date | None = None
    rest: str = ""
    """Its path without its band, which the files of one scene mostly share."""


def matches_of(
    pattern: str, folder: Path, names: Sequence[str] = (), only_these: bool = False
) -> list[Match]:
    """`names` are those that `{band}` is expected to stand for."""
    if not is_url(pattern) and (unknown := re.search(r"\{(?!band\}|date\})\w*\}", pattern)):
        message = f"The pattern {Location(pattern).name} has {unknown[0]}, which stands for nothing."
        raise Problem("BAD_PARAMS", message, "Use {band}, {date}, or * for any other text.")
    if is_url(pattern):
        return _of_url(pattern, names, only_these)
    if without_version(pattern) != pattern or not (first := WILD.search(pattern)):
        return [Match(Location(one.uri), pattern, rest=one.shown) for one in list_rasters([pattern], folder)]
    fixed = pattern[: pattern.rfind("/", 0, first.start()) + 1]
    root = fixed if "://" in fixed else f"{folder / fixed}/"
    tail = pattern.removeprefix(fixed)
    listed = _paths(root, tail)
    paths = sorted((path for path in listed if _may_be_raster(path, tail)), key=natural_order)
    found = matches_among(paths, tail, names, only_these)
    accompanied = _with_side_files(root, listed)
    if matches := [_match(one, root, pattern, one.string in accompanied) for one in found]:
        return matches
    raise _no_match(pattern, paths, names if only_these else ())


def _of_url(url: str, names: Sequence[str], only_these: bool) -> list[Match]:
    shown = Location(url).shown
    if "*" in shown or "{date}" in shown or ("{band}" in url and not only_these):
        message = f"The files of {shown} cannot be listed, since a web server has no listing."
        remedy = "Name each file, or give `bands` for {band}. Or use S3, or STAC items that name the files."
        raise Problem("BAD_PARAMS", message, remedy)
    if "{band}" not in url:
        return [Match(Location(url), url, rest=shown)]
    return [Match(Location(url.replace("{band}", name)), url, name, rest=shown) for name in names]


def _paths(root: str, tail: str) -> list[str]:
    """Of the files below `root` that may match."""
    paths = list(islice(_listed(root, tail), MAX_FILES + 1))
    check_count(len(paths), MAX_FILES, f"files in {Location(root).name}")
    return paths


def _listed(root: str, tail: str) -> Iterator[str]:
    parts = WILD.split(tail)
    if root.startswith("s3://"):
        # Imported here because it loads boto3.
        from catherd.storage import s3

        return (parts[0] + name for name in s3.list_names(root + parts[0], MAX_FILES + 1))
    return (path for path in candidates_in(root, tail) if Path(root, path).is_file())


def _with_side_files(root: str, paths: list[str]) -> set[str]:
    """Looking beside each file would take a request, or a walk through its folder, for each."""
    beside = paths
    if not root.startswith("s3://"):
        folders = {Path(root, path).parent for path in paths}
        beside = [file.relative_to(root).as_posix() for folder in folders for file in folder.iterdir()]
    side_files = [name for name in beside if name.lower().endswith(_SIDE_SUFFIXES)]
    stems = {name[: dot.start()] for name in side_files for dot in re.finditer(r"\.", name)}
    return {path for path in paths if path.rpartition(".")[0] in stems}


def _may_be_raster(path: str, tail: str) -> bool:
    is_hidden = any(name.startswith(".") for name in path.split("/"))
    names_its_ending = re.search(r"\.\w+$", tail) and is_data(path)
    return not is_hidden and bool(path.lower().endswith(SUFFIXES) or names_its_ending)


def _match(found: re.Match[str], root: str, pattern: str, has_side_files: bool) -> Match:
    location, groups = Location(root + found.string, has_side_files=has_side_files), found.groupdict()
    try:
        day = date(*map(int, found.group("year", "month", "day"))) if "year" in groups else None
    except ValueError:
        raise Problem("BAD_DATA", f"{location.name} has a date that no calendar has.", "Rename it.") from None
    band = groups.get("band")
    rest = found.string[: found.start("band")] + found.string[found.end("band") :] if band else found.string
    return Match(location, pattern, band, day, root + rest)


def _no_match(pattern: str, near: list[str], names: Sequence[str]) -> Problem:
    message = f"No file matches {Location(pattern).name}"
    if names and "{band}" in pattern:
        message += f", with {{band}} as one of {listing(map(quoted, names))}"
    message += f". Near it are {listing(map(quoted, near), 4)}." if near else "."
    remedy = "Check the pattern, with its capitals. {date} stands for 2023-04-01 or 20230401."
    return Problem("INPUT_UNREACHABLE", message, remedy)
