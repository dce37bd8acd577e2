"""Chooses the parameters of the model that is delivered, and says how they were found."""

from itertools import accumulate
from typing import Any

import numpy as np

from catherd.console import counted
from catherd.fitting.fit import Fitter
from catherd.fitting.plan import Plan
from catherd.fitting.validating import stopped_at, without_stopping
from catherd.problem import bad_params
from catherd.reading.rows import Rows
from catherd.search.journal import Journal
from catherd.search.scoring import FoldScorer
from catherd.search.space import space_of
from catherd.search.study import Study, Trial, is_higher_better
from catherd.spec import Range, Search
from catherd.tasks.task import Params


def run_search(
    search: Search, fitter: Fitter, plan: Plan, params: Params, rows: Rows
) -> tuple[Params, dict[str, Any]]:
    """The chosen parameters, and the facts for metrics.json."""
    context, space, is_cross_validated = fitter.context, space_of(search), plan.split.count > 1
    scorer = FoldScorer(fitter, plan, rows, search.metric, list(space))
    journal = Journal(context, [fitter.identity, search.metric, list(space)])
    last_fits = scorer.count / (scorer.count - 1) + scorer.count * is_cross_validated
    study = Study(search, params, scorer, journal, context, last_fits)
    study.run()

    best, trials = study.best, study.trials
    if all(trial.state == "failed" for trial in trials):
        raise bad_params(f"Every trial failed. The first: {trials[0].error}")
    if failed := [trial for trial in trials if trial.state == "failed"]:
        context.console.warn(
            "TRIALS_FAILED",
            f"{len(failed)} of {len(trials)} trials failed. Trial {failed[0].number}: {failed[0].error}",
        )
    if study.cut_short_by:
        finished = counted(sum(trial.state != "stopped" for trial in trials), "trial")
        context.console.warn(
            "SEARCH_CUT_SHORT",
            f"The search finished only {finished} of {search.trials}, to keep within {study.cut_short_by}.",
        )

    chosen = {
        name: value for name, value in (params | (best.drawn if best else {})).items() if value is not None
    }
    if chosen["use_best_model"] and not is_cross_validated:
        # The validation rows have no say, so the trials' own folds choose the number of trees.
        stops = [(fold.trees, fold.used["learning_rate"]) for fold in best.folds] if best else []
        chosen = stopped_at(chosen, stops) if stops else without_stopping(chosen)
    facts = {
        "metric": search.metric,
        "higherIsBetter": is_higher_better(search.metric),
        "folds": scorer.count,
        "usedValidationFolds": is_cross_validated,
        "space": {
            name: {"log": values.log} if isinstance(values, Range) else {"choices": values}
            for name, values in space.items()
        },
        "best": best and best.number,
        "gain": _gain(best, trials[0]) if best else None,
        "params": _as_in_a_spec(chosen, plan),
        "trials": [
            _describe(trial, list(space), ended)
            for trial, ended in zip(trials, accumulate(trial.seconds for trial in trials), strict=True)
        ],
    }
    return plan.task.adapt(chosen), facts


def _gain(best: Trial, first: Trial) -> dict[str, Any] | None:
    """Over the spec's own parameters. The noise is the 95% margin of that difference, paired by fold."""
    if first.state != "complete":
        return None
    from scipy.special import stdtrit

    ours, theirs = (np.array([fold.score for fold in trial.folds]) for trial in (best, first))
    count = len(ours)
    noise = stdtrit(count - 1, 0.975) * (ours - theirs).std(ddof=1) / np.sqrt(count)
    return {"size": float(abs((ours - theirs).mean())), "noise": float(noise)}


def _as_in_a_spec(params: Params, plan: Plan) -> Params:
    """Without what catherd adds by itself."""
    added = {"use_best_model"} - plan.spec.params.keys() | (
        {"auto_class_weights"} if plan.spec.weights == "balanced" else set()
    )
    return {name: value for name, value in params.items() if name not in added}


def _describe(trial: Trial, names: list[str], ended_seconds: float) -> dict[str, Any]:
    used = trial.folds[0].used if trial.folds else {}
    values = {
        name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in used.items()
    } | trial.drawn
    return {
        "trial": trial.number,
        "params": {name: values.get(name) for name in names},
        "score": trial.score,
        "firstScore": trial.first_score,
        "state": trial.state,
        "seconds": round(trial.seconds, 3),
        "endedSeconds": round(ended_seconds, 3),
        "error": trial.error,
    }
