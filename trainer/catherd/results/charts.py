"""The arithmetic of the report's charts. The templates draw them."""

import math
from collections.abc import Iterable
from typing import Any

# The margins that the ticks need, in pixels.
LEFT, RIGHT, TOP = 56, 496, 12
# Of a label's character, in a narrow window.
CHARACTER_WIDTH = 11
MAX_DECIMALS = 6


class Axis:
    """Spans the values in at most about `steps` round steps, and maps them to the pixels from `start` to
    `end`.
    """

    def __init__(
        self, values: Iterable[float], start: float, end: float, min_step: float = 1e-9, steps: int = 6
    ) -> None:
        lowest, *_, highest = sorted([*values] * 2)
        rough = max((highest - lowest) / steps, min_step, abs(highest) * (1e-5 if highest > lowest else 1e-2))
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.floor(lowest / step)
        self.ticks = [index * step for index in range(first, max(first + 1, math.ceil(highest / step)) + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def label(self, tick: Any) -> str:
        return f"{tick:,.7g}" if abs(tick) < 1e7 else f"{tick:.3g}"

    @property
    def label_width(self) -> int:
        return CHARACTER_WIDTH * max(len(self.label(tick)) for tick in self.ticks)

    @property
    def is_crowded(self) -> bool:
        """Whether a narrow window has room for only every other label."""
        return len(self.ticks) > 1 and abs(self(self.ticks[1]) - self(self.ticks[0])) < self.label_width + 4

    def holds(self, value: Any) -> bool:
        return isinstance(value, int | float)


class LogAxis(Axis):
    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        lowest, *_, highest = sorted([math.log10(value) for value in values] * 2)
        first = math.floor(lowest)
        self.ticks = [10.0**power for power in range(first, max(first + 1, math.ceil(highest)) + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = math.log(value / self.ticks[0]) / math.log(self.ticks[-1] / self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def holds(self, value: Any) -> bool:
        return super().holds(value) and value > 0


class ChoiceAxis(Axis):
    def __init__(self, choices: list[Any], start: float, end: float) -> None:
        self.ticks, self.start, self.end = choices, start, end

    def __call__(self, value: Any) -> float:
        return round(
            self.start + (self.ticks.index(value) + 0.5) / len(self.ticks) * (self.end - self.start), 1
        )

    def label(self, tick: Any) -> str:
        return str(tick)[: max((RIGHT - LEFT) // CHARACTER_WIDTH // len(self.ticks), 3)]

    @property
    def is_crowded(self) -> bool:
        """A choice cannot be inferred from its neighbours, so each keeps its label."""
        return False

    def holds(self, value: Any) -> bool:
        return value in self.ticks


class PeriodAxis(Axis):
    """Places periods by their number, from 0, and names a few of them by their first day."""

    def __init__(self, days: list[str], start: float, end: float) -> None:
        self.ticks = list(range(0, len(days), math.ceil(len(days) / 4)))
        self.days, self.start, self.end = days, start, end

    def __call__(self, value: float) -> float:
        return round(self.start + (value + 0.5) / len(self.days) * (self.end - self.start), 1)

    def label(self, tick: Any) -> str:
        return self.days[int(tick)]


def parameter_axis(values: list[Any], kind: dict[str, Any]) -> Axis:
    if "choices" in kind:
        return ChoiceAxis(kind["choices"], LEFT, RIGHT)
    numbers = [
        value for value in values if isinstance(value, int | float) and (value > 0 or not kind["log"])
    ] or [1]
    is_whole = all(isinstance(number, int) for number in numbers)
    return (
        LogAxis(numbers, LEFT, RIGHT) if kind["log"] else Axis(numbers, LEFT, RIGHT, 1 if is_whole else 1e-9)
    )


def short_number(value: float, digits: int = 3) -> str:
    """That many significant digits, but never fewer than the whole part has."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:#.{digits}g}"


def as_exact_as(value: float, margin: float | None) -> str:
    """With the decimals that give the margin two significant digits. Its twin is in estimate-text.ts."""
    if not margin:
        return short_number(value) if value else "0"
    return f"{value:,.{min(max(1 - math.floor(math.log10(margin)), 0), MAX_DECIMALS)}f}"


def map_axes(sites: list[tuple[float, float, int]], width: float, height: float) -> tuple[Axis, Axis]:
    """Axes of longitude and latitude on which a kilometre is as long in both directions."""
    lons, lats, _ = zip(*sites, strict=True)
    squeeze = max(math.cos(math.radians((min(lats) + max(lats)) / 2)), 0.05)
    x, y = Axis(lons, 0, 1, 1e-4, steps=5), Axis(lats, 0, 1, 1e-4, steps=6)
    across, up = (x.ticks[-1] - x.ticks[0]) * squeeze, y.ticks[-1] - y.ticks[0]
    scale = min(width / across, height / up)
    x.start = LEFT + (width - across * scale) / 2
    x.end, y.start, y.end = x.start + across * scale, TOP + up * scale, TOP
    return x, y
