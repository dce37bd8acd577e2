"""The arithmetic of the report's charts. The templates draw them."""

import math
from collections.abc import Iterable

# The margins that the ticks need, in pixels.
LEFT, TOP = 56, 12


class Axis:
    """Spans the values in at most about `steps` round steps, and maps them to the pixels from `start` to
    `end`.
    """

    def __init__(
        self, values: Iterable[float], start: float, end: float, min_step: float = 1e-9, steps: int = 6
    ) -> None:
        lowest, *_, highest = sorted([*values] * 2)
        rough = max((highest - lowest) / steps, min_step, abs(highest) * 1e-5)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.floor(lowest / step)
        self.ticks = [index * step for index in range(first, max(first + 1, math.ceil(highest / step)) + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def short_number(value: float) -> str:
    """Three significant digits, but never fewer than the whole part has."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:#.3g}"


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
