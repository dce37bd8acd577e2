"""Scores class probabilities against labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from catherd.tasks.asked_metrics import asked_metrics, asked_names
from catherd.tasks.labels import Label
from catherd.tasks.task import Params

# Keeps the loss of a prediction that was both certain and wrong finite.
MIN_PROBABILITY = 1e-15


@dataclass(frozen=True)
class ClassScore:
    label: Label
    rows: int
    precision: float | None
    """None if the class was never predicted."""
    recall: float | None
    """None if no row has the class."""
    f1: float | None
    """None if neither."""


@dataclass(frozen=True)
class ClassScores:
    accuracy: float
    macro_f1: float
    loss: float
    """Mean cross-entropy, over the rows whose class the model knows."""
    classes: list[ClassScore]
    confusion: list[list[int]]
    """Counts by actual class, then by predicted class, both in the order of `classes`."""


def score(probabilities: NDArray[np.float64], actual: NDArray[np.int32], labels: list[Label]) -> ClassScores:
    """`labels` has the model's classes, one for each column of `probabilities`, then those it never saw."""
    size = len(labels)
    cells = actual.astype(np.int64) * size + np.nanargmax(probabilities, axis=1)
    confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
    totals = zip(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True)
    classes = [
        ClassScore(
            label, int(rows), _ratio(right, called), _ratio(right, rows), _ratio(2 * right, rows + called)
        )
        for label, (right, rows, called) in zip(labels, totals, strict=True)
    ]
    known = np.flatnonzero(actual < probabilities.shape[1])
    known = known[~np.isnan(probabilities[known, actual[known]])]
    # One-versus-all probabilities do not add up to 1.
    likelihoods = probabilities[known, actual[known]] / np.maximum(
        np.nansum(probabilities, axis=1)[known], MIN_PROBABILITY
    )
    return ClassScores(
        accuracy=int(confusion.trace()) / len(actual),
        macro_f1=float(np.mean([entry.f1 for entry in classes if entry.f1 is not None])),
        loss=float(-np.log(np.maximum(likelihoods if len(known) else 0, MIN_PROBABILITY)).mean()),
        classes=classes,
        confusion=confusion.tolist(),
    )


def asked_class_metrics(
    probabilities: NDArray[np.float64], actual: NDArray[np.int32], labels: list[Label], params: Params
) -> dict[str, float]:
    """A class that the model never saw gets next to no probability, so that its rows count as wrong."""
    if not asked_names(params):
        return {}
    padded = np.pad(np.nan_to_num(probabilities), [(0, 0), (0, len(labels) - probabilities.shape[1])])
    padded = padded.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    loss = params["loss_function"].partition(":")[0]
    raw = np.log(padded if loss == "MultiClass" else padded / (1 - padded))
    if loss == "Logloss":
        return asked_metrics(raw[actual < 2, 1], actual[actual < 2], params)
    return asked_metrics(raw, actual, params, labels)


def _ratio(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
