"""Submissions that were cut off, and may or may not have arrived.

Whoever sends one of them again means the same job, so it goes under the same idempotency key. They are
kept for the whole process, since a notebook's cell that is run again often connects again too.
"""

import json
import re
import threading
from typing import NamedTuple

from catherd.client.contract import CONTRACT, Document


class Submission(NamedTuple):
    plane: str
    path: str
    body: str

    @classmethod
    def of(cls, plane: str, path: str, body: Document | None) -> "Submission":
        return cls(plane, path, json.dumps(body, sort_keys=True))

    @property
    def takes_a_job_by_name(self) -> bool:
        named = re.findall(r'"job:([^"/]+)', self.body)
        return not all(re.fullmatch(CONTRACT["ids"]["job"], name) for name in named)


class Unconfirmed:
    def __init__(self) -> None:
        self._keys: dict[str, Submission] = {}
        self._lock = threading.Lock()

    def keep(self, submission: Submission, key: str) -> None:
        with self._lock:
            self._keys[key] = submission

    def take(self, submission: Submission) -> str | None:
        with self._lock:
            key = next((key for key, one in self._keys.items() if one == submission), "")
            return key if self._keys.pop(key, None) else None

    def confirm(self, key: str) -> None:
        """Work has started, so a name may mean that work from now on, and the same words another job."""
        with self._lock:
            self._keys = {
                other: one
                for other, one in self._keys.items()
                if other != key and not one.takes_a_job_by_name
            }


UNCONFIRMED = Unconfirmed()
