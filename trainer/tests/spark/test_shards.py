"""The executors' two passes, without Spark: they must give the rows that one machine would train on."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catherd.console import Console
from catherd.entry import Context
from catherd.fitting.plan import make_plan
from catherd.problem import Problem
from catherd.reading.inputs import Inputs
from catherd.spark import shards
from catherd.spark.shards import numbers_in, plan_shards, read_shard, row_batches
from catherd.spark.survey import survey
from catherd.spec import parse_spec
from catherd.training.engine import parts_by_role
from catherd.training.single import SingleEngine
from catherd.training.steps import prepare


def write(path, rows, seed):
    random = np.random.default_rng(seed)
    columns = {
        "red": random.choice([1.5, 2.5, 65535, None], rows),
        "nir": random.integers(0, 9, rows),
        "w": random.random(rows),
        "target": random.choice(["maize", "rye"], rows),
        "split": random.choice(["train", "val"], rows),
    }
    # Each file has its columns in another order.
    pq.write_table(pa.table({name: list(columns[name]) for name in random.permutation(list(columns))}), path)


def spec_in(folder, **train):
    for seed, name in enumerate("abv"):
        write(folder / name, 20 + seed, seed)
    return parse_spec({"train": {"data": ["a", "b"], "nodata": 65535, **train}})


def surveyed(spec, folder):
    """The first file."""
    return survey(parts_by_role(spec.train, folder)[0][0], spec.train, False)


def shards_of(spec, folder):
    roles = parts_by_role(spec.train, folder)
    inputs = Inputs(
        *([pickle.loads(pickle.dumps(survey(part, spec.train, False))) for part in role] for role in roles)
    )
    return plan_shards(inputs.sampled, make_plan(spec.train, inputs, Console()))


@pytest.mark.parametrize(
    "validation", [{"data": ["v"]}, {"fraction": 0.3}, {"column": "split", "value": "val"}]
)
def test_the_rows_are_those_of_the_single_engine(tmp_path, monkeypatch, validation):
    monkeypatch.setattr(shards, "VALUES_PER_BATCH", 14)
    spec = spec_in(tmp_path, validation=validation, weights={"column": "w"})
    engine = SingleEngine()
    plan, *_ = prepare(engine, Context(spec, tmp_path, {}, Console(), tmp_path))
    training, held_out = engine._training, engine._held_out

    planned, features = shards_of(spec, tmp_path), plan.columns.features
    rows = pa.concat_batches(
        [
            batch
            for shard in planned
            for batch in row_batches(shard, read_shard(shard, features, spec.train, 1, False))
        ]
    )

    assert rows["row"].to_pylist() == list(range(len(rows)))
    mask = np.array(rows["held_out"])
    for ours, theirs in [(rows.filter(~mask), training), (rows.filter(mask), held_out)]:
        np.testing.assert_array_equal(numbers_in(ours), theirs.numbers)
        np.testing.assert_array_equal(ours["label"], theirs.targets)
    np.testing.assert_array_equal(rows.filter(~mask)["weight"], training.weights)


def test_no_feature_value_travels_to_the_driver(tmp_path):
    spec = spec_in(tmp_path)

    table = surveyed(spec, tmp_path)

    assert len(table.column("target")) == table.rows
    with pytest.raises(KeyError):
        table.column("red")


def test_a_problem_survives_the_trip_to_the_driver(tmp_path):
    spec = spec_in(tmp_path)
    (tmp_path / "a").write_text("<gml/>")

    problem = pickle.loads(pickle.dumps(surveyed(spec, tmp_path)))

    assert problem.code == "BAD_DATA"
    assert "looks like XML" in problem.message


def test_a_file_that_changes_between_the_passes_is_refused(tmp_path):
    spec = spec_in(tmp_path)
    planned = shards_of(spec, tmp_path)
    write(tmp_path / "a", 20, seed=99)

    with pytest.raises(Problem, match="changed between"):
        read_shard(planned[0], ["red"], spec.train, 1, False)
