"""Turns data locations into files on this machine."""

import hashlib
import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from catherd.problem import Problem
from catherd.training.addresses import shown_url
from catherd.training.console import Console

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
class _Part:
    name: str
    fetch: Callable[[], Path]
    path_in_folder: str = ""


class Fetcher:
    """The S3 and HTTP modules are imported on first use: a run on local files needs neither."""

    def __init__(self, scratch: Path, allow_private: bool, console: Console) -> None:
        self._scratch = scratch
        self._allow_private = allow_private
        self._console = console
        self._numbers = itertools.count()
        self._fetched: dict[tuple[str, ...], list[Source]] = {}

    def fetch(self, locations: list[str]) -> list[Source]:
        """The files in the order given, with the parts of a folder in the order of their names."""
        key = tuple(locations)
        if key not in self._fetched:
            parts = [part for location in locations for part in self._parts(location)]
            with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
                self._fetched[key] = list(pool.map(_source, parts))
        return self._fetched[key]

    def _parts(self, location: str) -> list[_Part]:
        if location.startswith("s3://"):
            return self._s3_parts(location)
        if "://" in location:
            return [_Part(shown_url(location), lambda: self._download_url(location))]
        path = Path(location)
        if not path.is_dir():
            return [_Part(location, lambda: path)]
        names = (file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
        return [_Part(str(path / n), partial(path.joinpath, n), n) for n in _data_names(location, names)]

    def _s3_parts(self, uri: str) -> list[_Part]:
        from catherd.training import s3

        def fetch(object_uri: str) -> Path:
            path = self._begin_download(object_uri)
            s3.download(object_uri, path)
            return path

        if s3.is_object(uri):
            return [_Part(uri, partial(fetch, uri))]
        folder = uri.removesuffix("/") + "/"
        names = _data_names(uri, s3.list_names(folder))
        return [_Part(folder + name, partial(fetch, folder + name), name) for name in names]

    def _download_url(self, url: str) -> Path:
        from catherd.training.download import download

        path = self._begin_download(shown_url(url))
        download(url, path, self._allow_private, self._console)
        return path

    def _begin_download(self, name: str) -> Path:
        self._console.say(f"Downloading {name}")
        return self._scratch / f"input-{next(self._numbers)}"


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


def _source(part: _Part) -> Source:
    path = part.fetch()
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        message = f"Cannot read {part.name}: {error.strerror}."
        raise Problem("INPUT_UNREACHABLE", message, "Check the path.") from error
    pairs = (folder.split("=", 1) for folder in part.path_in_folder.split("/")[:-1] if "=" in folder)
    partitions = {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}
    return Source(part.name, path, sha256, path.stat().st_size, partitions)
