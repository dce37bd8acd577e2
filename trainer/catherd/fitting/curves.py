"""A fit's loss, as its trees were added."""

import math
from typing import Any

import numpy as np
from catboost import CatBoost

MAX_CURVE_POINTS = 500

Curve = list[tuple[int, float]]
"""Pairs of a count of trees and the loss there."""


def loss_curve(model: CatBoost, part: str, params: dict[str, Any]) -> Curve:
    """`part` is `learn` or `validation`."""
    history = model.get_evals_result()
    loss_name = params["loss_function"].partition(":")[0]
    metrics = history.get(part, {})
    losses: list[float] = next(
        (values for name, values in metrics.items() if name.partition(":")[0] == loss_name), []
    )
    # With `metric_period`, CatBoost keeps every nth loss and the last. But the metric that it watches
    # for early stopping it keeps at every iteration, which makes that series the longer one.
    sparse_length = min((len(values) for values in history.get("learn", {}).values()), default=0)
    period = params.get("metric_period", 1) if len(losses) <= sparse_length + 1 else 1
    points = [(min(index * period + 1, params["iterations"]), loss) for index, loss in enumerate(losses)]
    kept = np.unique(np.linspace(0, len(points) - 1, min(len(points), MAX_CURVE_POINTS)).round())
    return [points[int(index)] for index in kept if math.isfinite(points[int(index)][1])]


def mean_curve(curves: list[Curve]) -> Curve:
    """As far as the shortest goes."""
    if not all(curves):
        return []
    counts = [count for count, _ in min(curves, key=lambda curve: curve[-1][0])]
    losses = np.mean(
        [np.interp(counts, np.array(curve)[:, 0], np.array(curve)[:, 1]) for curve in curves], axis=0
    )
    return list(zip(counts, losses.tolist(), strict=True))
