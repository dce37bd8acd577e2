"""A map in parts equals the map in one, and so does all that is said of it."""

import json
import os
import re

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.control import GroundControlPoint

from catherd.check import check
from catherd.predicting import estimate
from catherd.predicting.maps import Map
from tests.predicting.maps import COVER, Plane, placed, write_series, write_shapes
from tests.scenes import BANDS, GRID, pixels, scene, shifted

PRIVATE = {"CATHERD_ALLOW_PRIVATE_URLS": "1"}


@pytest.fixture
def plane(predict, tmp_path):
    return lambda model, **fields: Plane(predict, tmp_path / "split", model, PRIVATE, **fields)


@pytest.fixture
def land(raster):
    return raster("land.tif", *scene(), descriptions=BANDS)


def assert_same_results(joined, whole):
    assert joined.metrics == whole.metrics
    assert {path.name for path in joined.file("").iterdir()} == {
        path.name for path in whole.file("").iterdir()
    }
    for name in ("prediction.tif", "confidence.tif"):
        np.testing.assert_array_equal(pixels(joined, name).data, pixels(whole, name).data)
        with rasterio.open(joined.file(name)) as ours, rasterio.open(whole.file(name)) as theirs:
            assert (ours.crs, ours.transform, str(ours.gcps[1])) == (
                theirs.crs,
                theirs.transform,
                str(theirs.gcps[1]),
            )
            assert [(one.row, one.x) for one in ours.gcps[0]] == [(one.row, one.x) for one in theirs.gcps[0]]
    pages = [re.sub(r"[-\d]+ [:\d]+ UTC", "", run.file("report.html").read_text()) for run in (joined, whole)]
    assert pages[0] == pages[1]


def test_a_reprojected_region_with_cloudy_parts_and_warnings(plane, predict, cover_model, tmp_path):
    corner = shapely.Polygon([(-30, 2), (70, 2), (70, 45), (40, 45), (40, 14), (-30, 14)])
    fields = {
        "region": write_shapes(tmp_path / "region.parquet", [placed(corner)]),
        "imagery": {"files": [write_series(tmp_path / "scenes")], "crs": "EPSG:3035"},
        "partPixels": 20,
        "probabilities": True,
    }
    split = plane(cover_model, **fields)

    joined, whole = split.run(), predict(cover_model, env=PRIVATE, **fields)

    assert_same_results(joined, whole)
    assert list(joined.warnings) == ["NO_SCENE"]
    squares = np.prod(np.ceil(np.array(pixels(whole).shape[1:]) / 20))
    assert 5 < len(split.numbers) <= squares - 5
    assert re.fullmatch(
        r"around 3\.00\d E, 50\.55\d N: rows 0 to 19, columns .*", split.plan["parts"][0]["place"]
    )


def test_overlapping_tiles_of_which_a_part_opens_only_its_own(plane, predict, land_model, raster, web_server):
    sea = np.zeros((6, 32, 48), np.uint16)
    tiles = {"a": (scene(1), 0, 0), "b": (scene(2), 10, 37), "sea": (sea, 32, 100)}
    for name, (bands, row, column) in tiles.items():
        raster(f"{name}.tif", *bands, descriptions=BANDS, transform=shifted(row, column), nodata=0)
    fields = {"rasters": [f"{web_server.url}/{name}.tif" for name in tiles], "partPixels": 32}
    split = plane(land_model(), **fields)

    assert_same_results(split.run(), predict(land_model(), env=PRIVATE, **fields))

    web_server.sent.clear()
    split.part(0)
    assert (len(split.numbers), {name for name, *_ in web_server.sent}) == (7, {"a.tif"})


def test_control_points_survive(plane, predict, land_model, raster):
    points = [
        GroundControlPoint(row, column, 3 + column / 99, 50 - row / 99)
        for row in (0, 32)
        for column in (0, 48)
    ]
    path = raster("raw.tif", *scene(), descriptions=BANDS, transform=None, crs="EPSG:4326", gcps=points)
    fields = {"rasters": [path], "partPixels": 32}

    assert_same_results(plane(land_model(), **fields).run(), predict(land_model(), **fields))


def test_the_whole_map_is_judged_before_any_part(plane, land_model, raster):
    split = plane(
        land_model(), rasters=[raster("raw.tif", *scene() + 1000, descriptions=BANDS)], partPixels=16
    )

    split.begin().refused("OUT_OF_RANGE", "`offset: -1000`")

    assert split.plan is None


@pytest.mark.parametrize("fields", [{}, {"partPixels": 64}])
def test_a_small_map_stays_one_job(plane, land_model, land, fields):
    split = plane(land_model(), rasters=[land], **fields)

    assert split.begin().metrics["pixels"] == 32 * 48
    assert not split.folder.exists()


def test_even_a_small_map_tells_in_a_plan_what_its_reader_pays(predict, cover_model, tmp_path, paid_scenes):
    fields = {"imagery": {"files": [write_series(tmp_path / "paid")]}}
    near = Plane(predict, tmp_path / "near", cover_model, {"AWS_REGION": "us-west-2"}, **fields)
    far = Plane(predict, tmp_path / "far", cover_model, {"AWS_REGION": "eu-central-1"}, **fields)

    joined, whole = far.run(), near.begin()

    assert_same_results(joined, whole)
    assert not near.folder.exists()
    checked = json.loads(predict(cover_model, driver=check, **fields).file("check.json").read_bytes())
    usd = pytest.approx(checked["estimate"]["bytes"] * paid_scenes, abs=0.01)
    assert [part["transferUsd"] for part in far.plan["parts"]] == [usd]


def test_a_rerun_repeats_only_what_is_missing_or_outdated(plane, land_model, land):
    split = plane(land_model(), rasters=[land], partPixels=32)
    split.run()
    (split.folder / split.plan["name"] / "1/confidence.tif").unlink()

    split.join().failed("INPUT_UNREACHABLE", "part 1", "catherd rerun")
    split.begin()
    assert (split.numbers, split.plan["reused"]) == ([1], 1)
    split.part(1)
    assert split.begin().metrics["pixels"] == 32 * 48
    split.fields["scale"] = 1.01
    split.begin()
    assert split.numbers == [0, 1]
    os.utime(land, (0, 0))
    split.part(0).failed("INPUT_UNREACHABLE", "land.tif has changed")


def test_scenes_that_are_overwritten_never_give_a_map_of_old_and_new(plane, predict, cover_model, tmp_path):
    fields = {"imagery": {"files": [write_series(tmp_path / "scenes")]}, "partPixels": 40}
    split = plane(cover_model, **fields)
    split.begin()
    name, (first, *others) = split.plan["name"], split.numbers
    split.part(first)
    write_series(tmp_path / "scenes", cover=COVER[::-1])
    for number in others:
        split.part(number)

    split.join().failed("INPUT_UNREACHABLE", ".tif changed while the job ran", "catherd rerun")
    split.begin()
    assert (split.plan["name"], split.numbers) == (name, [first])
    split.part(first)
    assert_same_results(split.join(), predict(cover_model, env=PRIVATE, **fields))


def test_a_changed_side_file_is_a_changed_raster(plane, land_model, land):
    split = plane(land_model(), rasters=[land], partPixels=32)
    split.begin()
    nodata = '<PAMRasterBand band="1"><NoDataValue>7</NoDataValue></PAMRasterBand>'
    land.with_suffix(".tif.aux.xml").write_text(f"<PAMDataset>{nodata}</PAMDataset>")

    split.part(0).failed("INPUT_UNREACHABLE", "land.tif has changed")


def test_damaged_files_of_the_planning_are_a_problem(plane, land_model, land):
    split = plane(land_model(), rasters=[land], partPixels=32)
    split.begin()
    (split.folder / split.plan["name"] / "source.json").write_text('{"versions": 3}')

    split.part(0).failed("INPUT_UNREACHABLE", "is damaged", "catherd rerun")


def test_parts_that_are_too_many_are_refused(plane, land_model, raster):
    path = raster("large.tif", *np.zeros((6, 1616, 1616), np.uint8), descriptions=BANDS, compress="zstd")

    plane(land_model(), rasters=[path], partPixels=16).begin().failed("BAD_PARAMS", "10,000", "partPixels")


@pytest.mark.parametrize("is_tiled", [True, False])
def test_a_long_job_gets_parts_of_a_few_minutes_that_follow_its_blocks(
    plane, predict, land_model, tmp_path, monkeypatch, is_tiled
):
    """The file is all holes, and no pixel of it is read."""
    side, layout = 20_000, {"tiled": True, "blockxsize": 512, "blockysize": 512} if is_tiled else {}
    with rasterio.open(
        tmp_path / "large.tif", "w", "GTiff", side, side, 6, dtype="uint16", sparse_ok=True, **GRID, **layout
    ) as file:
        file.descriptions = BANDS
    monkeypatch.setattr(estimate, "CPU_SECONDS_PER_PIXEL", 1e-5)
    monkeypatch.setattr(Map, "_judge_and_time", lambda *_: 1)
    monkeypatch.setattr(Map, "_judge_quickly", lambda *_: True)
    region = write_shapes(
        tmp_path / "region.parquet", [placed(shapely.Polygon([(700, 700), (side, 700), (700, side)]))]
    )
    fields = {"rasters": [tmp_path / "large.tif"], "region": region}
    split = plane(land_model(), **fields)

    split.begin()

    folder = split.folder / split.plan["name"]
    places = [json.loads((folder / f"assignment-{one}.json").read_bytes())["place"] for one in split.numbers]
    seconds = [part["seconds"] for part in split.plan["parts"]]
    assert 60 < max(seconds) < 400
    if is_tiled:
        assert all(column % 512 == row % 512 == 0 for column, row, *_ in places)
        assert len(places) < 25
    else:
        assert len({column for column, *_ in places}) == 1
    found = json.loads(predict(land_model(), driver=check, **fields).file("check.json").read_bytes())[
        "estimate"
    ]
    assert (found["parts"], found["seconds"]) == (len(places), round(sum(seconds)))
    assert found["usd"] == pytest.approx(sum(seconds) / 3600 * (2 * 0.04048 + 2 * 0.004445))
