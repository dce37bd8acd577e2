"""Brings files to this machine, with their side files."""

import hashlib
import os
import re
import uuid
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from catherd.feedback import Feedback
from catherd.problem import Problem
from catherd.storage.aws import PARALLEL_REQUESTS, without_version
from catherd.storage.locations import Location, is_url, side_files_of, stem_and_side_suffixes

if TYPE_CHECKING:
    from catherd.storage.remote import RemoteFile, RemoteFiles
    from catherd.storage.web import Web


class MayBeRemote(Protocol):
    """A file, or something that is read from files."""

    @property
    def is_remote(self) -> bool: ...


S = TypeVar("S", bound=MayBeRemote)
T = TypeVar("T")
R = TypeVar("R")

PARALLEL_DOWNLOADS = 4
_HASHERS = ThreadPoolExecutor(PARALLEL_DOWNLOADS)


@dataclass(frozen=True)
class Source:
    """A file that has been fetched, or opened to be read in parts."""

    name: str
    """What its user calls it."""
    location: str
    """Where it came from, in a form that is safe to show."""
    path: Path
    digest: str | Future[str]
    """Computed in the background while the file is read. Empty for one that is read in parts."""
    size_bytes: int
    partitions: dict[str, str | None]
    side_files: dict[str, Path]
    """By their suffix in lower case, such as `.dbf` or `.tif.aux.xml`."""
    remote: "RemoteFile | None" = None
    """Where it is set, `path` holds only the parts that this has fetched."""

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @property
    def sha256(self) -> str:
        return self.digest if isinstance(self.digest, str) else self.digest.result()

    @property
    def version(self) -> str:
        """Changes whenever the file or a side file does, as far as can be told without reading the file."""
        stamp = self.remote.version if self.remote else self.path.stat().st_mtime_ns
        beside = _sha256(Location(self.location), [path for _, path in sorted(self.side_files.items())])
        return f"{self.location} {self.path.stat().st_size} {stamp} {beside[:16]}"


@dataclass(frozen=True)
class Fetcher:
    """A reader is given this and some locations, and fetches what it needs.

    The S3 and HTTP modules are imported on first use: a run on local files needs neither.
    """

    scratch: Path
    allows_private_urls: bool
    feedback: Feedback

    def fetch(self, files: list[Location]) -> list[Source]:
        """A file that is named twice, say as data and as labels, is fetched once."""
        self.feedback.progress("downloading")
        distinct = dict.fromkeys(files)
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            fetched = dict(zip(distinct, pool.map(self._fetch, distinct), strict=True))
        return [fetched[file] for file in files]

    def open(self, file: Location) -> Source:
        """For a reader that needs only parts of the file. Its side files are fetched whole."""
        remote = None
        if file.is_remote:
            from catherd.storage.remote import RemoteFile

            remote = RemoteFile(file, self._new_path(), self._remote_files)
        path = remote.path if remote else Path(file.uri)
        with _reading(file), path.open("rb") as content:
            size_bytes = content.seek(0, os.SEEK_END)
        return Source(
            file.name, file.shown, path, "", size_bytes, file.partitions, self._side_files(file), remote
        )

    def completed(self, source: Source) -> Source:
        """Fetches the rest of a file that was opened, which gives it its hash."""
        if source.remote:
            self.feedback.say(f"Downloading {source.name}")
            source.remote.keep((0, source.size_bytes))
        whole = _source(Location(source.location), source.path, source.side_files)
        return replace(source, digest=whole.digest, size_bytes=whole.size_bytes)

    def map(self, work: Callable[[T], R], items: Collection[T]) -> list[R]:
        """For work that mostly waits for the network. After a failure, nothing more is begun."""
        if len(items) < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            return list(pool.map(work, items))

    def map_files(self, work: Callable[[S], R], files: Collection[S]) -> list[R]:
        """As `map`. GDAL is slow to start in each new thread, so files that are all local get none."""
        return self.map(work, files) if any(file.is_remote for file in files) else list(map(work, files))

    @cached_property
    def web(self) -> "Web":
        from catherd.storage.web import Web

        return Web(self.allows_private_urls, self.feedback)

    @cached_property
    def _remote_files(self) -> "RemoteFiles":
        from catherd.storage.ranges import Ranges
        from catherd.storage.remote import RemoteFiles

        return RemoteFiles(Ranges(self.web, self.feedback), self.scratch)

    @cached_property
    def _names_in(self) -> Callable[[Path], list[str]]:
        """Lists a local folder once for all of its files, which may be thousands."""
        return cache(_sorted_names)

    def _new_path(self) -> Path:
        return self.scratch / f"input-{uuid.uuid4().hex}"

    def _fetch(self, file: Location) -> Source:
        if file.is_remote:
            self.feedback.say(f"Downloading {file.name}")
        return _source(file, self._local(file.uri), self._side_files(file))

    def _side_files(self, file: Location) -> dict[str, Path]:
        stem, suffixes = stem_and_side_suffixes(file.shown)
        if not suffixes or not file.has_side_files:
            return {}
        if (beside := self._names_beside(stem)) is not None:
            return {suffix: self._local(name) for suffix, name in side_files_of(file.shown, beside).items()}
        found, extension = {}, re.escape(file.shown.removeprefix(stem))
        for suffix in suffixes:
            with _unless_absent():
                path = self._local(
                    re.sub(rf"{extension}(?=$|[?#])", suffix, without_version(file.uri), count=1)
                )
                if not _is_web_page(path):
                    found[suffix] = path
        return found

    def _names_beside(self, stem: str) -> list[str] | None:
        """None where they cannot be listed, so that each must be asked for."""
        if "://" not in stem:
            folder, start = Path(stem).parent, f"{Path(stem).name}."
            names = self._names_in(folder)
            beside = names[bisect_left(names, start) : bisect_left(names, f"{start[:-1]}/")]
            return [str(folder / name) for name in beside]
        if not is_url(stem):
            from catherd.storage import s3

            with _unless_absent():
                return [f"{stem}.{rest}" for rest in s3.list_names(f"{stem}.")]
        return None

    def _local(self, uri: str) -> Path:
        if "://" not in uri:
            return Path(uri)
        path = self._new_path()
        if is_url(uri):
            from catherd.storage.download import download

            download(uri, path, self.web, self.feedback)
        else:
            from catherd.storage import s3

            s3.download_input(uri, path)
        return path


def _sorted_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*"))


@contextmanager
def _unless_absent() -> Iterator[None]:
    """A fault that may pass is raised, since going on without a side file would change the result."""
    try:
        yield
    except Problem as problem:
        if problem.transient:
            raise


def _is_web_page(path: Path) -> bool:
    """Some servers answer 200 with a page where they have no file."""
    with path.open("rb") as file:
        return file.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html"))


def _source(file: Location, path: Path, side_files: dict[str, Path]) -> Source:
    paths = [path, *(side_files[suffix] for suffix in sorted(side_files))]
    with _reading(file):
        for one in paths:
            one.open("rb").close()
        size_bytes = sum(one.stat().st_size for one in paths)
    digest = _HASHERS.submit(_sha256, file, paths)
    return Source(file.name, file.shown, path, digest, size_bytes, file.partitions, side_files)


def _sha256(file: Location, paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with _reading(file), path.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()


@contextmanager
def _reading(file: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot read {file.name}: {error.strerror}."
        raise Problem("INPUT_UNREACHABLE", message, "Check the path.") from error
