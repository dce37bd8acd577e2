import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from catherd.parts import steps
from catherd.sampling import in_parts
from tests.sampling.fields import MONTHLY, box, parcels, point, rows_of
from tests.scenes import shifted

pytestmark = pytest.mark.usefixtures("series")


@pytest.fixture
def split(sample, tmp_path):
    """Runs the steps as the control plane does. Gives the plan, and the join or the step that ended it."""

    def run(path, before_join=lambda: None, **fields):
        def step(name, **told):
            told |= {"step": name, "folder": f"{tmp_path}/split/"}
            return sample(path, env={"CATHERD_SPLIT": json.dumps(told)}, **fields)

        planned = step("plan", planFile="plan.json")
        if not (tmp_path / "split/plan.json").exists():
            return None, planned
        plan = json.loads((tmp_path / "split/plan.json").read_bytes())
        for part in plan["parts"][::-1]:
            done = step("part", plan=plan["name"], part=part["number"], vcpus=1)
            assert done.exit_code == 0, done.log
        before_join()
        return plan, step("join", plan=plan["name"])

    return run


def test_parts_give_the_file_and_the_figures_of_one_container_though_one_is_all_cloud(sample, split, labels):
    shapes, crops = parcels()
    path = labels([box(60, 2, 2, 2), box(3, 39, 40, 3), shapes[0]], crop=["rye", "oats", crops[0]])
    fields = {"target": "crop", "perPolygon": 20, "imagery": MONTHLY | {"crs": "EPSG:3035", "resolution": 10}}

    plan, joined = split(path, partPixels=16, **fields)

    whole = sample(path, **fields)
    assert len(plan["parts"]) >= 5
    assert joined.metrics["labelsLeftOut"] == 1
    for name in ("classes", "periods", "medians", "leftOut", "sampling", "warnings"):
        assert joined.metrics[name] == whole.metrics[name]
    ours, theirs = (pq.read_table(one.file("samples.parquet")) for one in (joined, whole))
    assert ours.equals(theirs)


def test_only_a_long_job_is_split_by_default(split, labels, raster, monkeypatch):
    heights = np.arange(1, 4001, dtype="u2").repeat(8).reshape(4000, 8)
    imagery = {"layers": {"height": str(raster("height.tif", heights, nodata=0))}}
    path = labels([point(1, 3990), box(0, 0, 8, 4000)])
    unplanned, whole = split(path, imagery=imagery)
    monkeypatch.setattr(in_parts, "MIN_SPLIT_SECONDS", 0)
    monkeypatch.setattr(in_parts, "PART_SECONDS", 0)

    plan, joined = split(path, imagery=imagery)

    assert unplanned is None
    assert len(plan["parts"]) > 1
    assert rows_of(joined).equals(rows_of(whole))
    assert (rows_of(whole)["height"] == rows_of(whole)["row"] + 1).all()


def test_even_a_short_job_tells_in_a_plan_what_its_reader_pays(sample, split, labels, paid_scenes):
    path = labels([box(3, 3, 4, 4)])

    plan, joined = split(path, imagery=MONTHLY)

    assert [part["transferUsd"] > 0.05 for part in plan["parts"]] == [True]
    assert rows_of(joined).equals(rows_of(sample(path, imagery=MONTHLY)))


def test_the_join_judges_the_whole(split, labels):
    path = labels([box(1, 1, 3, 3), box(20, 30, 3, 3), box(58, 2, 3, 3)], crop=["rye", "rye", "oats"])

    plan, joined = split(path, target="crop", partPixels=16)

    assert len(plan["parts"]) >= 3
    joined.refused("LABELS_LOST", "'oats'")


@pytest.mark.parametrize("is_opened_by_plan", [True, False])
def test_a_rerun_repeats_only_the_parts_whose_file_was_overwritten(
    split, labels, raster, tmp_path, monkeypatch, is_opened_by_plan
):
    """Of a catalogue's files, the plan opens only some."""

    def write(name, height, column):
        raster(f"dem/{name}.tif", np.full((16, 16), height, "u2"), transform=shifted(0, column))

    write("west", 1, 0)
    write("east", 2, 48)
    path = labels([point(1, 1), point(60, 1)])
    fields = {"imagery": {"layers": {"height": str(tmp_path / "dem/*.tif")}}, "partPixels": 16}
    split(path, **fields)
    write("west", 3, 0)
    if not is_opened_by_plan:
        opened = steps._opened
        monkeypatch.setattr(steps, "_opened", lambda *args: {} if args[1].split.plan_file else opened(*args))

    plan, joined = split(path, **fields)

    assert ([part["number"] for part in plan["parts"]], plan["reused"]) == ([0], 1)
    assert rows_of(joined)["height"].tolist() == [3, 2]


def test_labels_that_change_under_the_parts_fail_the_join(split, labels):
    path, other = (labels([point(1, 1), point(column, 40)]) for column in (40, 41))

    _, joined = split(path, lambda: other.replace(path), partPixels=32)

    joined.failed("BAD_DATA", "changed while")
