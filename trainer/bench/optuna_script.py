"""Tunes as people do today. Usage: optuna_script.py plain|pruned SPEC_FILE FOLDS_FILE SEED RESULT_FILE

`pruned` adds the median pruner as Optuna's own CatBoost example has it, on the first fold. Both run a
trial on each core, which is faster than giving each fit all the cores.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from catboost import CatBoostClassifier

manner, spec_file, folds_file, seed, result_file = sys.argv[1:]
train = json.loads(Path(spec_file).read_text())["train"]
frame = pd.concat(map(pd.read_parquet, train["data"]))
x, y, folds = (
    frame.drop(columns=["target", "geometry"]).to_numpy(),
    frame["target"].to_numpy(),
    np.load(folds_file),
)


class Pruning:
    def __init__(self, trial):
        self.trial, self.is_pruned = trial, False

    def after_iteration(self, info):
        self.trial.report(info.metrics["validation"]["MultiClass"][-1], info.iteration - 1)
        self.is_pruned = self.trial.should_prune()
        return not self.is_pruned


def objective(trial):
    drawn = {
        name: (trial.suggest_int if name == "depth" else trial.suggest_float)(
            name, one["min"], one["max"], log=one.get("log", False)
        )
        for name, one in train["search"]["space"].items()
    }
    losses = []
    for fold in np.unique(folds):
        out, pruning = folds == fold, Pruning(trial)
        model = CatBoostClassifier(
            **train["params"], **drawn, thread_count=1, use_best_model=False, allow_writing_files=False
        )
        callbacks = [pruning] if manner == "pruned" and not losses else None
        model.fit(x[~out], y[~out], eval_set=(x[out], y[out]), verbose=False, callbacks=callbacks)
        if pruning.is_pruned:
            raise optuna.TrialPruned
        losses.append(model.get_evals_result()["validation"]["MultiClass"][-1])
    return np.mean(losses)


optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(
    sampler=optuna.samplers.TPESampler(seed=int(seed)), pruner=optuna.pruners.MedianPruner(n_warmup_steps=5)
)
study.optimize(objective, n_trials=train["search"]["trials"], n_jobs=os.cpu_count())
CatBoostClassifier(**train["params"], **study.best_params, allow_writing_files=False).fit(x, y, verbose=False)
Path(result_file).write_text(json.dumps(study.best_value))
