"""Keeps CatBoost's snapshot in S3, so that the job's next attempt resumes where this one stopped.

A snapshot only saves time, so no failure here fails the job.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import catboost

from catherd.feedback import Feedback
from catherd.fitting.params import INCIDENTAL
from catherd.problem import Problem
from catherd.tasks.task import Params

POLL_SECONDS = 0.25


def snapshot_key(identity: object, params: Params) -> str:
    """A hash of all that shapes the model.

    CatBoost's own check is not enough: it resumes in silence after the labels or the learning rate
    have changed. Threads and memory are left out, since a retry may get more of them.
    """
    shaping = {name: value for name, value in params.items() if name not in INCIDENTAL}
    text = json.dumps([catboost.__version__, identity, shaping], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def restore(uri: str, path: Path, feedback: Feedback) -> bool:
    # Imported here because it loads boto3.
    from catherd.storage import s3

    try:
        if not s3.is_object(uri):
            return False
        s3.download(uri, path)
    except Problem as problem:
        feedback.say(f"Starting without a snapshot. {problem.message}")
        return False
    feedback.say(f"Resuming from the snapshot {uri}")
    return True


@contextmanager
def uploading(path: Path, uri: str, feedback: Feedback) -> Iterator[None]:
    """Uploads each new snapshot at `path` in the background while the block runs."""
    done = threading.Event()

    def watch(uploaded: int | None) -> None:
        while not done.wait(POLL_SECONDS):
            if (current := _version(path)) != uploaded:
                _upload(path, uri, feedback)
                uploaded = current

    # Never joined: once the training has ended, an upload would only delay the model.
    threading.Thread(target=watch, args=[_version(path)], name="snapshots", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _version(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


def _upload(path: Path, uri: str, feedback: Feedback) -> None:
    from catherd.storage import s3

    try:
        # CatBoost renames a finished snapshot into place, so an open file stays whole.
        s3.upload(uri, path, "application/octet-stream")
    except Exception as error:
        feedback.say(f"A snapshot was not saved, and the training goes on: {error}")
    else:
        feedback.say("Saved a snapshot.")
