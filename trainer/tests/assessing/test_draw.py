import json

import numpy as np
import pytest

from catherd.assessing.sizing import allocate, sample_size
from tests.assessing.maps import GRID, NAMES


def test_olofssons_sample_has_641_points():
    assert sample_size(np.array([0.02, 0.015, 0.32, 0.645]), np.array([0.7, 0.6, 0.9, 0.95]), 0.01) == 641


def test_rare_classes_get_their_least_and_tiny_ones_all_their_pixels():
    pixels = np.array([600_000, 300_000, 1000, 7])

    assert allocate(600, 50, pixels * 0.09, pixels).tolist() == [362, 181, 50, 7]


def test_a_draw_is_seeded_shuffled_and_hides_the_maps_answer(assess, land):
    first, again, other = (
        assess(land.path, draw={"points": 300, "minPerClass": 40, "seed": seed}, target="crop")
        for seed in (1, 1, 2)
    )

    points, mapped = first.points, first.labelled(land.mapped).target
    assert list(points) == ["id", "crop", "longitude", "latitude", "stamp", "x", "y"]
    assert points.id.tolist() == list(range(1, 301))
    assert points.crop.isna().all()
    assert not points.duplicated(["x", "y"]).any()
    assert ((mapped == 4).sum(), mapped[:40].nunique()) == (40, 4)
    assert points.equals(again.points)
    assert not points.equals(other.points)


def test_a_standard_error_sizes_the_sample(assess, land):
    run = assess(land.path, draw={"standardError": 0.02, "expectedAccuracy": {"4": 0.9}})

    hectares, sizes = np.array(
        [(one["hectares"], one["points"]) for one in run.metrics["design"]["strata"]]
    ).T
    variances = (hectares / hectares.sum()) ** 2 * np.array([0.1875] * 3 + [0.09]) / sizes
    assert 0.0199 < variances.sum() ** 0.5 <= 0.02


def test_too_few_points_for_the_classes_fail(assess, land):
    assess(land.path, draw={"points": 100, "minPerClass": 50}).failed("BAD_PARAMS", "to 200 or more")


def test_a_sample_comes_back_through_a_spreadsheet(assess, land, tmp_path):
    points = assess(land.path, draw={"points": 200}).labelled(land.truth)
    named = points.target.map(NAMES)
    typed = named.where(points.id % 2 == 0, " " + named.str.upper().str.replace(" ", "_"))
    points.to_csv("plain.csv")
    saved = [
        (points.assign(target=points.target * 1.0).sort_values("target"), {"sep": ";", "decimal": ","}, None),
        (points[["x", "y", "target"]].rename(columns=str.upper), {}, None),
        (points.assign(target=typed).round(5), {"sep": "\t", "encoding": "utf-16"}, NAMES),
    ]
    expected = list(assess(land.path, tmp_path / "plain.csv").areas.values())

    for table, form, classes in saved:
        table.to_csv("saved.csv", index=False, **form)
        assert list(assess(land.path, tmp_path / "saved.csv", classes=classes).areas.values()) == expected


@pytest.fixture
def comes_back(assess, land, tmp_path):
    points = assess(land.path, draw={"points": 200}).labelled(land.truth)

    def run(change, path=land.path, **fields):
        change(points).to_csv("back.csv", index=False)
        return assess(path, tmp_path / "back.csv", **fields)

    return run


def test_points_without_a_label_fail(comes_back):
    def skip_two(points):
        return points.assign(
            target=points.target.astype(str).mask(points.id == 7, "").mask(points.id == 9, "?")
        )

    comes_back(skip_two).refused("UNLABELLED_POINTS", "2 of 200", "id 7, id 9")
    assert comes_back(skip_two, accept=["UNLABELLED_POINTS"]).metrics["samples"] == 198


def test_deleted_rows_are_noticed_unless_they_are_the_last(comes_back):
    assert "MISSING_POINTS" not in comes_back(lambda points: points[:120]).warnings
    assert "id 5" in comes_back(lambda points: points[points.id != 5]).warnings["MISSING_POINTS"]
    comes_back(lambda points: points[points.target != 2]).refused("MISSING_POINTS")


def test_a_loss_that_could_move_the_estimate_fails(comes_back):
    comes_back(lambda points: points[points.id % 20 != 1]).refused("MISSING_POINTS", "lacks 10 points")


def test_drawn_points_may_lie_off_a_map_only_if_it_was_cut(comes_back, land, raster):
    def mangle(points):
        return points.assign(longitude=points.longitude.mask(points.id % 3 == 0, points.longitude * 1000))

    comes_back(mangle).refused("MISSING_POINTS", "66 points, now off the map")
    cut = comes_back(lambda points: points, raster("cut.tif", land.mapped[:120], **GRID))
    assert cut.metrics["design"]["leftOut"]["offMap"] > 40
    assert "MISSING_POINTS" not in cut.warnings


def test_an_added_point_off_the_map_is_only_counted(comes_back):
    def add(points):
        return points.reindex(range(201)).fillna({"longitude": 3, "latitude": 4, "target": 1})

    assert comes_back(add).metrics["design"]["leftOut"]["offMap"] == 1


def test_classes_that_are_joined_after_the_draw_keep_their_weights(comes_back):
    joined = {1: "other", 2: "maize", 3: "bare soil", 4: "other"}
    apart = comes_back(lambda points: points).areas

    for change in (lambda points: points), (lambda points: points.drop(columns="stamp")):
        run = comes_back(change, classes=joined)
        assert run.areas["other"]["areaHa"] == pytest.approx(apart["1"]["areaHa"] + apart["4"]["areaHa"])
    assert "4 pixel values of the map" in run.file("report.html").read_text()


def test_a_sample_that_was_drawn_by_joined_classes_keeps_those_strata(assess, land, tmp_path):
    joined = {1: "other", 2: "maize", 3: "other", 4: "water"}
    assess(land.path, draw={"points": 200}, classes=joined).labelled(land.truth).to_csv("back.csv")

    design = assess(land.path, tmp_path / "back.csv", classes=joined).metrics["design"]

    assert (len(design["strata"]), design["isDrawn"], design["isByMapClass"]) == (3, True, True)


def test_points_that_were_added_fail(comes_back):
    run = comes_back(lambda points: points.assign(stamp=points.stamp.mask(points.id > 198)))

    run.refused("NOT_A_PROBABILITY_SAMPLE", "gained 2 points")


def test_a_sample_of_another_map_needs_that_as_strata(comes_back, land, raster):
    better = raster("better.tif", land.truth, **GRID)

    comes_back(lambda points: points, better).refused("OTHER_STRATA", "assess.strata")
    assert comes_back(lambda points: points, better, strata=land.path).metrics["accuracy"] == pytest.approx(1)


def test_a_map_that_is_larger_than_what_was_sampled_fails(comes_back, land, raster):
    larger = raster("larger.tif", np.tile(land.mapped, 2), **GRID)

    comes_back(lambda points: points, larger).refused("UNSAMPLED_AREA", "drawn from 3,600 ha")
    comes_back(lambda points: points, larger, strata=land.path).refused(
        "UNSAMPLED_AREA", "3,600 of the map's 7,200"
    )


def test_the_consoles_map_gets_drawn_points_without_a_class_and_the_reference_with_both(assess, land):
    drawn = assess(land.path, draw={"points": 200})
    labelled = drawn.labelled(land.truth)
    labelled.to_csv("labelled.csv")

    assessed = assess(land.path, drawn.folder.parent / "labelled.csv")

    blind, judged = (json.loads(run.file("map-points.json").read_bytes()) for run in (drawn, assessed))
    assert (blind["classes"], blind["label"], blind["predicted"]) == ([], None, None)
    assert blind["longitude"] == pytest.approx(labelled.longitude.tolist(), abs=1e-6)
    names = np.array([int(one["label"]) for one in judged["classes"]])
    mapped = drawn.labelled(land.mapped).target
    assert names[judged["label"]].tolist() == labelled.target[judged["row"]].tolist()
    assert names[judged["predicted"]].tolist() == mapped[judged["row"]].tolist()
    assert 0 < judged["counts"]["wrong"] == (mapped != labelled.target).sum()
