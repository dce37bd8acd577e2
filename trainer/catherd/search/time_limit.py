"""Ends a fit that takes too long. CatBoost looks for Python's signals after each tree."""

import signal
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T | None:
    """None if the time ran out. Only for the main thread."""
    is_late = False

    def interrupt(*_: object) -> None:
        nonlocal is_late
        is_late = True
        # CatBoost would turn any other exception into this one.
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        if not is_late:
            raise
        return None
    finally:
        signal.signal(signal.SIGALRM, previous)
