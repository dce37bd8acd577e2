import io
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import catherd
from catherd.client.contract import CONTRACT
from catherd.client.inputs.scenes import IMAGERY, Wanted, parcels_of_pattern

DATA = "s3://bucket/a.parquet"


def test_the_specs_keys_are_respelt_and_the_users_are_not(stub, plane, job):
    plane.train(
        data=job,
        after=job,
        target=None,
        validation={"block_km": np.float32(0.5), "folds": np.int64(3)},
        params={"learning_rate": 0.1, "class_weights": {np.int8(1): 2}},
        features=pd.Index(["red_1"]),
        resources={"memory_mib": 2048},
        limits={"maxUsd": 1, "run_seconds": timedelta(hours=1)},
        tags={"max_usd": "x"},
    )

    assert stub.spec == {
        "train": {
            "data": ["job:j1"],
            "validation": {"blockKm": 0.5, "folds": 3},
            "params": {"learning_rate": 0.1, "class_weights": {"1": 2}},
            "features": ["red_1"],
        },
        "after": ["j1"],
        "resources": {"memoryMiB": 2048},
        "limits": {"maxUsd": 1, "runSeconds": 3600},
        "tags": {"max_usd": "x"},
    }


@pytest.mark.parametrize(
    "dates",
    [
        (date(2023, 4, 1), pd.Timestamp("2023-09-30")),
        np.array(["2023-04-01", "2023-09-30"], "datetime64[ns]"),
        [np.datetime64("2023-04-01"), "2023-09-30"],
        pd.to_datetime(["2023-04-01", "2023-09-30"]),
    ],
)
def test_days_and_boxes(stub, plane, dates):
    plane.predict(model=DATA, region=np.arange(4.0), imagery={"dates": dates, "every": timedelta(days=10)})

    imagery = {"dates": ["2023-04-01", "2023-09-30"], "every": "P10D"}
    assert stub.spec["predict"] == {"model": DATA, "region": [0, 1, 2, 3], "imagery": imagery}


@pytest.mark.parametrize("kind", CONTRACT["kinds"])
def test_each_kind_has_its_method(stub, plane, kind):
    getattr(plane, kind)(name="n")

    assert stub.spec == {kind: {}, "name": "n"}


def test_none_is_sent_where_it_means_something(stub, plane):
    plane.command(argv=["cat", Path("a")], artifact=None, image=None, env={"my_var": "1"})

    assert stub.spec == {"command": {"argv": ["cat", "a"], "artifact": None, "env": {"my_var": "1"}}}


@pytest.mark.parametrize("faults", [[], ["expired"], [503]])
def test_a_table_arrives_whole_and_once(stub, plane, faults):
    columns = {"big": [2**62 + 1, 0], "crop": pd.Categorical(["NA", None]), "red": np.float32([0.1, np.nan])}
    table = pd.DataFrame(columns, index=pd.Index(["007", "008"], name="field"))
    stub.faults["PUT"] = list(faults)

    plane.train(data=table, validation={"data": table})
    plane.train(data=table.copy())

    assert stub.count("PUT") == 1 + len(faults)
    sent = pd.read_parquet(io.BytesIO(stub.stored(stub.spec["train"]["data"][0])))
    pd.testing.assert_frame_equal(sent, table.reset_index())


@pytest.mark.parametrize(
    "months",
    [np.array(["2023-04", "2023-05"], "datetime64[M]"), pd.period_range("2023-04", "2023-05", freq="M")],
)
def test_a_month_is_not_cut_to_its_first_day(stub, plane, months):
    plane.predict(model=DATA, imagery={"dates": months}, limits={"run_seconds": np.timedelta64(10**9, "ns")})

    assert stub.spec["predict"]["imagery"]["dates"] == ["2023-04", "2023-05"]
    assert stub.spec["limits"] == {"runSeconds": 1}


@pytest.mark.parametrize("labels", [["wheat", "maize"], [7, 3]])
def test_a_series_keeps_its_labels(stub, plane, labels):
    crops = pd.Series([labels[0], *labels], name="crop")

    plane.train(data=DATA, params={"class_weights": 1 / crops.value_counts(), "ignored_features": crops[1:]})

    weights = {str(labels[0]): 0.5, str(labels[1]): 1}
    assert stub.spec["train"]["params"] == {"class_weights": weights, "ignored_features": labels}


@pytest.mark.parametrize(
    "collect", [list, np.array, pd.Series, iter, lambda all: shapely.MultiPolygon(all).geoms]
)
def test_many_geometries_are_one_file(stub, plane, collect):
    boxes = [shapely.box(0, 0, 1, 1), shapely.box(2, 2, 3, 3)]

    plane.predict(model=DATA, region=collect(boxes))
    assert list(shapely.from_geojson(stub.stored(stub.spec["predict"]["region"])).geoms) == boxes
    plane.sample(at=collect(boxes), imagery={})
    assert len(stub.spec["sample"]["at"]) == 1


def test_a_geometry_keeps_its_digits(stub, plane):
    area = shapely.box(0.1 + 0.2, 1, 2, 3)

    plane.predict(model=DATA, region=area)

    assert shapely.from_geojson(stub.stored(stub.spec["predict"]["region"])).geoms[0] == area


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": [pd.DataFrame({"a": [1]}), "gone.csv"]}, r"train.data\[1\]: cannot read .*gone.csv"),
        ({"data": pd.DataFrame({"mixed": [1, "a"]})}, "cannot be saved as Parquet.*mixed"),
        ({"data": pd.DataFrame({"a": [1]}, index=pd.Index([2], name="a"))}, "the index 'a' differs"),
        ({"data": pd.DataFrame([[1, 2]], columns=[1, "1"])}, "two columns are named '1'"),
        ({"data": io.StringIO("a,b")}, "is a StringIO. Give a path"),
        ({"data": np.ones((2, 2))}, "is a ndarray. Give a path"),
        ({"data": DATA, "name": pd.NaT}, "name: is NaT"),
        ({"data": ""}, "is empty"),
        ({"data": DATA, "nodata": np.nan}, "train.nodata: is nan"),
        ({"data": DATA, "validation": {"block_km": 1, "blockKm": 2}}, "blockKm: is given twice"),
    ],
)
def test_what_cannot_be_sent_is_named_before_any_request(stub, plane, fields, message):
    with pytest.raises(catherd.CatherdError, match=message):
        plane.train(**fields)

    assert stub.requests == []


def test_a_spec_file_is_read_as_the_cli_reads_it(stub, plane):
    Path("specs").mkdir()
    Path("specs/a.csv").write_text("rows")
    text = "name: no\ntags: {day: 2023-04-01}\ntrain: {data: [a.csv], params: {eta: 1e-3, depth: 010}}"
    Path("specs/job.yaml").write_text(text, encoding="utf-16")
    Path("twice.yaml").write_text("name: a\nname: b")

    plane.submit("specs/job.yaml")

    assert (stub.spec["name"], stub.spec["tags"]) == ("no", {"day": "2023-04-01"})
    assert stub.spec["train"]["params"] == {"eta": 0.001, "depth": 10}
    assert stub.stored(stub.spec["train"]["data"][0]) == b"rows"
    with pytest.raises(catherd.CatherdError, match="twice"):
        plane.submit("twice.yaml")


def test_a_long_list_of_jobs_goes_as_a_file(stub, plane):
    jobs = [{"command": {"argv": [str(i)]}} for i in range(1001)]

    plane.submit(jobs, max_in_flight=5)

    assert stub.spec["maxInFlight"] == 5
    assert [json.loads(line) for line in stub.stored(stub.spec["source"]).splitlines()] == jobs


def test_many_scenes_of_other_days_stay_here_unless_the_group_maps_them(stub, plane, monkeypatch):
    monkeypatch.setitem(IMAGERY, "maxSpareBytes", 1)
    for year in (2022, 2023, 2024):
        Path(f"{year}0501.tif").write_text("pixels")
    sample = {"at": DATA, "imagery": {"files": "{date}.tif", "dates": ["2023-01-01", "2023-12-31"]}}
    predict = {"model": DATA, "imagery": {"dates": ["2024-01-01", "2024-12-31"]}}

    plane.submit([{"sample": sample}, {"predict": predict}])

    folder = "only-2023-01-01-to-2024-12-31"
    assert {key.partition("/")[2] for key in stub.objects} == {f"{folder}/202{i}0501.tif" for i in (3, 4)}


@pytest.mark.parametrize(("bands", "sent"), [(["red", "nir"], ["qa", "sr"]), (["qa"], ["qa"])])
def test_files_are_left_out_only_if_each_band_has_its_own(tmp_path, bands, sent):
    for name in ("qa", "sr"):
        (tmp_path / f"{name}.tif").write_bytes(b"II*")

    [parcel] = parcels_of_pattern("{band}.tif", tmp_path, Wanted((*bands, "qa"), None), "files")

    assert [file.name for file in parcel.files] == [f"{name}.tif" for name in sent]
