"""The arithmetic of the report's charts. The templates draw them."""

import math
from collections.abc import Iterable


class Axis:
    """Spans the values in about five round steps, and maps them to the pixels from `start` to `end`."""

    def __init__(self, values: Iterable[float], start: float, end: float, min_step: float = 1e-9) -> None:
        lowest, *_, highest = sorted([*values] * 2)
        rough = max((highest - lowest) / 6, min_step, abs(highest) * 1e-5)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = math.floor(lowest / step)
        self.ticks = [index * step for index in range(first, max(first + 1, math.ceil(highest / step)) + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)
