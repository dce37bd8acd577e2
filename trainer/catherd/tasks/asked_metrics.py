"""The metrics that `eval_metric` and `custom_metric` ask for, as CatBoost computes them."""

import math
from collections.abc import Sequence
from typing import Any

from catboost import CatBoostError
from catboost.utils import eval_metric
from numpy.typing import NDArray

from catherd.tasks.task import Params


def asked_names(params: Params) -> list[str]:
    custom = params.get("custom_metric", [])
    names = [params.get("eval_metric"), *(custom if isinstance(custom, list) else [custom])]
    return [name for name in dict.fromkeys(names) if name]


def asked_metrics(
    raw: NDArray[Any], targets: NDArray[Any], params: Params, parts: Sequence[object] = ()
) -> dict[str, float]:
    """`raw` is the model's raw output. `parts` names the values of a metric that has one for each class."""
    metrics: dict[str, float] = {}
    for name in asked_names(params):
        try:
            values = eval_metric(targets, raw, name, thread_count=1)
        except CatBoostError:
            # It needs more than targets and predictions, such as the pairs of a ranking.
            continue
        names = [name] if len(values) == 1 else [f"{name}:class={part}" for part in parts]
        metrics |= dict(zip(names, values, strict=False))
    return {name: value for name, value in metrics.items() if math.isfinite(value)}
