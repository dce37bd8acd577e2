"""Fits parameters to one fold of the training rows, and scores them on the rest."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from catboost import CatBoost, CatBoostError, Pool
from numpy.typing import NDArray

from catherd.console import Console
from catherd.fitting.fit import Fitter, explain
from catherd.fitting.plan import Plan
from catherd.fitting.validating import without_stopping
from catherd.problem import Problem
from catherd.reading.rows import Rows
from catherd.search.journal import Result
from catherd.search.time_limit import within
from catherd.splitting.folds import assign_folds
from catherd.splitting.leaks import describe_leak
from catherd.tasks.task import Params

INNER_FOLDS = 3
# Before a fit, CatBoost sorts each feature's values into bins, which is called quantizing. These say how.
QUANTIZING = ("border_count", "feature_border_type", "nan_mode", "per_float_feature_quantization")


def search_folds(plan: Plan) -> NDArray[np.int16]:
    """For each training row. Rows that are held out for validation play no part."""
    split = plan.split
    if split.count > 1:
        return split.folds
    groups = None if split.groups is None else split.groups[split.trained]
    return assign_folds(
        INNER_FOLDS, plan.task.strata_of(plan.task.targets[split.trained]), groups, split.unit
    )


def warn_of_leaky_folds(plan: Plan, inner_folds: NDArray[np.int16], console: Console) -> None:
    """Where the search has folds of its own, and no groups to keep whole."""
    if plan.split.count > 1 or plan.split.groups is not None:
        return
    folds = np.full(len(plan.split.folds), -1, np.int16)
    folds[plan.split.trained] = inner_folds
    if leak := describe_leak(plan.inputs, folds, int(plan.task.strata.max()) + 1, plan.spec.coordinates):
        console.warn(
            "SEARCH_LEAK",
            f"Of the training rows, {leak.shared} with rows in another of the search's folds, so the search "
            f"favours parameters that learn rows by heart. {leak.remedy}",
        )


class FoldScorer:
    def __init__(self, fitter: Fitter, plan: Plan, rows: Rows, metric: str, reported: list[str]) -> None:
        self._fitter, self._task, self._rows = fitter, plan.task, rows
        self._metric, self._reported = metric, [*reported, "learning_rate"]
        self._folds = search_folds(plan)
        self.count = int(self._folds.max())
        self._quantized: dict[int, tuple[Params, Pool]] = {}

    def score(self, params: Params, fold: int, seconds: float) -> Result | None:
        """None if the fit took more than `seconds`."""
        started_at, task, threads = time.monotonic(), self._task, self._fitter.context.threads
        scored = replace(self._rows.take(self._folds == fold), weights=None)
        try:
            model = within(seconds, self._prepared_fit(task.adapt(params), fold, scored))
            if model is None:
                return None
            scores = task.score(task.predict(model, scored.to_pool(threads), threads), scored.targets, params)
        except (Problem, CatBoostError) as error:
            problem = error if isinstance(error, Problem) else explain(error)
            if problem.code != "BAD_PARAMS":
                raise problem from error
            return Result(time.monotonic() - started_at, error=problem.message)
        score, chosen = scores.metrics.get(self._metric, np.nan), model.get_all_params() | params
        if not np.isfinite(score):
            return Result(
                time.monotonic() - started_at, error=f"Fold {fold} has no single, finite {self._metric}."
            )
        used = {name: chosen.get(name) for name in self._reported}
        return Result(time.monotonic() - started_at, score, trees=model.tree_count_, used=used)

    def _prepared_fit(self, params: Params, fold: int, scored: Rows) -> Callable[[], CatBoost]:
        trained, threads = self._rows.targets[self._folds != fold], self._fitter.context.threads
        watched = (
            scored.take(self._task.watchable(scored.targets, trained)) if params["use_best_model"] else None
        )
        pool = self._pool(fold, {name: params[name] for name in QUANTIZING if name in params})
        params = {
            name: value
            for name, value in self._task.for_rows(params, trained).items()
            if name not in QUANTIZING
        }
        if watched:
            return partial(self._fitter.fit_quietly, params, pool, watched.to_pool(threads))
        # Nobody reads a trial's loss after each tree.
        return partial(
            self._fitter.fit_quietly,
            without_stopping(params) | {"metric_period": params["iterations"]},
            pool,
            None,
        )

    def _pool(self, fold: int, quantizing: Params) -> Pool:
        """Quantized once, unless the space holds one of the parameters that say how."""
        if fold not in self._quantized or self._quantized[fold][0] != quantizing:
            pool = self._rows.take(self._folds != fold).to_pool(self._fitter.context.threads)
            pool.quantize(task_type="GPU" if self._fitter.context.spec.resources.gpus else None, **quantizing)
            self._quantized[fold] = quantizing, pool
        return self._quantized[fold][1]
