"""Batch's order to stop: SIGTERM, with SIGKILL 30 s behind it."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOPPED_EXIT_CODE = 128 + signal.SIGTERM
LAST_RESORT_SECONDS = 28


class Stopped(BaseException):
    """Not an Exception, so that no library's retry loop swallows it."""


class StopSignal:
    def __init__(self) -> None:
        self.received = False
        self._interrupting = False
        signal.signal(signal.SIGALRM, lambda *_: os._exit(STOPPED_EXIT_CODE))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Inside, the signal raises Stopped, once. Outside it is only noted, so that cleaning up finishes."""
        self._interrupting = True
        try:
            if self.received:
                raise Stopped
            yield
        finally:
            self._interrupting = False

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        if self.received:
            return
        self.received = True
        # Each later step has its own bound, but a write to a blocked log has none.
        signal.alarm(LAST_RESORT_SECONDS)
        if self._interrupting:
            raise Stopped
