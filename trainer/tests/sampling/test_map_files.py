"""What a sampling leaves for the console's map."""

import json

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer

from catherd.results.colours import hex_code
from tests.sampling.fields import CRS, MONTHLY, box, parcels, rows_of

pytestmark = pytest.mark.usefixtures("series")


def json_of(run, name):
    return json.loads(run.file(name).read_bytes())


def on_grid(lon, lat):
    return Transformer.from_crs(4326, CRS, always_xy=True).transform(lon, lat)


def test_a_class_has_one_colour_from_the_samples_to_the_map(sample, labels, train, predict):
    shapes, _ = parcels()
    # "a z" sorts before "ab" in a model, and after it here. The clouds leave "aa" without a sample.
    crops = ["ab"] * 6 + ["a z"] * 6 + ["aa"]
    sampled = sample(labels([*shapes, box(60, 2, 2, 2)], crop=crops), target="crop", accept=["LABELS_LOST"])
    model = train(sampled.file("samples.parquet"), target="crop")

    mapped = predict(model)

    ours, trained = (json_of(run, "map-points.json") for run in (sampled, model))
    colours = {one["label"]: one["color"] for one in ours["classes"] if one["points"]}
    assert colours == {one["label"]: one["color"] for one in trained["classes"]}
    with rasterio.open(mapped.file("prediction.tif")) as raster:
        palette, legend = raster.colormap(1), json_of(mapped, "classes.json")
    assert colours == {one["label"]: hex_code(palette[one["value"]][:3]) for one in legend}
    assert sampled.metrics["colors"] == [one["color"] for one in ours["classes"]]
    rows = rows_of(sampled)
    assert ours["row"] == rows.sample_id.tolist()
    assert [ours["classes"][index]["label"] for index in ours["label"]] == rows.crop.tolist()
    centres = shapely.get_coordinates(shapely.from_wkb(rows.geometry)).T
    np.testing.assert_allclose(on_grid(ours["longitude"], ours["latitude"]), centres, atol=0.1, rtol=0)


def test_measurements_are_given_as_they_are(sample, labels):
    tonnes = np.linspace(1.25, 9.7, 12)

    points = json_of(sample(labels(parcels()[0], t=tonnes), target="t", perPolygon=1), "map-points.json")

    assert (points["classes"], points["label"], points["predicted"]) == ([], tonnes.tolist(), None)


def test_a_plan_leaves_the_footprints_of_its_parts_and_apart_those_that_it_reuses(sample, labels, tmp_path):
    shapes = [box(1, 1, 3, 3), box(20, 1, 4, 2), box(1, 33, 2, 5)]
    path, imagery = labels(shapes), MONTHLY | {"files": [f"{tmp_path}/scenes/{{band}}_{{date}}.tif"]}

    def step(name, **told):
        told |= {"step": name, "folder": f"{tmp_path}/split/"}
        run = sample(path, imagery=imagery, env={"CATHERD_SPLIT": json.dumps(told)}, partPixels=16)
        assert run.exit_code == 0, run.log
        return run

    first = json_of(step("plan", planFile="plan.json"), "map-parts.json")
    step("part", plan=json.loads((tmp_path / "split/plan.json").read_bytes())["name"], part=1)
    again = json_of(step("plan", planFile="again.json"), "map-parts.json")

    footprints = [shapely.Polygon(np.transpose(on_grid(*np.transpose(one)))) for one in first["parts"]]
    assert shapely.hausdorff_distance(footprints, shapes).max() < 0.2
    assert first["reused"] == []
    assert (again["parts"], again["reused"]) == (first["parts"][::2], first["parts"][1:2])
