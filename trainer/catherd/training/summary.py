"""The facts of a finished training, and their stored form, metrics.json."""

import math
import platform
from dataclasses import asdict, dataclass
from typing import Any

import catboost
import numpy as np
import pyarrow as pa
from catboost import CatBoostClassifier
from numpy.typing import NDArray

from catherd.training.evaluation import Scores, score
from catherd.training.job import Job

MAX_CURVE_POINTS = 500

Curve = list[tuple[int, float]]
"""Pairs of a count of trees and the loss there."""


@dataclass(frozen=True)
class Summary:
    job: Job
    trees: int
    seconds: float
    scores: Scores | None
    importances: dict[str, float]
    """In percent, in the model's order of features."""
    training_curve: Curve
    validation_curve: Curve


def summarize(
    job: Job, model: CatBoostClassifier, probabilities: NDArray[np.float64] | None, seconds: float
) -> Summary:
    dataset, threads = job.dataset, job.spec.threads
    scores = None
    if probabilities is not None and dataset.validation_labels is not None:
        scores = score(probabilities, dataset.validation_labels, dataset.classes + dataset.unseen_classes)
    # A model without a split has importances of 0/0.
    importances = np.nan_to_num(model.get_feature_importance(thread_count=threads)).tolist()
    history = model.get_evals_result()
    return Summary(
        job,
        trees=model.tree_count_,
        seconds=seconds,
        scores=scores,
        importances=dict(zip(dataset.columns.features, importances, strict=True)),
        training_curve=_curve(history, "learn", job.params),
        validation_curve=_curve(history, "validation", job.params),
    )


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


def metrics_document(summary: Summary, model_sha256: str) -> dict[str, Any]:
    """The job shows top-level numbers as its metrics, so only validation scores may stand there."""
    job, scores = summary.job, summary.scores
    dataset = job.dataset
    document: dict[str, Any] = {"format": 1}
    if scores:
        document |= {"accuracy": scores.accuracy, "macroF1": scores.macro_f1, "loss": scores.loss}
        document["validation"] = {
            "rows": scores.rows,
            "choseTreeCount": job.params["use_best_model"],
            "perClass": [asdict(entry) for entry in scores.classes],
            "confusionMatrix": {
                "labels": [entry.label for entry in scores.classes],
                "counts": scores.confusion,
            },
            "lossCurve": summary.validation_curve,
        }
    return document | {
        "warnings": job.console.warnings,
        "model": {"sha256": model_sha256, "trees": summary.trees},
        "target": job.spec.target,
        "classes": dataset.classes,
        "features": dataset.columns.features,
        "categorical": dataset.columns.categorical,
        "leftOut": dataset.columns.left_out,
        "featureImportance": summary.importances,
        "training": {
            "rows": len(dataset.training_labels),
            "rowsPerClass": np.bincount(dataset.training_labels).tolist(),
            "nodata": job.spec.nodata,
            "params": job.params,
            "threads": job.spec.threads,
            "gpus": job.spec.gpus,
            "seconds": round(summary.seconds, 3),
            "lossCurve": summary.training_curve,
        },
        "inputs": [
            {
                "role": role,
                "location": t.name,
                "rows": t.rows,
                "sizeBytes": t.source.size_bytes,
                "sha256": t.source.sha256,
            }
            for role, t in job.inputs.with_roles()
        ],
        "versions": {
            "catboost": catboost.__version__,
            "pyarrow": pa.__version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
        },
    }
