"""Repeated writes to S3, off the main thread. A failed one never harms the job."""

import threading
import time
from collections.abc import Callable

from catherd.runner.console import Console


def beat_interval_seconds(elapsed_seconds: float, stall_seconds: float) -> float:
    """Often while someone is likely to be watching, and always thrice within the stall limit."""
    return min(max(elapsed_seconds / 4, 1), 30, max(stall_seconds / 3, 0.5))


class Periodic:
    """Calls `step` at once, and again after each `interval_seconds(elapsed_seconds)`."""

    def __init__(
        self,
        name: str,
        step: Callable[[], None],
        interval_seconds: Callable[[float], float],
        console: Console,
    ) -> None:
        self._step = step
        self._interval_seconds = interval_seconds
        self._console = console
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def stop(self, wait_seconds: float = 0) -> None:
        self._stopped.set()
        self._thread.join(wait_seconds)

    def _run(self) -> None:
        started_at = time.monotonic()
        failing = False
        while not self._stopped.is_set():
            try:
                self._step()
                failing = False
            except Exception as error:
                if not failing:
                    self._console.say(f"The {self._thread.name} failed, and will be tried again: {error}")
                failing = True
            self._stopped.wait(self._interval_seconds(time.monotonic() - started_at))
