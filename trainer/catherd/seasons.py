"""The season that some scenes show: the shortest part of the year that holds all of their days."""

from collections.abc import Iterable
from datetime import date, timedelta

DAYS_PER_YEAR = 365
# A satellite passes on other days each year, and seasons vary by as much themselves.
MAX_DAYS_APART = 31
_NEW_YEAR = date(2001, 1, 1)


def days_of_year(days: Iterable[date | None]) -> list[int]:
    """Each once, from 1, and as in a year without a leap day. Files without a date give none."""
    firsts = ((_NEW_YEAR.replace(month=day.month), day.day) for day in days if day)
    return sorted({(first - _NEW_YEAR).days + of_month for first, of_month in firsts})


def is_one_season(ours: list[int] | None, theirs: list[int] | None) -> bool:
    """Takes days of the year. Where either has none, nothing speaks against it."""
    return not (ours and theirs) or max(_beyond(ours, theirs), _beyond(theirs, ours)) <= MAX_DAYS_APART


def season_text(days: list[int] | None) -> str:
    """As in "5 April to 10 May"."""
    first, length = _season(days or [])
    ends = (_NEW_YEAR + timedelta((day - 1) % DAYS_PER_YEAR) for day in (first, first + length))
    return " to ".join(dict.fromkeys(f"{end.day} {end:%B}" for end in ends))


def _season(days: list[int]) -> tuple[int, int]:
    """Its first day, and how many follow. It may run over the new year."""
    known = sorted({day % DAYS_PER_YEAR for day in days})
    before = [known[-1] - DAYS_PER_YEAR, *known[:-1]]
    gap, first = max((day - previous, day) for previous, day in zip(before, known, strict=True))
    return first, DAYS_PER_YEAR - gap


def _beyond(days: list[int], others: list[int]) -> int:
    """How far the furthest of some days lies outside the season of the others."""
    first, length = _season(others)
    since_first = ((day - first) % DAYS_PER_YEAR for day in days)
    return max(min(passed - length, DAYS_PER_YEAR - passed) for passed in since_first)
