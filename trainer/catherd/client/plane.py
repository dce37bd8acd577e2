import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from catherd.client import arguments
from catherd.client.api import Api
from catherd.client.contract import CONTRACT, JOB, Document
from catherd.client.errors import CatherdError
from catherd.client.group import Group
from catherd.client.handle import Handle
from catherd.client.inputs.requests import request_for
from catherd.client.inputs.spec_files import read_spec
from catherd.client.inputs.translating import field_named, plain
from catherd.client.job import Job
from catherd.client.showing import frames

if TYPE_CHECKING:
    from pandas import DataFrame

Spec = Mapping[str, Any]
Since = str | date | timedelta


class Plane:
    """A control plane, from `catherd.connect()` or `catherd.local()`.

    A method that starts a job takes the fields of its spec in snake case, and returns at once. Where a field
    names a file, it also takes a job, a table, a geometry, a model or an open raster.
    """

    def __init__(self, api: Api) -> None:
        self._api = api

    @property
    def url(self) -> str:
        """Of its API. A local plane's holds the secret, with which anyone can run commands as you."""
        return self._api.url

    def sample(self, **fields: Unpack[arguments.Sample]) -> Job:
        """Samples imagery at labelled points or polygons."""
        return self._start("sample", fields)

    def train(self, **fields: Unpack[arguments.Train]) -> Job:
        """Trains a CatBoost model."""
        return self._start("train", fields)

    def predict(self, **fields: Unpack[arguments.Predict]) -> Job:
        """Makes a map, or predicts a table's rows."""
        return self._start("predict", fields)

    def assess(self, **fields: Unpack[arguments.Assess]) -> Job:
        """Estimates a map's accuracy and its classes' areas, or draws the points to do that with."""
        return self._start("assess", fields)

    def command(self, **fields: Unpack[arguments.Command]) -> Job:
        """Runs a program of your own."""
        return self._start("command", fields)

    def _start(self, kind: str, fields: Mapping[str, Any]) -> Job:
        common = {key: value for key, value in fields.items() if field_named(JOB, key) or key == _KEY}
        block = {key: value for key, value in fields.items() if key not in common}
        return cast(Job, self.submit({kind: block}, **common))

    def submit(
        self,
        spec: Spec | Sequence[Spec] | str | os.PathLike[str],
        *,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Job | Group:
        """Starts any job or group: a dict, a list of jobs, or a file in YAML, JSON or JSON Lines.

        `fields`, such as `name` or a group's `max_usd`, replace those at the top of the spec.
        """
        path = Path(spec).expanduser().absolute() if isinstance(spec, str | os.PathLike) else None
        document = read_spec(path) if path else spec
        route, body = request_for(self._api, document, fields, path.parent if path else Path.cwd())
        started = self._api.start(route, body, idempotency_key)
        return Job(self._api, started) if route == "jobs" else Group(self._api, started)

    def job(self, name_or_id: str | Job) -> Job:
        """Of several jobs of one name, the newest."""
        return Job(self._api, self._api.get(f"jobs/{self._id_of(name_or_id, 'job')}"))

    def group(self, name_or_id: str | Group) -> Group:
        return Group(self._api, self._api.summed(f"groups/{self._id_of(name_or_id, 'group')}"))

    def _id_of(self, given: str | Handle, wanted: str) -> str:
        name_or_id = given.id if isinstance(given, Handle) else given
        if not isinstance(name_or_id, str):
            message = f"Give a {wanted}, or its name or id as text, and not a {type(given).__name__}."
            raise CatherdError("BAD_OPTIONS", message)
        kind = next((kind for kind, form in CONTRACT["ids"].items() if re.fullmatch(form, name_or_id)), None)
        named = {"kind": kind, "id": name_or_id}
        if not kind:
            named = self._api.get("names", name=name_or_id, wanted=wanted)
        if named["kind"] != wanted:
            message = f"{name_or_id!r} is a {named['kind']}. Use plane.{named['kind']}()."
            raise CatherdError("NOT_FOUND", message)
        return str(named["id"])

    def jobs(
        self,
        *,
        name: str | None = None,
        search: str | None = None,
        status: str | None = None,
        code: str | None = None,
        tags: Mapping[str, str] | None = None,
        since: Since | None = None,
        standalone: bool = False,
        limit: int | None = 1000,
    ) -> "DataFrame":
        """A row for each job, newest first, with its scores and parameters. `limit=None` gives all.

        `name` is a whole name. `search` is a part of one in any case, or an id, among standalone jobs.
        """
        query = _query(name, search, tags, since) | {
            "status": status,
            "code": code,
            "standalone": standalone or None,
        }
        return frames.of_jobs(islice(self._api.listed("jobs", "jobs", **query), limit))

    def groups(
        self,
        *,
        name: str | None = None,
        search: str | None = None,
        tags: Mapping[str, str] | None = None,
        since: Since | None = None,
        limit: int | None = 1000,
    ) -> "DataFrame":
        """A row for each group, newest first."""
        return frames.of_groups(
            islice(self._api.listed("groups", "groups", **_query(name, search, tags, since)), limit)
        )

    def compare(self, *jobs: Job | str | Iterable[Job | str]) -> "DataFrame":
        """Waits for these jobs, and gives a column for each, with scores and the fields that differ.

        They may come one by one, in a list, or as rows of `jobs()`. A group stands for its succeeded jobs.
        """
        given = [job for some in jobs for job in _jobs_in(some)]
        if not given:
            raise CatherdError("BAD_OPTIONS", "Give the jobs to compare.")
        handles = [job if isinstance(job, Job) else self.job(job) for job in given]
        return frames.side_by_side([_as_delivered(job.wait()) for job in handles])

    def close(self) -> None:
        """Stops the plane that `catherd.local()` has started. Any other plane and its jobs go on."""
        if self._api.keeper:
            self._api.keeper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Plane at {self._api.origin}>"


_KEY = "idempotency_key"


def _as_delivered(job: Job) -> Document:
    """With the parameters that its search chose in the place of those that it started from."""
    train = job.info["spec"].get("train", {})
    if "search" not in train:
        return job.info
    return job.info | {"spec": {"train": train | {"params": job.load("metrics.json")["search"]["params"]}}}


def _jobs_in(given: Any) -> Iterable[Any]:
    if isinstance(given, Group):
        # Until it has ended, a loop over it may miss jobs that are yet to be launched.
        return [job for job in given.wait(check=False) if job.status == "succeeded"]
    if hasattr(given, "columns"):
        return list(given["id"])
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _query(
    name: str | None, search: str | None, tags: Mapping[str, str] | None, since: Since | None
) -> Document:
    if isinstance(since, timedelta):
        since = datetime.now(UTC) - since
    if isinstance(since, datetime):
        # Without a zone it is local time, which pandas' Timestamp would refuse to assume.
        since = datetime.fromisoformat(since.isoformat()).astimezone(UTC).isoformat()
    pairs = [f"{key}={value}" for key, value in (tags or {}).items()]
    return {"name": name, "search": search, "since": plain(since, "since"), "tag": pairs}
