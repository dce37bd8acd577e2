"""Describes the files that a spec names, and fetches none of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from catherd.contract import CONTRACT, Document
from catherd.problem import Problem
from catherd.storage.addresses import shown_url
from catherd.storage.aws import without_version

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
FILES = CONTRACT.data_files


class Access(Document, frozen=True, omit_defaults=True):
    """What it takes to read a catalogue's file by range. It holds no secret, so it may be stored."""

    token_url: str | None = None
    """Answers {"token": QUERY}, which goes after the file's URL. It is asked again once that has expired."""
    is_public: bool = False
    """In S3: it is read unsigned, which needs no grant."""
    requester_pays: bool = False
    region: str | None = None


@dataclass(frozen=True)
class Location:
    """Where one file is: a path, an S3 URI or a URL."""

    uri: str = field(repr=False)
    """May hold a signature, so it is never shown."""
    path_in_folder: str = ""
    access: Access = field(default_factory=Access)
    has_side_files: bool = True
    """False where there are known to be none, which saves asking for each."""

    @property
    def is_remote(self) -> bool:
        return "://" in self.uri

    @property
    def shown(self) -> str:
        return shown_url(self.uri) if is_url(self.uri) else without_version(self.uri)

    @property
    def name(self) -> str:
        name = re.sub(rf"^s3://[^/]+/{CONTRACT.keys.uploads}[0-9a-z]{{20,}}/", "", self.shown)
        output = CONTRACT.keys.outputs.format(job=r"([\w-]+)", attempt=r"\d+")
        return re.sub(rf"^s3://[^/]+/{output}", r"job:\1/", name) if self.shown != self.uri else name

    @property
    def partitions(self) -> dict[str, str | None]:
        """Column values that the file's folders give, as in `year=2022/part-0.parquet`."""
        pairs = (folder.split("=", 1) for folder in self.path_in_folder.split("/")[:-1] if "=" in folder)
        return {unquote(key): None if value == HIVE_NULL else unquote(value) for key, value in pairs}


def list_files(uris: list[str], folder: Path, suffixes: tuple[str, ...] = ("",)) -> list[Location]:
    """The files in the order given. Of a folder, those with these suffixes, in the order of their names."""
    return [one for uri in uris for one in _files_at(uri if "://" in uri else str(folder / uri), suffixes)]


def is_url(uri: str) -> bool:
    return "://" in uri and not uri.startswith("s3://")


def stem_and_side_suffixes(name: str) -> tuple[str, list[str]]:
    stem, _, extension = name.rpartition(".")
    return stem, FILES.side_files.get(f".{extension.lower()}", [])


def side_files_of(name: str, beside: Iterable[str]) -> dict[str, str]:
    """Of the names beside a file, those of its side files, by suffix."""
    stem, suffixes = stem_and_side_suffixes(name)
    found = {other.removeprefix(stem).lower(): other for other in beside if other.startswith(stem)}
    return {suffix: found[suffix] for suffix in suffixes if suffix in found}


def is_data(name: str) -> bool:
    """Not what writers and people put beside the data: _SUCCESS, .crc files, side files, a README."""
    path = PurePosixPath(name)
    hidden = any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)
    is_side_file = name.lower().endswith((*chain(*FILES.side_files.values()), *FILES.other_side_files))
    return not hidden and not is_side_file and path.stem.upper() not in ("README", "LICENSE")


def _files_at(uri: str, suffixes: tuple[str, ...]) -> list[Location]:
    folder = uri.removesuffix("/") + "/"
    if uri.startswith("s3://"):
        from catherd.storage import s3

        if s3.is_object(uri):
            return [Location(uri)]
        names = s3.list_names(folder)
    elif "://" in uri:
        return [Location(uri)]
    elif Path(uri).is_dir():
        files = filter(Path.is_file, Path(uri).rglob("*"))
        names = [file.relative_to(uri).as_posix() for file in files]
    else:
        return [Location(uri)]
    return [Location(folder + name, name) for name in _data_names(uri, names, suffixes)]


def _data_names(folder: str, names: list[str], suffixes: tuple[str, ...]) -> list[str]:
    for pattern, kind in FILES.table_logs.items():
        if log := next((match[0] for name in names if (match := re.match(pattern, name))), None):
            message = (
                f"{Location(folder).name} is {kind} ({log}), whose files also hold rows that were deleted or "
                "replaced."
            )
            raise Problem("BAD_DATA", message, "Export its current rows as Parquet.")
    if found := sorted(name for name in names if is_data(name) and name.lower().endswith(suffixes)):
        return found
    kind = " or ".join(suffixes) or "data"
    raise Problem(
        "INPUT_UNREACHABLE", f"There is no {kind} file at or under {folder}.", "Check the location."
    )
