"""Fits one tree to a few rows, since only a fit shows which parameters CatBoost refuses."""

import re

import numpy as np

from catherd.entry import Context
from catherd.fitting.fit import Fitter
from catherd.fitting.plan import Plan
from catherd.fitting.validating import fit_once, without_stopping
from catherd.problem import Problem
from catherd.reading.rows import Rows
from catherd.search.space import examples
from catherd.tasks.task import Params

FEW_ROWS = 1000
MAX_DEPTH = 16


def try_params(plan: Plan, params: Params, rows: Rows, context: Context) -> None:
    """Of a search, it also tries each choice and each range, one at a time."""
    few = np.zeros(len(rows), np.bool_)
    few[:: max(len(rows) // FEW_ROWS, 1)] = True
    strata = plan.task.strata[plan.split.trained[: len(plan.task.strata)]]
    few[np.unique(strata, return_index=True)[1]] = True
    fitter, sample = Fitter(plan.task.model_type, context, None), rows.take(few)

    def objection(change: Params) -> Problem | None:
        try:
            fit_once(
                fitter,
                plan.task,
                _quick(plan.task.adapt(params | change) if change else params),
                sample,
                None,
            )
        except Problem as problem:
            # The few rows may not vary, where all of them do.
            return (
                problem if few.all() or not re.search("constant|are equal|are 0", problem.message) else None
            )
        return None

    changes = [{}, *(examples(plan.spec.search) if plan.spec.search else [])]
    refused = [(change, problem) for change in changes if (problem := objection(change))]
    if len(refused) == len(changes):
        raise refused[0][1]
    if refused:
        change, problem = refused[0]
        context.console.warn(
            "TRIALS_FAILED",
            f"A trial with {change or 'train.params'} and nothing else changed fails: {problem.message}",
        )


def _quick(params: Params) -> Params:
    # A deep tree takes long even on a few rows, and a depth beyond the limit is refused at once.
    depth = {"depth": 2} if isinstance(params.get("depth"), int) and 2 < params["depth"] <= MAX_DEPTH else {}
    given = {name: value for name, value in params.items() if value is not None}
    return without_stopping(given) | depth | {"iterations": 1, "silent": True}
