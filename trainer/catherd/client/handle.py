"""What a job and a group have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, Self, TypeVar

from catherd.client.api import Api
from catherd.client.contract import CONTRACT, Document
from catherd.client.errors import CatherdError, printable
from catherd.client.showing.progress import ProgressBar
from catherd.client.showing.wording import Progress, failure_text, title_of
from catherd.client.waiting import polled


class Handle(ABC):
    """Stands for work on the plane, which goes on without it. Until that has ended, each look asks anew."""

    _route: ClassVar[str]

    def __init__(self, api: Api, document: Document) -> None:
        self._api, self._document = api, document
        self.id: str = document["id"]
        self.name: str | None = document.get("name")
        self._path = f"{self._route}/{self.id}"

    @property
    def info(self) -> Document:
        """All that the API says of it, in the API's spelling."""
        if not self._has_ended():
            self._document = self._read()
        return self._document

    @property
    def status(self) -> str:
        return str(self.info["status"])

    @property
    def cost_usd(self) -> float:
        """An estimate of what it has cost so far."""
        return float(self.info.get("usage", {}).get("estimatedCostUsd", 0))

    @property
    def error(self) -> dict[str, str] | None:
        """Its `code`, `message` and `remedy`."""
        return self.info.get("error")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __deepcopy__(self, _: object) -> Self:
        """Specs that name a job get copied, and a plane's process or session cannot be."""
        return self

    def __repr__(self) -> str:
        """As last seen: a debugger or a list of jobs must not send requests."""
        name = f" {self.name!r}" if self.name else ""
        return printable(f"<{type(self).__name__} {self.id}{name}: {self._document['status']}>")

    def _has_ended(self) -> bool:
        return self._document["status"] in CONTRACT["endedStatuses"][self._route]

    def _read(self) -> Document:
        return self._api.get(self._path)

    def _glance(self) -> Document:
        return self._api.get(self._path, attempts=1)

    def _latest(self) -> Document:
        """For a drawing, which is no place for an exception."""
        try:
            if not self._has_ended():
                self._document = self._glance()
        except CatherdError:
            pass
        return self._document

    @abstractmethod
    def _progress(self) -> Progress: ...

    @abstractmethod
    def _failure(self) -> dict[str, str]:
        """The `code`, `message` and `remedy` of work that has not succeeded."""

    def _follow(self, timeout: float | None, progress: bool) -> None:
        if self._has_ended():
            return
        title = title_of(self._document)
        goes_on = f"{title} goes on. wait() follows it again, and cancel() stops it."
        try:
            with ProgressBar(is_on=progress) as bar:
                for document in polled(self._api, self._glance, timeout):
                    self._document = document or self._document
                    if self._has_ended():
                        return
                    stage, text, share = self._progress()
                    if document is None:
                        stage = text = "no connection to the plane, trying again"
                    bar.show(stage, f"{title}: {text}", share)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(goes_on)
            raise
        raise TimeoutError(f"After {timeout} s, {goes_on}")


Work = TypeVar("Work", bound=Handle)


class WorkFailed(CatherdError, Generic[Work]):
    """What `wait()` raises for a job or a group that has not succeeded."""

    def __init__(self, work: Work) -> None:
        failure = work._failure()
        super().__init__(failure["code"], failure["message"])
        self.args = (work,)
        self._work = work
        self.remedy = failure["remedy"]

    def __str__(self) -> str:
        return failure_text(self._work.info, super().__str__(), self.remedy)
