"""Notices input that is unlike what the model was trained on, as when a scale is missing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.console import Console, counted, listing, quoted
from catherd.predicting.model import ModelFacts
from catherd.predicting.scaling import Scaling
from catherd.reading.feature_checks import USUAL_NODATA

SAMPLE_VALUES = 1_000_000
MAX_SHARE_OUTSIDE = 0.25
# The usual scales of stored measurements, and their inverses. Nearest to 1 first, which wins a tie.
FACTORS = [factor for step in (10, 100, 255, 1000, 10_000, 100_000) for factor in (1 / step, step)]
# Values that all lie this near to 0, as a share of the training range, have been scaled once too often.
COLLAPSED_SHARE = 0.002


def sample_stride(rows: int, facts: ModelFacts) -> int:
    """Taking every so many rows gives a sample of bounded size. It is odd, so as not to follow a column."""
    return rows * len(facts.features) // SAMPLE_VALUES | 1


def check_ranges(
    sample: NDArray[np.float32], facts: ModelFacts, scale: float | None, console: Console
) -> None:
    """`sample` has a column for each numeric feature. `scale` is the spec's."""
    known = {name: values[~np.isnan(values)] for name, values in zip(facts.numeric, sample.T, strict=True)}
    if empty := [name for name, values in known.items() if not len(values)]:
        console.warn("EMPTY_FEATURES", f"No value was found for {listing(map(quoted, empty))}.")
    # A feature that never varied in training plays no part in the model.
    ranges = {name: (low, high) for name, (low, high) in facts.ranges.items() if low < high}
    known = {name: values for name, values in known.items() if len(values) and name in ranges}
    odd = {name: values for name, values in known.items() if _is_odd(values, *ranges[name])}
    if not odd:
        return
    name, values = next(iter(odd.items()))
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    console.warn(
        "OUT_OF_RANGE",
        f"The input is unlike the training data in {counted(len(odd), 'feature')} of "
        f"{len(facts.features)}: {listing(map(quoted, odd), 6)}. {quoted(name)} was trained on "
        f"{ranges[name][0]:.4g} to {ranges[name][1]:.4g}, and is here mostly {low:.4g} to {high:.4g}. The "
        f"predictions are likely wrong. {_advice(odd, ranges, scale)}",
    )


def check_nodata(
    sample: NDArray[np.float32], facts: ModelFacts, scalings: list[Scaling], console: Console
) -> None:
    """Even a few cells of undeclared nodata get a prediction that looks real."""
    for value in USUAL_NODATA:
        names = [
            name
            for name, values, scaling in zip(facts.numeric, sample.T, scalings, strict=True)
            if (values == (scaled := scaling.of_value(value))).any()
            and _share_outside(np.array([scaled]), *facts.ranges.get(name, (0, 0)))
        ]
        if names:
            found = (
                f"The value {value} occurs in {listing(map(quoted, names), 6)}, and is taken as a "
                "measurement."
            )
            console.warn("POSSIBLE_NODATA", f"{found} If it means missing, set predict.nodata to {value}.")


def _share_outside(values: NDArray[Any], low: float, high: float) -> float:
    return float(((values < np.float32(low)) | (values > np.float32(high))).mean())


def _is_odd(values: NDArray[Any], low: float, high: float) -> bool:
    is_collapsed = np.ptp(values) > 0 and np.abs(values).max() < COLLAPSED_SHARE * max(-low, high)
    return bool(is_collapsed and len(values) > 100) or _share_outside(values, low, high) > MAX_SHARE_OUTSIDE


def _advice(odd: dict[str, NDArray[Any]], ranges: dict[str, tuple[float, float]], scale: float | None) -> str:
    def fit(factor: float) -> tuple[int, float]:
        """How many features it mends. Of equals, the one that fills most of the range."""
        return sum(
            not _is_odd(values * np.float64(factor), *ranges[name]) for name, values in odd.items()
        ), factor

    mended, factor = max(map(fit, FACTORS))
    if 2 * mended <= len(odd):
        return "Check the units, the order of the bands, and predict.nodata."
    about = f"{1 / factor:,.0f} times too large" if factor < 1 else f"{factor:,.0f} times too small"
    wanted = np.format_float_positional(factor * (scale or 1), 6, fractional=False, trim="-")
    return f"The values look {about}: set predict.scale to {wanted}."
