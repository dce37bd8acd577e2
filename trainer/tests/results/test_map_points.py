import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

from catherd.results import map_points
from catherd.results.colours import class_colours, colours_around, hex_code
from catherd.results.map_points import Plotted, write_map_points

COLUMNS = ("longitude", "latitude", "row", "label", "predicted")


def read(content):
    """The document, and its points as a table."""
    document = json.loads(content)
    return document, pd.DataFrame({name: document[name] for name in COLUMNS})


def written(points):
    files = {}
    write_map_points(SimpleNamespace(write=lambda name, content, _: files.update({name: content})), points)
    return files.get("map-points.json")


@pytest.fixture
def located():
    """In metres, with noisy labels, so that a validation errs where a fit to the same rows does not."""
    random = np.random.RandomState(0)
    east, north = (start + random.randint(0, 9000, 200) for start in (500_000.0, 5_600_000.0))
    band = random.normal(size=200)
    crop = np.where(band + random.normal(size=200) > 0, "maize", "water")
    return {"east": east, "north": north, "B04": band, "B08": random.normal(size=200), "target": crop}


UTM = {"x": "east", "y": "north", "crs": "EPSG:32631"}


def test_a_training_gives_the_validations_predictions_and_none_for_rows_that_were_only_fitted(
    train, parquet, located
):
    run = train(parquet(located), coordinates=UTM, validation={"fraction": 0.3})

    document, points = read(run.file("map-points.json").read_bytes())
    names = np.array([one["label"] for one in document["classes"]])
    scored, validated = points.dropna(), run.validated
    assert (scored.row + 1).tolist() == validated.row.tolist()
    assert names[scored.predicted.astype(int)].tolist() == validated.prediction.tolist()
    assert names[points.label].tolist() == located["target"].tolist()
    wrong = int((validated.prediction != validated.target).sum())
    assert 0 < wrong == sum(one["wrong"] for one in document["classes"])
    assert document["counts"] == {"points": 200, "located": 200, "scored": len(validated), "wrong": wrong}
    assert document["files"] == [{"name": validated.file[0], "rows": 200}]
    degrees = Transformer.from_crs(32631, 4326, always_xy=True).transform(located["east"], located["north"])
    np.testing.assert_allclose([points.longitude, points.latitude], degrees, atol=1e-6, rtol=0)


def test_without_validation_no_row_is_scored(train, parquet, located):
    document, points = read(train(parquet(located), coordinates=UTM).file("map-points.json").read_bytes())

    assert (document["counts"]["scored"], points.predicted.count()) == (0, 0)


def test_a_regressions_largest_tenth_of_errors_counts_as_wrong(train, parquet, located):
    located["target"] = 10 * located["B04"] + located["B08"] ** 2
    run = train(parquet(located), coordinates=UTM, task="regression", validation={"folds": 2})

    document, points = read(run.file("map-points.json").read_bytes())
    np.testing.assert_allclose(points[["label", "predicted"]], run.validated[["target", "prediction"]])
    assert ((points.predicted - points.label).abs() > document["largeError"]).sum() == 20
    assert (document["classes"], document["counts"]["wrong"]) == ([], 20)


def test_samples_without_locations_leave_no_file(train, parquet, samples):
    assert not train(parquet(samples)).file("map-points.json").exists()


def test_points_without_a_place_are_counted_and_not_drawn():
    lon, lat = np.array([[4.5, np.nan, 0, np.inf], [50.5, 1, 0, 1]])

    document, points = read(written(Plotted((lon, lat))))

    assert (document["counts"]["points"], document["counts"]["located"]) == (4, 1)
    assert points.longitude.tolist() == [4.5]
    assert written(Plotted((lon[1:], lat[1:]))) is None


def test_of_a_million_a_fair_share_is_drawn_with_the_rare_class_and_then_more_wrong_ones():
    size, random = 1_000_000, np.random.default_rng(1)
    labels = np.where(np.arange(size) < 5, 2, np.arange(size) % 2)
    predicted = np.where(random.random(size) < 0.1, (labels + 1) % 2, labels).astype(float)
    classes = [True, 2.0, 2**60]
    points = Plotted(
        tuple(random.uniform(1, 60, (2, size))),
        (),
        np.arange(size),
        labels,
        predicted,
        classes,
        [(0, 0, 0)] * 3,
    )

    content = written(points)

    document, drawn = read(content)
    fair, more = drawn[: document["fair"]], drawn[document["fair"] :]
    assert (len(fair), len(more)) == (map_points.MAX_POINTS, map_points.MAX_MORE_WRONG)
    assert len(content) < 1_100_000
    assert drawn.row.is_unique
    assert (fair.label != fair.predicted).mean() == pytest.approx(0.1, abs=0.01)
    assert (more.label != more.predicted).all()
    assert (fair.label == 2).sum() == 5
    assert document["counts"]["wrong"] == (labels != predicted).sum()
    assert [one["label"] for one in document["classes"]] == ["true", "2", str(2**60)]


def test_a_label_that_no_model_learns_does_not_shift_the_colours_of_the_others():
    first, unlearnt, last = colours_around(["a", "b", "c"], ["c", "a"])

    assert [first, last] == class_colours(["a", "c"], {})
    assert hex_code(unlearnt) not in (hex_code(first), hex_code(last))
