"""Uploads the files that `command.outputs` names, once the driver and all its children have ended."""

import mimetypes
import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from catherd import s3
from catherd.console import counted, listing, quoted
from catherd.contract import CONTRACT
from catherd.problem import Problem
from catherd.spec import Command

LIMITS = CONTRACT.command_outputs
PARALLEL_UPLOADS = 8
MAX_NAME_BYTES = 900


def _matches(name: list[str], pattern: list[str]) -> bool:
    """Part by part. `**` stands for any number of folders, and a folder for all that is in it."""
    if not pattern or not name:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(name[skipped:], pattern[1:]) for skipped in range(len(name)))
    return (name[0] == pattern[0] or fnmatchcase(name[0], pattern[0])) and _matches(name[1:], pattern[1:])


def _entries(folder: Path) -> Iterator[str]:
    """Its files and links, at any depth. No link to a folder is entered."""
    for parent, folders, files in os.walk(folder):
        for name in [*files, *(name for name in folders if Path(parent, name).is_symlink())]:
            yield Path(parent, name).relative_to(folder).as_posix()


class OutputUpload(threading.Thread):
    """A thread, so that a runner that is told to stop can report without waiting for it."""

    def __init__(self, command: Command, folder: Path, uri: str, has_succeeded: bool) -> None:
        super().__init__(daemon=True)
        self.warnings: list[dict[str, str]] = []
        self.problem: Problem | None = None
        """Set where a file that should be delivered was not."""
        self._command, self._folder, self._uri, self._has_succeeded = command, folder, uri, has_succeeded

    def run(self) -> None:
        try:
            names, artifact = self._within_limits(self._listed()), self._command.artifact
            with ThreadPoolExecutor(PARALLEL_UPLOADS) as pool:
                list(pool.map(self._upload, [name for name in names if name != artifact]))
            # Last, because its arrival ends the job.
            if artifact in names and self._has_succeeded:
                self._upload(artifact)
        except Problem as problem:
            self.problem = problem
        except OSError as error:
            self.problem = Problem(
                "DRIVER_FAILED", f"An output cannot be read: {error}", "Leave it readable."
            )

    def _listed(self) -> list[str]:
        patterns = {
            pattern: re.sub(r"(\*\*/)+", "**/", pattern).split("/") for pattern in self._command.outputs
        }
        entries = sorted(_entries(self._folder))
        found = {
            text: [name for name in entries if _matches(name.split("/"), parts)]
            for text, parts in patterns.items()
        }
        if missing := [pattern for pattern, names in found.items() if not names]:
            self._warn("OUTPUT_MISSING", f"The working directory has no {listing(map(quoted, missing))}.")
        names = dict.fromkeys(name for names in found.values() for name in names)
        if refused := {name: reason for name in names if (reason := self._objection(name))}:
            self._warn(
                "OUTPUT_SKIPPED",
                f"Left out: {listing(f'{quoted(name)} ({why})' for name, why in refused.items())}.",
            )
        return [name for name in names if name not in refused]

    def _objection(self, name: str) -> str | None:
        if not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
            return "its name cannot be one in S3"
        path = Path(os.path.realpath(self._folder / name))
        # The folder itself is not resolved again: the driver may have put a link in its place.
        if not path.is_relative_to(self._folder):
            return "a link out of the working directory"
        return None if path.is_file() else "not a regular file"

    def _within_limits(self, names: list[str]) -> list[str]:
        """As many as fit: the artifact and the metrics, and then the others in the order of the spec's
        list.
        """
        artifact, room_bytes = self._command.artifact, LIMITS.max_bytes
        kept: list[str] = []
        for name in sorted(names, key=lambda name: name not in (artifact, CONTRACT.output_files.metrics)):
            if (size_bytes := (self._folder / name).stat().st_size) <= room_bytes and len(
                kept
            ) < LIMITS.max_files:
                kept.append(name)
                room_bytes -= size_bytes
        if left := sorted(set(names) - set(kept)):
            message = (
                f"command.outputs may come to {counted(LIMITS.max_files, 'file')} and "
                f"{LIMITS.max_bytes / 2**30:g} GiB. Not uploaded: {listing(map(quoted, left), 5)}."
            )
            remedy = "Pack the files, or have the command write to CATHERD_OUTPUT_URI."
            # A model that took hours is not given up for the files beside it.
            if artifact in kept:
                self._warn("OUTPUT_LIMIT", f"{message} {remedy}")
            else:
                self.problem = Problem("DRIVER_FAILED", message, remedy)
        return kept

    def _upload(self, name: str) -> None:
        s3.upload(
            self._uri + name, self._folder / name, mimetypes.guess_type(name)[0] or "application/octet-stream"
        )

    def _warn(self, code: str, message: str) -> None:
        self.warnings.append({"code": code, "message": message})
