"""Runs the trials one after the other, each on all threads. Optuna draws them, and prunes the bad ones.

Pruning is successive halving. A trial first fits a small share of its trees on one fold, and goes on to a
larger share only if it is among the best that were tried at that size. Few get as far as the other folds.
"""

import math
import time
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

import optuna
from catboost.core import is_maximizable_metric

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.search.journal import Journal, Result
from catherd.search.scoring import FoldScorer
from catherd.search.space import draw
from catherd.spec import Search
from catherd.tasks.task import Params

REDUCTION = 3
"""Each round keeps one trial in this many, and gives it this many times the trees."""
ROUNDS = 3
MIN_TREES = 10
# Kept free before `runSeconds`, besides the time of the last fits: for the start, the results and bad luck.
SPARE_SHARE = 0.1
SPARE_SECONDS = 5
FIT_TIME_MARGIN = 1.5


@dataclass
class Trial:
    number: int
    drawn: Params
    state: Literal["complete", "pruned", "failed", "stopped"] = "stopped"
    first_score: float | None = None
    """From the first round, which every trial has."""
    folds: list[Result] = field(default_factory=list)
    """The fits with all of its trees."""
    seconds: float = 0
    error: str | None = None

    @property
    def score(self) -> float | None:
        return fmean(fold.score or 0 for fold in self.folds) if self.state == "complete" else None


def is_higher_better(metric: str) -> bool:
    own = {name: way for metrics in CONTRACT.catboost.metrics.values() for name, way in metrics.items()}
    return own[metric] == "highest" if metric in own else bool(is_maximizable_metric(metric))


def shortened(params: Params, factor: int) -> Params:
    """With fewer trees, each must learn faster, or slow learners would all be pruned.

    CatBoost's own default rate also goes about with the square root of the number of trees.
    """
    trees = max(params["iterations"] // factor, min(MIN_TREES, params["iterations"]))
    rate = params.get("learning_rate")
    if trees == params["iterations"] or not isinstance(rate, int | float):
        return params | {"iterations": trees}
    return params | {
        "iterations": trees,
        "learning_rate": min(rate * math.sqrt(params["iterations"] / trees), 1),
    }


class Study:
    def __init__(
        self,
        search: Search,
        params: Params,
        scorer: FoldScorer,
        journal: Journal,
        context: Context,
        last_fits: float,
    ) -> None:
        """`last_fits` is the work that follows the search, in fits of one fold."""
        self._search, self._params, self._scorer, self._journal = search, params, scorer, journal
        self._context, self._last_fits = context, last_fits
        self._sign = -1 if is_higher_better(search.metric) else 1
        self._seed = 1009 * seed if isinstance(seed := params.get("random_seed"), int) else 0
        self.trials: list[Trial] = []
        self.cut_short_by: str | None = None
        self._counted: set[int] = set()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=REDUCTION)
        self._study = optuna.create_study(pruner=pruner)

    @property
    def best(self) -> Trial | None:
        complete = [trial for trial in self.trials if trial.score is not None]
        return min(complete, key=lambda trial: self._sign * (trial.score or 0), default=None)

    def run(self) -> None:
        console = self._context.console
        for number in range(1, self._search.trials + 1):
            if sum(trial.seconds for trial in self.trials) >= self._search.seconds:
                self.cut_short_by = "train.search.seconds"
                return
            if self.trials and self._free_seconds() <= 0:
                self.cut_short_by = "limits.runSeconds"
                return
            best = self.best
            console.progress(
                "searching",
                trial=number,
                trials=self._search.trials,
                **({"best": best.score or 0} if best else {}),
            )
            trial = self._run_trial(number)
            self.trials.append(trial)
            self._journal.save()
            outcome = trial.error or (
                "" if trial.score is None else f"{self._search.metric} {trial.score:.5g}"
            )
            console.say(f"Trial {number}, {trial.drawn or 'train.params'}: {trial.state}. {outcome}")

    def _run_trial(self, number: int) -> Trial:
        # A seed for each trial, so that its draw depends only on the results before it.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=(self._seed + number) % 2**32, multivariate=False
        )
        asked = self._study.ask()
        trial = Trial(number, draw(asked, self._search) if number > 1 else {})
        self._fit_all(trial, asked)
        if trial.score is not None:
            self._study.tell(asked, self._sign * trial.score)
        else:
            # A failed trial counts as the worst of the pruned, so that the sampler learns to avoid its like.
            self._study.tell(asked, state=optuna.trial.TrialState.PRUNED)
        return trial

    def _fit_all(self, trial: Trial, asked: optuna.Trial) -> None:
        params = {name: value for name, value in (self._params | trial.drawn).items() if value is not None}
        rounds = [(REDUCTION ** (ROUNDS - 1 - index), 1) for index in range(ROUNDS)]
        for factor, fold in [*rounds, *((1, fold) for fold in range(2, self._scorer.count + 1))]:
            fit = shortened(params, factor)
            seconds = self._allowed_seconds(fit["iterations"] / params["iterations"], len(trial.folds))
            if not (result := self._result(trial, fit, fold, seconds)):
                self.cut_short_by = "limits.runSeconds"
                return
            if result.score is None:
                trial.state, trial.error = "failed", result.error
                return
            if trial.first_score is None:
                trial.first_score = result.score
            trial.folds += [result] * (factor == 1)
            if fold == 1:
                asked.report(self._sign * result.score, REDUCTION ** (ROUNDS - 1) // factor)
                if asked.should_prune() and trial.number > 1:
                    trial.state = "pruned"
                    return
        trial.state = "complete"

    def _seconds_left(self) -> float:
        context = self._context
        spent = time.monotonic() - context.started_at
        return context.spec.limits.run_seconds * (1 - SPARE_SHARE) - SPARE_SECONDS - spent

    def _free_seconds(self) -> float:
        """What is left after the time that it takes to deliver the best trial's model."""
        slowest = max(fold.seconds for fold in self.best.folds) if self.best else 0
        return self._seconds_left() - FIT_TIME_MARGIN * self._last_fits * slowest

    def _allowed_seconds(self, share_of_trees: float, folds_done: int) -> float:
        """For one fit. A trial that is any slower could not be both finished and delivered."""
        fits_to_go = self._scorer.count - folds_done + self._last_fits
        return min(
            self._free_seconds(), share_of_trees * self._seconds_left() / (FIT_TIME_MARGIN * fits_to_go)
        )

    def _result(self, trial: Trial, fit: Params, fold: int, seconds: float) -> Result | None:
        """None where the fit takes more than `seconds`."""
        if not (result := self._journal.get([fit, fold])):
            started_at = time.monotonic()
            if seconds <= 0 or not (result := self._scorer.score(fit, fold, seconds)):
                trial.seconds += time.monotonic() - started_at
                return None
            self._journal.add([fit, fold], result)
        # A small space brings the same parameters again, and those take no time.
        trial.seconds += 0 if id(result) in self._counted else result.seconds
        self._counted.add(id(result))
        return result
