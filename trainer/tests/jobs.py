"""Fixtures that run a training or a prediction in this process, and make its inputs."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catboost import CatBoostClassifier

from catherd.entry import run_driver
from catherd.fitting.snapshots import snapshot_key
from catherd.predicting import steps as predicting
from catherd.training import steps
from catherd.training.single import SingleEngine


class RecordingEngine(SingleEngine):
    def fit(self, plan, params):
        self.plan, self.fitted = plan, super().fit(plan, params)
        self.snapshot_key = snapshot_key([[plan.identity(), 0], (1, 1)], params)
        return self.fitted


@dataclass
class Run:
    exit_code: int
    log: str
    folder: Path
    engine: RecordingEngine

    def file(self, name):
        assert self.exit_code == 0, self.log
        return self.folder / "out" / name

    @property
    def metrics(self):
        return json.loads(self.file("metrics.json").read_bytes())

    @property
    def item(self):
        return json.loads(self.file("ml_model_metadata.json").read_bytes())

    @property
    def model_bytes(self):
        return self.file("model.cbm").read_bytes()

    @property
    def model(self):
        return CatBoostClassifier().load_model(str(self.file("model.cbm")))

    @property
    def warnings(self):
        return {warning["code"]: warning["message"] for warning in self.metrics["warnings"]}

    @property
    def validated(self):
        return pq.read_table(self.file("validation.parquet")).to_pandas()

    def refused(self, finding, *fragments):
        return self.failed("BAD_DATA", f"{finding}: ", f"accept: [{finding}]", *fragments)

    def failed(self, code, *fragments):
        """Asserts a failure with this code, told in the log too, that names each fragment."""
        assert self.exit_code == 1, self.log
        assert not (self.folder / "out" / "model.cbm").exists()
        problem = json.loads((self.folder / "problem.json").read_bytes())
        assert problem["code"] == code, problem
        assert problem["remedy"] in self.log
        for fragment in fragments:
            assert fragment in f"{problem['message']} {problem['remedy']}"
        return problem


@pytest.fixture
def run_job(tmp_path, capsys, monkeypatch):
    """Runs a driver in this process, on a spec in a new folder."""
    numbers = itertools.count()
    monkeypatch.chdir(tmp_path)

    def run(driver, spec, env=None, engine=None):
        folder = tmp_path / f"run-{next(numbers)}"
        folder.mkdir()
        (folder / "spec.json").write_text(json.dumps(spec, default=str))
        variables = {
            "CATHERD_OUTPUT_URI": str(folder / "out"),
            "CATHERD_PROBLEM_FILE": str(folder / "problem.json"),
            "CATHERD_PROGRESS_FILE": str(folder / "progress.json"),
        }
        exit_code = run_driver(driver, [str(folder / "spec.json")], variables | (env or {}))
        captured = capsys.readouterr()
        return Run(exit_code, captured.out + captured.err, folder, engine)

    return run


@pytest.fixture
def train(run_job):
    """Runs a training. Keywords are fields of the spec's `train` block."""

    def run(*data, env=None, resources=None, params=None, name="test", limits=None, accept=(), **fields):
        block = {"data": data, "params": {"iterations": 10, "depth": 3} | (params or {}), **fields}
        spec = {"name": name, "train": block, "resources": resources or {}, "limits": limits or {}}
        engine = RecordingEngine()
        return run_job(partial(steps.train, engine), spec | {"accept": accept}, env, engine)

    return run


@pytest.fixture
def kill_training(tmp_path, project):
    """Trains in a process of its own, into the folder `killed`. Kills it at a line, and says if that came."""

    def run(path, block, env, is_the_line):
        (tmp_path / "spec.json").write_text(json.dumps({"train": {"data": [str(path)], **block}}))
        env = os.environ | env | {"PYTHONPATH": str(project / "trainer"), "CATHERD_OUTPUT_URI": "killed"}
        command = [sys.executable, "-m", "catherd.training", "spec.json"]
        with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as process:
            has_come = any(map(is_the_line, process.stdout))
            process.kill()
        return has_come

    return run


@pytest.fixture
def samples():
    """Columns of 120 rows, in which B04 separates three classes of 40."""
    random = np.random.RandomState(0)
    target = np.arange(120) % 3 + 1
    return {"B04": target + random.normal(0, 0.05, 120), "B08": random.random_sample(120), "target": target}


@pytest.fixture
def parquet(tmp_path):
    numbers = itertools.count()

    def write(columns, name=None, **metadata):
        path = tmp_path / (name or f"file-{next(numbers)}.parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        encoded = {key: json.dumps(value) for key, value in metadata.items()}
        pq.write_table(pa.table(columns).replace_schema_metadata(encoded), path)
        return path

    return write


@pytest.fixture
def features(samples):
    """The samples as GeoJSON features."""
    point = {"type": "Point", "coordinates": [4.5, 50.5]}
    return [
        {"type": "Feature", "geometry": point, "properties": row} for row in pa.table(samples).to_pylist()
    ]


@pytest.fixture
def project():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def shared(project):
    folder = project.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the reference data is not in ../shared")
    return folder


@pytest.fixture
def predict(run_job):
    """Runs a prediction. Keywords are fields of the spec's `predict` block."""

    def run(model, vcpus=2, accept=(), env=None, driver=predicting.predict, **fields):
        block = {"model": model.file("model.cbm") if isinstance(model, Run) else model, **fields}
        return run_job(driver, {"predict": block, "resources": {"vcpus": vcpus}, "accept": accept}, env)

    return run
