import base64
import io
import json
import re
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image
from pyproj import Geod, Transformer
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from catherd.entry import Context
from catherd.feedback import Feedback
from catherd.imagery.grid import Grid
from catherd.imagery.legend import CLASSES_TAG
from catherd.kinds import parse_spec
from catherd.predicting import joining
from catherd.predicting.map_files import PART_NAME, MapFiles, check_map
from catherd.predicting.model import Prediction
from catherd.problem import Problem
from catherd.storage.writing import write_file
from tests.scenes import GRID

WHOLE = Grid(750, 40, CRS.from_string(GRID["crs"]), GRID["transform"])
PLACES = [Window(0, 0, 301, 40), Window(301, 0, 300, 17), Window(301, 17, 300, 23), Window(601, 0, 149, 40)]
RANDOM = np.random.RandomState(0)
INDICES, CONFIDENCE = RANDOM.randint(3, size=(40, 750)), RANDOM.rand(40, 750).astype("f4")
# The last part is all sea.
IS_PREDICTED = (RANDOM.rand(40, 750) < 0.9) & (np.arange(750) < 601)


class Job:
    def __init__(self, folder, classes=("forest", "maize", "water"), grid=WHOLE, **fields):
        folder.mkdir()
        self.folder, self.grid, self.out = folder, grid, folder / "out"
        self.model = SimpleNamespace(facts=SimpleNamespace(classes=classes), outputs=1, location="model.cbm")
        spec = parse_spec({"predict": {"model": "model.cbm", **fields}})
        self.context = Context(spec, folder, {"CATHERD_OUTPUT_URI": str(self.out)}, Feedback(), folder)
        self.spec = spec.block

    def part(self, place, store=None):
        folder, known = (
            self.folder / f"{place.row_off}-{place.col_off}",
            IS_PREDICTED[place.toslices()].ravel(),
        )
        folder.mkdir()
        files = MapFiles(self.model, self.spec, self.grid, folder, place)
        indices, confidence = (values[place.toslices()].ravel()[known] for values in (INDICES, CONFIDENCE))
        prediction = (
            Prediction(indices[None], confidence)
            if self.model.facts.classes
            else Prediction(confidence[None])
        )
        for cog, pixels in zip(files.cogs, files.pixels_of(prediction, known), strict=True):
            draft = cog.draft(place, (64, 512))
            draft.write(
                Window(0, 0, place.width, place.height), pixels.reshape(-1, place.height, place.width)
            )
            draft.close()
        stored = f"{store or self.folder}/parts/{folder.name}"
        for name, (path, media_type) in files.finish(1, known.sum()).items():
            write_file(stored, name, path, media_type)
        return stored

    def join(self, folders, dates=None):
        predicted = joining.join_map(self.model, self.spec, self.grid, folders, self.context, dates)
        for name, (content, media_type) in predicted.files.items():
            self.context.write(name, content, media_type)
        return predicted

    def run(self, places=PLACES, store=None, dates=None):
        return self.join([self.part(place, store) for place in places], dates)

    def read(self, name, **options):
        with rasterio.open(self.out / name, **options) as file:
            return file.read()


@pytest.mark.parametrize("classes", [("forest", "maize", "water"), (-1, 5, 40_000), None])
def test_a_map_in_parts_is_the_map_in_one(tmp_path, bucket, classes):
    one, split = Job(tmp_path / "one", classes), Job(tmp_path / "split", classes)

    expected, found = one.run([Window(0, 0, 750, 40)]), split.run(store=f"s3://{bucket}")

    assert list(found.files) == list(expected.files)
    assert list(found.files)[-1] == "prediction.tif"
    assert found.distribution.describe() == expected.distribution.describe()
    assert found.metrics == expected.metrics == {"pixels": IS_PREDICTED.sum()}
    np.testing.assert_array_equal(found.picture, expected.picture)
    for name in (name for name in found.files if name.endswith(".tif")):
        for options in ({}, {"overview_level": 0}):
            np.testing.assert_array_equal(split.read(name, **options), one.read(name, **options))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:3857", Affine(1000, 0, 0, 0, -9000, 9_000_000)),
        ("EPSG:4326", Affine(0.01, 0, 200, 0, 0.2, 50)),
        ("EPSG:2264", Affine(100, 20, 2_000_000, 20, -100, 700_000)),
    ],
)
def test_a_class_has_its_area_on_the_ground_however_the_map_is_cut(tmp_path, crs, transform):
    grid = replace(WHOLE, crs=CRS.from_string(crs), transform=transform)
    one, split = (Job(tmp_path / name, grid=grid) for name in ("one", "split"))

    found = split.run().distribution.describe()

    assert found == one.run([Window(0, 0, 750, 40)]).distribution.describe()
    to_degrees, geod = Transformer.from_crs(crs, 4326, always_xy=True), Geod(ellps="WGS84")
    # Pixels of one row are alike in each of these.
    corners = [
        transform @ (np.array([300, 301, 301, 300]), row + np.array([0, 0, 1, 1])) for row in range(40)
    ]
    row_m2 = np.abs([geod.polygon_area_perimeter(*to_degrees.transform(*one))[0] for one in corners])
    expected = [(IS_PREDICTED & (index == INDICES)).sum(axis=1) @ row_m2 / 1e4 for index in range(3)]
    assert found["hectares"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("crs", [None, CRS.from_wkt('LOCAL_CS["site",UNIT["metre",1]]')])
def test_a_map_that_is_not_on_the_earth_has_counts_but_no_areas(tmp_path, crs):
    described = Job(tmp_path / "job", grid=replace(WHOLE, crs=crs)).run().distribution.describe()

    assert described == {"counts": np.bincount(INDICES[IS_PREDICTED]).tolist()}


def test_much_confidence_comes_as_tiles_with_an_index(tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "MAX_JOINED_CONFIDENCE_BYTES", 1000)
    job = Job(tmp_path / "job")

    job.run()

    moved = job.out = job.out.rename(tmp_path / "elsewhere")
    np.testing.assert_array_equal(job.read("confidence.vrt")[0], np.where(IS_PREDICTED, CONFIDENCE, np.nan))
    assert not (moved / "confidence.tif").exists()
    assert json.loads((moved / "item.json").read_text())["assets"]["confidence"]["href"] == "confidence.vrt"
    with rasterio.open(moved / "confidence/row-0000017-column-0000301.tif") as tile:
        [[value]] = tile.sample([WHOLE.transform @ (550.5, 30.5)])
    assert (value, len(list((moved / "confidence").iterdir()))) == (CONFIDENCE[30, 550], 3)


@pytest.mark.parametrize("most_bytes", [1000, 1 << 30])
def test_progress_rises_once_over_all_files(tmp_path, monkeypatch, most_bytes):
    monkeypatch.setattr(joining, "MAX_JOINED_CONFIDENCE_BYTES", most_bytes)
    job, told = Job(tmp_path / "job"), []
    monkeypatch.setattr(
        job.context.feedback, "progress", lambda _, iteration, iterations: told.append(iteration)
    )

    job.run()

    assert told == sorted(set(told))
    assert told[0] < 50 < told[-1] <= 100


def test_gdal_qgis_and_the_item_get_the_same_legend(tmp_path):
    names = ["forest", 'blé <b> & "orge"', "a\x1bb"]
    job = Job(tmp_path / "job", names, colors={names[1]: "#e6b800"})

    counts = job.run(dates=("2024-04-01", "2024-09-30")).distribution.describe()["counts"]

    shown = [*names[:2], "a\\x1bb"]
    # A copy as a VRT spells out what GDAL has read of the side file.
    rasterio.shutil.copy(job.out / "prediction.tif", tmp_path / "seen.vrt", driver="VRT")
    seen = ElementTree.parse(tmp_path / "seen.vrt")
    assert [one.text for one in seen.iter("Category")] == shown
    assert [one.text for one in list(seen.iter("Row"))[1]] == [
        "1",
        str(counts[1]),
        names[1],
        "230",
        "184",
        "0",
    ]
    style = [one.attrib for one in ElementTree.parse(job.out / "prediction.qml").iter("paletteEntry")]
    assert ([one["label"] for one in style], style[1]["color"]) == (shown, "#e6b800")
    with rasterio.open(job.out / "prediction.tif") as file:
        assert file.colormap(1)[1] == (230, 184, 0, 255)
        assert json.loads(file.tags()[CLASSES_TAG]) == json.loads((job.out / "classes.json").read_text())
    item = json.loads((job.out / "item.json").read_text())
    wheat = item["assets"]["prediction"]["raster:bands"][0]["classification:classes"][1]
    assert (wheat["name"], wheat["title"], wheat["color_hint"]) == ("bl___b_____orge_", names[1], "E6B800")
    assert item["bbox"] == pytest.approx([3, 50.548, 3.106, 50.552], abs=1e-3)
    assert [item["properties"][key] for key in ("proj:epsg", "datetime", "end_datetime")] == [
        32631,
        None,
        "2024-09-30T23:59:59Z",
    ]


@pytest.mark.parametrize(
    ("crs", "transform", "box", "shape"),
    [
        (
            "EPSG:32760",
            Affine(100, 0, 780_000, 0, -100, 8_150_000),
            [179.63, -16.75, -179.67, -16.70],
            "MultiPolygon",
        ),
        ("EPSG:4326", Affine(0.01, 0, 200, 0, 0.01, 10), [-160, 10, -152.5, 10.4], "Polygon"),
        ('LOCAL_CS["site",UNIT["metre",1]]', GRID["transform"], None, None),
        (None, Affine.identity(), None, None),
    ],
)
def test_the_item_places_any_grid(tmp_path, crs, transform, box, shape):
    job = Job(
        tmp_path / "job", None, replace(WHOLE, crs=crs and CRS.from_user_input(crs), transform=transform)
    )

    job.run(PLACES[:1])

    item = json.loads((job.out / "item.json").read_text())
    assert item.get("bbox") == (box and pytest.approx(box, abs=0.01))
    assert (item["geometry"] and item["geometry"]["type"]) == shape
    middle = item["properties"].get("proj:centroid")
    assert (middle and middle["lat"]) == (box and pytest.approx((box[1] + box[3]) / 2, abs=0.01))
    assert ("proj:wkt2" in item["properties"]) == bool(crs)


def test_a_part_that_is_gone_damaged_or_of_another_map_is_refused(tmp_path):
    job = Job(tmp_path / "job")
    folder = job.part(PLACES[0])
    description = tmp_path / folder / PART_NAME

    for other in (Job(tmp_path / "a", ["a", "b"]), Job(tmp_path / "b", grid=replace(WHOLE, width=300))):
        with pytest.raises(Problem, match="belongs to another map"):
            other.join([folder])
    (tmp_path / folder / "prediction.tif").unlink()
    with pytest.raises(Problem) as gone:
        job.join([folder])
    assert (gone.value.code, "catherd rerun" in gone.value.remedy) == ("INPUT_UNREACHABLE", True)
    assert not (job.out / "prediction.tif").exists()
    description.write_bytes(description.read_bytes()[:-5])
    with pytest.raises(Problem, match="description is damaged"):
        job.join([folder])


def test_a_map_that_spans_too_much_is_refused(tmp_path):
    job = Job(tmp_path / "job")

    check_map(job.model, job.spec, replace(WHOLE, width=1 << 20, height=1 << 20))
    with pytest.raises(Problem, match="would span 1,048,577 by 1,048,576 pixels"):
        check_map(job.model, job.spec, replace(WHOLE, width=(1 << 20) + 1, height=1 << 20))


def test_a_job_draws_its_preview_and_report_in_the_maps_colours(predict, train, parquet, samples, raster):
    model, scene = train(parquet(samples)), raster("a.tif", 1 + 2 * CONFIDENCE, CONFIDENCE[::-1])

    run = predict(model, rasters=[scene], colors={"2": "#123456"})

    preview = Image.open(io.BytesIO(run.file("preview.png").read_bytes()))
    assert {colour: count for count, colour in preview.getcolors(10_000)}[0x12, 0x34, 0x56] > 1000
    report = run.file("report.html").read_text()
    bare = Image.open(io.BytesIO(base64.b64decode(re.search(r"image/png;base64,([^\"]+)", report)[1])))
    assert ("#123456" in report, bare.mode, len(bare.getcolors()) <= 3) == (True, "RGBA", True)
    refused = predict(model, rasters=[scene], colors={"4": "#123456"})
    refused.failed("BAD_PARAMS", "'4'", "'1', '2', '3'")
    assert "Features are matched" not in refused.log
