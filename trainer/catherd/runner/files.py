"""Bring `command.files` into the working directory."""

import errno
from functools import partial
from pathlib import Path, PurePosixPath

from catherd.cache import fetch_once
from catherd.contract import CONTRACT
from catherd.problem import Problem
from catherd.runner.documents import S3_ERRORS, patiently, status_of
from catherd.storage import identity_of, object_at, s3_client, split_uri, without_version

# Files exist before their job is submitted, so a missing one is more likely a typo than a delay.
FILE_PATIENCE_SECONDS = 10.0
CHUNK_BYTES = 1 << 20


def local_name(uri: str) -> PurePosixPath:
    """An upload or a job's output keeps its name, folders included. Any other object gets its base name."""
    parts = split_uri(without_version(uri))[1].split("/")
    name = parts[2:] if f"{parts[0]}/" == CONTRACT.keys.uploads and len(parts) > 2 else parts[-1:]
    if without_version(uri) != uri:
        name = parts[CONTRACT.keys.outputs.count("/") :]
    if any(part in ("", ".", "..") for part in name):
        raise Problem(
            "BAD_PARAMS",
            f"The file {uri} has no name inside the working directory.",
            "List single objects in command.files, without `..` in their names.",
        )
    return PurePosixPath(*name)


def fetch_files(uris: list[str], folder: Path, patience_seconds: float = FILE_PATIENCE_SECONDS) -> None:
    sources: dict[PurePosixPath, str] = {}
    for uri in uris:
        name = local_name(uri)
        if sources.setdefault(name, uri) != uri:
            raise Problem(
                "BAD_PARAMS",
                f"The files {sources[name]} and {uri} would both be named {name}.",
                "Give the files in command.files different names. A job can list a copy of its model "
                "under another name in command.outputs.",
            )
    for name, uri in sources.items():
        try:
            patiently(partial(_fetch, uri, folder / name), patience_seconds)
        except S3_ERRORS as error:
            raise Problem(
                "INPUT_UNREACHABLE",
                f"Could not fetch {uri}: {error}",
                "Check that the object exists, and that its bucket is in the stack's dataBuckets.",
                transient=status_of(error) not in (400, 403, 404),
            ) from error
        except OSError as error:
            message = f"Could not save {uri} as {name}: {error.strerror}."
            if error.errno == errno.ENOSPC:
                raise Problem("DISK_FULL", message, "Raise the stack's diskGiB, or fetch less.") from error
            raise Problem("BAD_PARAMS", message, "Give the file another name.") from error


def _fetch(uri: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    fetch_once(partial(identity_of, uri), path, partial(_download, uri, path), may_link=False)
    # S3 keeps no modes, and `argv: [./run.sh]` should work.
    path.chmod(0o755)


def _download(uri: str, path: Path) -> None:
    body = s3_client().get_object(**object_at(uri))["Body"]
    try:
        with path.open("wb") as file:
            file.writelines(body.iter_chunks(CHUNK_BYTES))
    except BaseException:
        path.unlink(missing_ok=True)
        raise
