"""Turns data locations into files on this machine."""

import hashlib
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from catherd.console import Console
from catherd.problem import Problem
from catherd.reading.addresses import shown_url

PARALLEL_DOWNLOADS = 4
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Source:
    name: str
    """Where the file came from, in a form that is safe to show."""
    path: Path
    sha256: str
    size_bytes: int
    partitions: dict[str, str | None]
    """Column values that the file's folders give, as in `year=2022/part-0.parquet`."""


@dataclass(frozen=True)
class Part:
    """One file, not yet fetched."""

    name: str
    location: str = field(repr=False)
    """May hold a signature, so it is never shown."""
    path_in_folder: str = ""


def list_parts(locations: list[str], folder: Path) -> list[Part]:
    """The files in the order given, with the parts of a folder in the order of their names."""
    located = (location if "://" in location else str(folder / location) for location in locations)
    return [part for location in located for part in _parts_at(location)]


class Fetcher:
    """The S3 and HTTP modules are imported on first use: a run on local files needs neither."""

    def __init__(self, scratch: Path, allow_private: bool, console: Console) -> None:
        self.scratch = scratch
        self._allow_private = allow_private
        self._console = console
        self._fetched: dict[Part, Source] = {}

    def fetch(self, parts: list[Part]) -> list[Source]:
        """A file that is named twice, say as data and as labels, is fetched once."""
        new = [part for part in dict.fromkeys(parts) if part not in self._fetched]
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            self._fetched |= zip(new, pool.map(self.fetch_part, new), strict=True)
        return [self._fetched[part] for part in parts]

    def fetch_part(self, part: Part) -> Source:
        if "://" not in part.location:
            return _source(part, Path(part.location))
        self._console.say(f"Downloading {part.name}")
        path = self.scratch / f"input-{uuid.uuid4().hex}"
        if part.location.startswith("s3://"):
            from catherd import s3

            s3.download(part.location, path)
        else:
            from catherd.reading.download import download

            download(part.location, path, self._allow_private, self._console)
        return _source(part, path)


def _parts_at(location: str) -> list[Part]:
    folder = location.removesuffix("/") + "/"
    if location.startswith("s3://"):
        from catherd import s3

        if s3.is_object(location):
            return [Part(location, location)]
        names = s3.list_names(folder)
    elif "://" in location:
        return [Part(shown_url(location), location)]
    elif Path(location).is_dir():
        files = filter(Path.is_file, Path(location).rglob("*"))
        names = [file.relative_to(location).as_posix() for file in files]
    else:
        return [Part(location, location)]
    return [Part(folder + name, folder + name, name) for name in _data_names(location, names)]


def _data_names(folder: str, names: Iterable[str]) -> list[str]:
    """Leaves out what writers and people put beside the parts: _SUCCESS, .crc files, a README."""

    def is_data(name: str) -> bool:
        path = PurePosixPath(name)
        hidden = any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)
        return not hidden and path.stem.upper() not in ("README", "LICENSE")

    found = sorted(filter(is_data, names))
    if not found:
        raise Problem(
            "INPUT_UNREACHABLE", f"There is no data file at or under {folder}.", "Check the location."
        )
    return found


def _source(part: Part, path: Path) -> Source:
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        message = f"Cannot read {part.name}: {error.strerror}."
        raise Problem("INPUT_UNREACHABLE", message, "Check the path.") from error
    pairs = (folder.split("=", 1) for folder in part.path_in_folder.split("/")[:-1] if "=" in folder)
    partitions = {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}
    return Source(part.name, path, sha256, path.stat().st_size, partitions)
