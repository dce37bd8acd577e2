from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from catherd.client.contract import CONTRACT, Document
from catherd.client.errors import CatherdError
from catherd.client.handle import Handle, WorkFailed
from catherd.client.inputs.translating import plain
from catherd.client.job import Job
from catherd.client.showing import cards, frames, wording
from catherd.client.waiting import polled

if TYPE_CHECKING:
    from pandas import DataFrame

# A job that has been launched can take a moment to show in a list.
MAX_MISSES = 12

Direction = Literal["lowest", "highest"]


class Group(Handle):
    """Jobs that were submitted together. `group["NAME"]` is one of them, and a loop gives all."""

    _route = "groups"

    @property
    def counts(self) -> dict[str, int]:
        """Its jobs by status."""
        return dict(self.info["counts"])

    def wait(self, timeout: float | None = None, *, progress: bool = True, check: bool = True) -> Self:
        """Returns once all jobs have ended. With `check`, raises `GroupFailed` unless all have succeeded."""
        self._follow(timeout, progress)
        group = self._document
        if check and (group["status"] != "done" or group["counts"]["succeeded"] < group["total"]):
            raise GroupFailed(self)
        return self

    def cancel(self) -> Self:
        self._api.post(f"{self._path}/cancel")
        self._document = self._read()
        return self

    def rerun(
        self,
        *,
        code: str | None = None,
        like: Job | str | None = None,
        max_usd: float | None = None,
        idempotency_key: str | None = None,
    ) -> "Group":
        """Submits the jobs that still fail as a new group.

        With `code`, only those that failed with it. With `like`, only those with that job's cause of failure.
        """
        given = {
            "only": "failed",
            "code": code,
            "like": plain(like, "like"),
            "maxUsd": plain(max_usd, "max_usd"),
        }
        body = {name: value for name, value in given.items() if value is not None}
        return Group(self._api, self._api.start(f"{self._path}/rerun", body, idempotency_key))

    def jobs(
        self, *, status: str | None = None, code: str | None = None, like: Job | str | None = None
    ) -> "DataFrame":
        """A row for each job that has been launched. `code` and `like` choose as in `rerun`."""
        query = {"group": self.id, "status": status, "code": code, "like": plain(like, "like")}
        return frames.of_jobs(self._api.listed("jobs", "jobs", **query))

    def failures(self) -> "DataFrame":
        """A row for each cause, the most frequent first, with its count and a job that shows it."""
        return frames.of_failures(self._read().get("failures", []))

    def leaderboard(
        self, metric: str | None = None, *, direction: Direction | None = None, limit: int | None = None
    ) -> "DataFrame":
        """The best jobs so far, of it and its reruns. The plane chooses what is not given."""
        return frames.of_jobs(self._leaders(metric, direction, limit))

    def best(self, metric: str | None = None, *, direction: Direction | None = None) -> Job:
        """Waits for its end, and gives the best of the jobs that have succeeded."""
        self._follow(None, True)
        if leaders := self._leaders(metric, direction, 1):
            return Job(self._api, leaders[0])
        self.wait()
        raise CatherdError("NOT_FOUND", f"No job of the group {self.id} has {metric or 'a score'}.")

    def _leaders(self, metric: str | None, direction: Direction | None, limit: int | None) -> list[Document]:
        board = self._api.summed(f"{self._path}/leaderboard", metric=metric, direction=direction, limit=limit)
        return list(board["leaders"])

    def __iter__(self) -> Iterator[Job]:
        """The jobs that have been launched, in the order in which they were given."""
        jobs = sorted(self._api.listed("jobs", "jobs", group=self.id), key=lambda job: job["id"])
        return (Job(self._api, job) for job in jobs)

    def __getitem__(self, name: str) -> Job:
        """Waits until that job has been launched."""
        find = partial(self._api.listed, "jobs", "jobs", group=self.id, name=name)
        misses = 0
        for group in filter(None, polled(self._api, partial(self._api.get, self._path, brief=True))):
            if job := next(find(), None):
                return Job(self._api, job)
            misses += group["status"] != "validating" and not group.get("unlaunched", {}).get("count")
            if misses > MAX_MISSES or group["status"] in CONTRACT["endedStatuses"]["groups"]:
                break
        raise KeyError(f"The group {self.id} has no job named {name!r}.")

    def _read(self) -> Document:
        return self._api.summed(self._path)

    def _glance(self) -> Document:
        group = self._api.get(self._path, attempts=1, brief=True)
        return self._read() if group["status"] in CONTRACT["endedStatuses"]["groups"] else group

    def _progress(self) -> wording.Progress:
        return wording.progress_of_group(self._document)

    def _failure(self) -> dict[str, str]:
        return wording.error_of_group(self.info)

    def _repr_html_(self) -> str:
        return cards.of_group(self._latest())


class GroupFailed(WorkFailed[Group]):
    """A group was rejected or canceled, or some of its jobs have not succeeded."""

    @property
    def group(self) -> Group:
        return self._work
