"""What each of catherd's own drivers does first and last: read its spec, and tell why it failed."""

import atexit
import errno
import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from catherd.contract import PROGRESS_FILE_VARIABLE, VARIABLES
from catherd.feedback import Feedback, replace_file
from catherd.kinds import parse_spec
from catherd.problem import Problem
from catherd.spec import Block, Spec
from catherd.split import Split, split_in
from catherd.storage.sources import Fetcher
from catherd.storage.writing import Content, write_file

B = TypeVar("B", bound=Block)

# On its way out, Python would search all that the libraries have loaded for garbage, for a fifth of a second.
atexit.register(gc.freeze)


@dataclass(frozen=True)
class Context:
    """What a driver is given."""

    spec: Spec
    folder: Path
    """Local locations are relative to this."""
    env: Mapping[str, str]
    feedback: Feedback
    scratch: Path
    """A folder that is removed at the end."""
    started_at: float = field(default_factory=time.monotonic)

    def block(self, kind: type[B]) -> B:
        if not isinstance(self.spec.block, kind):
            message = f"The spec has no `{kind.__name__.lower()}` block."
            raise Problem("BAD_PARAMS", message, "Correct the job spec.")
        return self.spec.block

    @property
    def threads(self) -> int:
        return self.spec.resources.threads

    @cached_property
    def fetcher(self) -> Fetcher:
        return Fetcher(self.scratch, self.env.get(VARIABLES.allow_private_urls) == "1", self.feedback)

    @property
    def split(self) -> Split | None:
        return split_in(self.env)

    def write(self, name: str, content: Content, media_type: str) -> str:
        """Writes one of the job's results, and gives its location."""
        return write_file(self.env[VARIABLES.output_uri], name, content, media_type)


def run_driver(work: Callable[[Context], None], argv: list[str], env: Mapping[str, str] = os.environ) -> int:
    """Gives the exit code. An expected failure is printed as a problem; only a bug gets a traceback."""
    if len(argv) != 1 or not env.get(VARIABLES.output_uri):
        print(
            f"Give a spec file, and set {VARIABLES.output_uri} to a folder or an S3 prefix.", file=sys.stderr
        )
        return 2
    progress_file, spec_file = env.get(PROGRESS_FILE_VARIABLE), Path(argv[0])
    feedback = Feedback(Path(progress_file) if progress_file else None)
    try:
        # In the working directory, which is the one place that a job is sure to be able to write.
        with tempfile.TemporaryDirectory(prefix=".catherd-", dir=Path.cwd()) as scratch:
            spec = _load(spec_file)
            feedback.accepted = spec.accept
            work(Context(spec, spec_file.parent, env, feedback, Path(scratch)))
        return 0
    except Problem as expected:
        problem = expected
    except MemoryError:
        problem = Problem("OUT_OF_MEMORY", "The job ran out of memory.", "Raise resources.memoryMiB.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        problem = Problem("DISK_FULL", "The job's disk is full.", "Use smaller inputs, or raise diskGiB.")
    feedback.say(str(problem))
    feedback.say(problem.remedy)
    if problem_file := env.get(VARIABLES.problem_file):
        replace_file(Path(problem_file), json.dumps(problem.to_json()).encode())
    return 1


def _load(path: Path) -> Spec:
    try:
        return parse_spec(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise Problem(
            "BAD_PARAMS", f"{path} is not a valid spec: {error}", "Correct the job spec."
        ) from error
