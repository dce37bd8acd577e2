import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from catherd.client import loading
from catherd.client.contract import CONTRACT, Document
from catherd.client.errors import CatherdError
from catherd.client.handle import Handle, WorkFailed
from catherd.client.inputs.translating import plain
from catherd.client.outputs import Outputs
from catherd.client.showing import cards, wording
from catherd.client.showing.progress import ProgressBar
from catherd.client.waiting import interval_seconds, patiently

MAX_PREVIEW_BYTES = 4 * 2**20


class Job(Handle):
    """A job on a plane. Where another job takes a file, it stands for its artifact."""

    _route = "jobs"
    _has_warned = False

    @property
    def metrics(self) -> dict[str, float]:
        """Its scores, once it has any. `load("metrics.json")` has all the details."""
        return dict(self.info.get("metrics", {}))

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each one's `code` and `message`."""
        return list(self.info["warnings"])

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Returns once it has succeeded, or raises `JobFailed`. Interrupts and timeouts leave it running.

        With `progress` it shows how far the job is, and then its warnings.
        """
        self._follow(timeout, progress)
        if self._document["status"] != "succeeded":
            raise JobFailed(self)
        if progress and not self._has_warned:
            self._has_warned = True
            for one in self.warnings:
                ProgressBar().say(f"{wording.title_of(self.info)}: warning {one['code']}: {one['message']}")
        return self

    def cancel(self) -> Self:
        """A job that has ended stays as it is."""
        self._document = self._api.post(f"{self._path}/cancel")
        return self

    def rerun(self, *, max_usd: float | None = None, idempotency_key: str | None = None) -> "Job":
        """Submits its spec again, as a new job."""
        body = None if max_usd is None else {"maxUsd": plain(max_usd, "max_usd")}
        return Job(self._api, self._api.start(f"{self._path}/rerun", body, idempotency_key))

    def logs(self, *, node: int | None = None, errors: bool = False) -> str:
        """The log so far, of all attempts and nodes. With `errors`, only those and their stack traces."""
        return "\n".join(self._lines(False, node, errors))

    def follow_logs(self, *, node: int | None = None, errors: bool = False) -> Iterator[str]:
        """Each line as it comes, until the last driver has stopped."""
        return self._lines(True, node, errors)

    def _lines(self, follows: bool, node: int | None, errors: bool) -> Iterator[str]:
        cursor, last_line_at = None, time.monotonic()
        while True:
            read = partial(
                self._api.get, f"{self._path}/logs", cursor=cursor, node=node, errors=errors or None
            )
            page: Document = patiently(self._api, read) if follows else read()
            yield from (line["text"] for line in page["lines"])
            if page["state"] == "ended" or (page["state"] == "caughtUp" and not follows):
                return
            cursor = page["cursor"]
            if page["lines"]:
                last_line_at = time.monotonic()
            if page["state"] != "more":
                # CloudWatch Logs counts its quota by the second.
                time.sleep(max(1, 2 * interval_seconds(time.monotonic() - last_line_at)))

    def files(self, *, attempt: int | None = None) -> dict[str, int]:
        """The names of its outputs with their sizes in bytes, whatever its status."""
        return {name: one["sizeBytes"] for name, one in Outputs(self._api, self.id, attempt).files.items()}

    def output(self, name: str) -> str:
        """The location of one of its files or folders, for another job to read."""
        return f"job:{self.id}/{name}"

    def url(self, name: str | None = None) -> str:
        """A link to its artifact or another output, for other programs. It lasts up to an hour."""
        name = name or self._artifact()[1]
        return str(Outputs(self._api, self.id).file(name)["url"])

    def download(self, folder: str | os.PathLike[str] | None = None, *, attempt: int | None = None) -> Path:
        """Waits for its end, and saves its outputs, a failed job's too. Gives the folder."""
        self._follow(None, True)
        place = Path("catherd-out", self.id) if folder is None else Path(folder).expanduser()
        _, skipped = Outputs(self._api, self.id, attempt).save_all(place)
        if skipped:
            warnings.warn(
                f"These names cannot be files in {place}, and are left out: {skipped}", stacklevel=2
            )
        return place

    def load(self, name: str | None = None) -> Any:
        """Waits, and gives its artifact or another output as a model, a (Geo)DataFrame or an open raster."""
        self._follow(None, True)
        noun, name = (None, name) if name else self._artifact()
        return loading.load(Outputs(self._api, self.id), name, as_model=noun == "model")

    def _artifact(self) -> tuple[str, str]:
        """What the API calls it, and its name among the outputs."""
        job = self.wait()._document
        for noun in CONTRACT["artifactNouns"]:
            for attempt in job["attempts"]:
                if noun in job and job[noun]["uri"].startswith(attempt["outputUri"]):
                    return noun, job[noun]["uri"].removeprefix(attempt["outputUri"]).lstrip("/")
        raise CatherdError("NOT_FOUND", f"The job {self.id} makes no artifact. Name one of its files().")

    def _progress(self) -> wording.Progress:
        return wording.progress_of_job(self._document)

    def _failure(self) -> dict[str, str]:
        return self.error or {"code": "CANCELED", "message": "It was canceled.", "remedy": "Rerun it."}

    def _repr_html_(self) -> str:
        job, preview = self._latest(), None
        if job["status"] == "succeeded":
            with suppress(CatherdError), tempfile.TemporaryDirectory() as folder:
                outputs, name = Outputs(self._api, self.id), CONTRACT["preview"]
                if outputs.file(name)["sizeBytes"] <= MAX_PREVIEW_BYTES:
                    preview = outputs.save(name, Path(folder, name)).read_bytes()
        return cards.of_job(job, preview)


class JobFailed(WorkFailed[Job]):
    """A job has failed, or was canceled."""

    @property
    def job(self) -> Job:
        return self._work
