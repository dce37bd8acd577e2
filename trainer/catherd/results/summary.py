"""The facts of a finished training: metrics.json, which the report then draws."""

import math
import platform
from typing import Any

import catboost
import numpy as np
import pyarrow as pa

from catherd.entry import Context
from catherd.fitting.fit import Fitted
from catherd.fitting.plan import Plan

MAX_CURVE_POINTS = 500

Curve = list[tuple[int, float]]
"""Pairs of a count of trees and the loss there."""


def summarize(
    plan: Plan, fitted: Fitted, context: Context, model_sha256: str, seconds: float
) -> dict[str, Any]:
    """The job shows top-level numbers as its metrics, so only validation scores may stand there."""
    model, params, columns = fitted.model, fitted.params, plan.columns
    # A model without a split has importances of 0/0.
    importances = np.nan_to_num(model.get_feature_importance(thread_count=context.threads)).tolist()
    about_model, about_rows = plan.task.describe(plan.split.trained)
    return {
        "format": 1,
        **_validation(plan, fitted, context),
        "warnings": context.console.warnings,
        "model": {"sha256": model_sha256, "trees": model.tree_count_},
        "task": plan.task.name,
        "target": plan.spec.target,
        **about_model,
        "features": columns.features,
        "categorical": columns.categorical,
        "leftOut": columns.left_out,
        "featureImportance": dict(zip(columns.features, importances, strict=True)),
        "training": {
            "rows": int(plan.split.trained.sum()),
            **about_rows,
            "nodata": plan.spec.nodata,
            "params": params,
            "threads": context.threads,
            "gpus": context.spec.resources.gpus,
            "seconds": round(seconds, 3),
            "lossCurve": _curve(model.get_evals_result(), "learn", params),
        },
        "inputs": [
            {
                "role": role,
                "location": t.name,
                "rows": t.rows,
                "sizeBytes": t.source.size_bytes,
                "sha256": t.source.sha256,
            }
            for role, t in plan.inputs.with_roles()
        ],
        "versions": {
            "catboost": catboost.__version__,
            "pyarrow": pa.__version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
        },
    }


def _validation(plan: Plan, fitted: Fitted, context: Context) -> dict[str, Any]:
    if fitted.predictions is None:
        return {}
    scores = plan.task.score(fitted.predictions, plan.task.targets[plan.split.validated], fitted.params)
    context.console.say(
        f"Validation: {', '.join(f'{name} {value:.4f}' for name, value in scores.metrics.items())}."
    )
    validation = {
        "rows": len(fitted.predictions),
        "choseTreeCount": fitted.params["use_best_model"],
        **scores.details,
        "lossCurve": _curve(fitted.model.get_evals_result(), "validation", fitted.params),
    }
    return scores.metrics | {"validation": validation}


def _curve(history: dict[str, dict[str, list[float]]], part: str, params: dict[str, Any]) -> Curve:
    loss_name = params["loss_function"].partition(":")[0]
    metrics = history.get(part, {})
    losses = next((values for name, values in metrics.items() if name.partition(":")[0] == loss_name), [])
    # With `metric_period`, CatBoost keeps every nth loss and the last. But the metric that it watches
    # for early stopping it keeps at every iteration, which makes that series the longer one.
    sparse_length = min((len(values) for values in history.get("learn", {}).values()), default=0)
    period = params.get("metric_period", 1) if len(losses) <= sparse_length + 1 else 1
    points = [(min(index * period + 1, params["iterations"]), loss) for index, loss in enumerate(losses)]
    kept = np.unique(np.linspace(0, len(points) - 1, min(len(points), MAX_CURVE_POINTS)).round())
    return [points[int(index)] for index in kept if math.isfinite(points[int(index)][1])]
