import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from catherd.check import check
from catherd.entry import run_driver
from catherd.results.trials import trials_csv
from catherd.search.scoring import FoldScorer, search_folds

ROWS = np.arange(240)


@pytest.fixture
def noisy():
    """Three classes that overlap, so that the parameters matter."""
    random = np.random.RandomState(0)
    return {name: ROWS % 3 + random.normal(0, 1, 240) for name in "abc"} | {"target": ROWS % 3}


@pytest.fixture
def fits(monkeypatch):
    """The fits of trials that are made from now on."""
    made, score = [], FoldScorer.score
    monkeypatch.setattr(FoldScorer, "score", lambda self, *fit: made.append(fit) or score(self, *fit))
    return made


def trials(run):
    return [
        (one["params"], one["score"], one["firstScore"], one["state"])
        for one in run.metrics["search"]["trials"]
    ]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_delivered_model_is_that_of_the_parameters_to_paste(train, parquet, noisy, task):
    path, common = parquet(noisy), {"task": task, "validation": {"fraction": 0.25}}

    run = train(path, search={"trials": 12}, params={"iterations": 40, "learning_rate": 0.001}, **common)

    search = run.metrics["search"]
    assert {state for *_, state in trials(run)} == {"complete", "pruned"}
    assert search["best"] > 1
    assert trials(run)[search["best"] - 1][1] == min(score for _, score, *_ in trials(run) if score)
    pasted = dict(
        line.strip().split(": ") for line in run.file("best-params.yaml").read_text().splitlines()[1:]
    )
    again = train(path, params={name: json.loads(value) for name, value in pasted.items()}, **common)
    assert (again.model_bytes, again.metrics["loss"]) == (run.model_bytes, run.metrics["loss"])


def test_the_first_trial_is_the_specs_own_and_is_never_pruned(train, parquet, noisy):
    run = train(parquet(noisy), search={"trials": 3, "space": {"max_depth": [4, 5]}}, params={"depth": 1})

    params, _, _, state = trials(run)[0]
    assert (params, state) == ({"depth": 1}, "complete")


def test_scrambling_the_validation_labels_changes_no_trial(train, parquet, noisy):
    held_out = ROWS >= 180
    scrambled = np.where(held_out, np.random.RandomState(1).permutation(noisy["target"]), noisy["target"])
    fields = {
        "search": {"trials": 8},
        "validation": {"column": "split", "value": 1},
        "params": {"od_wait": 3},
    }

    honest, other = (
        train(parquet(noisy | {"split": held_out * 1, "target": target}), **fields)
        for target in (noisy["target"], scrambled)
    )

    assert trials(honest) == trials(other)
    assert honest.model.get_leaf_values().tolist() == other.model.get_leaf_values().tolist()
    assert honest.metrics["accuracy"] > other.metrics["accuracy"]


def test_the_inner_folds_keep_groups_whole(train, parquet, noisy):
    run = train(
        parquet(noisy | {"g": ROWS // 8}), search={"trials": 1}, validation={"fraction": 0.2, "group": "g"}
    )

    plan = run.engine.plan
    groups = (ROWS // 8)[plan.split.trained]
    assert len(set(zip(groups, search_folds(plan), strict=True))) == len(set(groups)) == 24


def test_with_folds_the_search_uses_them_and_the_report_says_so(train, parquet, noisy):
    run = train(parquet(noisy), search={"trials": 2}, validation={"folds": 4})

    assert run.metrics["search"]["folds"] == 4
    assert "a little optimistic" in run.file("report.html").read_text()


def test_a_killed_search_repeats_no_finished_trial_and_gives_the_same_model(
    train, parquet, noisy, bucket, tmp_path, project, fits
):
    block = {"params": {"iterations": 60, "depth": 3}, "search": {"trials": 20}}
    path = parquet(noisy)
    (tmp_path / "spec.json").write_text(json.dumps({"train": {"data": [str(path)], **block}}))
    env = {"CATHERD_SNAPSHOT_URI": f"s3://{bucket}/snapshots/j/"}
    first_env = os.environ | env | {"PYTHONPATH": str(project / "trainer"), "CATHERD_OUTPUT_URI": "killed"}
    command = [sys.executable, "-m", "catherd.training", "spec.json"]
    with subprocess.Popen(command, env=first_env, stdout=subprocess.PIPE, text=True) as first:
        assert any(line.startswith("Trial 3,") for line in first.stdout)
        first.kill()
    train(path, **block | {"search": {"trials": 3}})
    finished = fits.copy()
    fits.clear()

    resumed = train(path, **block, env=env)

    assert fits
    assert not [fit for fit in fits if fit in finished]
    unbroken = train(path, **block)
    assert (trials(resumed), resumed.model_bytes) == (trials(unbroken), unbroken.model_bytes)


def test_a_combination_that_catboost_refuses_fails_its_trial_alone(train, parquet, noisy):
    space = {"bootstrap_type": ["Bayesian", "Bernoulli"], "subsample": {"min": 0.5, "max": 1}}

    run = train(parquet(noisy), search={"trials": 8, "space": space})

    rows = list(csv.DictReader(run.file("trials.csv").read_text().splitlines()))
    assert list(rows[0]) == ["trial", "bootstrap_type", "subsample", "score", "state", "seconds", "error"]
    assert {(row["bootstrap_type"], row["state"] == "failed") for row in rows[1:]} == {
        ("Bayesian", True),
        ("Bernoulli", False),
    }
    assert "subsample" in run.warnings["TRIALS_FAILED"]


def test_a_search_in_which_every_trial_fails_says_why(train, parquet, noisy):
    train(parquet(noisy), search={"trials": 2}, params={"subsample": 0.5}).failed("BAD_PARAMS", "Every trial")


def test_categories_and_borders_and_a_metric_that_should_be_high(train, parquet, noisy):
    search = {"trials": 8, "metric": "accuracy", "space": {"border_count": [1, 64]}}

    run = train(parquet(noisy | {"soil": ["clay", "sand"] * 120}), categorical=["soil"], search=search)

    scores = [score for _, score, *_ in trials(run) if score]
    assert len({first for _, _, first, _ in trials(run)}) > 1
    assert trials(run)[run.metrics["search"]["best"] - 1][1] == max(scores)


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"search": {"trials": 50, "seconds": 1e-6}}, "train.search.seconds"),
        ({"search": {"trials": 50}, "limits": {"runSeconds": 1}}, "limits.runSeconds"),
    ],
)
def test_a_search_that_is_out_of_time_still_delivers_a_model(train, parquet, noisy, fields, limit):
    run = train(parquet(noisy), **fields)

    assert (len(trials(run)), run.model.tree_count_) == (1, 10)
    assert limit in run.warnings["SEARCH_CUT_SHORT"]


def test_text_in_the_table_of_trials_is_no_formula():
    trial = {
        "trial": 1,
        "params": {"p": "=1+1"},
        "score": -0.5,
        "state": "failed",
        "seconds": 1,
        "error": "@x",
    }

    assert trials_csv({"space": ["p"], "trials": [trial]}).splitlines()[1] == b"1,'=1+1,-0.5,failed,1,'@x"


def test_a_trial_that_would_take_too_long_is_stopped_alone(train, parquet, noisy):
    search = {"trials": 8, "space": {"iterations": [5, 2_000_000_000]}}

    run = train(parquet(noisy), search=search, limits={"runSeconds": 30})

    states = [(params["iterations"], state == "stopped") for params, *_, state in trials(run)[1:]]
    assert set(states) == {(5, False), (2_000_000_000, True)}
    assert "limits.runSeconds" in run.warnings["SEARCH_CUT_SHORT"]


def test_inner_folds_that_divide_a_parcel_are_a_warning(train, parquet, noisy):
    path = parquet(noisy | {"parcel_id": ROWS // 4})

    leaky = train(path, search={"trials": 1})
    grouped = train(path, search={"trials": 1}, validation={"fraction": 0.2, "group": "parcel_id"})

    assert "group: parcel_id" in leaky.warnings["SEARCH_LEAK"]
    assert "SEARCH_LEAK" not in grouped.warnings


def test_check_tries_each_choice(tmp_path, parquet, noisy, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def checked(**fields):
        spec = {"train": {"data": [str(parquet(noisy))], **fields}}
        (tmp_path / "spec.json").write_text(json.dumps(spec))
        code = run_driver(check, ["spec.json"], {"CATHERD_OUTPUT_URI": "out"})
        return code or json.loads((tmp_path / "out/check.json").read_bytes())["warnings"]

    [warning] = checked(search={"trials": 5, "space": {"grow_policy": ["Depthwise", "Symetric"]}})

    assert "Symetric" in warning["message"]
    assert checked(search={"trials": 5}) == []
    assert checked(search={"trials": 5}, params={"bootstrap_type": "Nope"}) == 1
