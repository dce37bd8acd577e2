import csv
import json

import numpy as np
import pytest
import rasterio
from catboost import CatBoostClassifier
from pyproj import Transformer
from rasterio import Affine

from catherd.predicting import stack

GRID = {"crs": "EPSG:32631", "transform": Affine(10, 0, 500_000, 0, -10, 5_600_000)}
RANDOM = np.random.RandomState(0)
B04, B08 = RANDOM.uniform(0.9, 3.1, (70, 90)).astype("f4"), RANDOM.uniform(0.05, 0.95, (70, 90)).astype("f4")


@pytest.fixture
def raster(tmp_path):
    def write(name, *bands, descriptions=None, scales=None, **profile):
        path, (height, width) = tmp_path / name, bands[0].shape
        path.parent.mkdir(exist_ok=True)
        with rasterio.open(
            path, "w", "GTiff", width, height, len(bands), dtype=bands[0].dtype, **GRID | profile
        ) as file:
            file.write(np.stack(bands))
            if descriptions:
                file.descriptions = descriptions
            if scales:
                file.scales = scales
        return path

    return write


@pytest.fixture
def model(train, parquet, samples):
    return train(parquet(samples), nodata=-9999)


def pixels(run, name="prediction.tif"):
    with rasterio.open(run.file(name)) as file:
        return file.read(masked=True)


def plain(trained, *bands):
    return trained.model.predict(np.stack([band.ravel() for band in bands], axis=1)).reshape(bands[0].shape)


@pytest.mark.parametrize("layout", [{}, {"tiled": True, "blockxsize": 16, "blockysize": 16}])
def test_the_map_is_plain_catboosts_on_the_inputs_grid(predict, model, raster, monkeypatch, layout):
    monkeypatch.setattr(stack, "TILE", 32)

    run = predict(model, rasters=[raster("a.tif", B04, B08, **layout)], probabilities=True)

    assert (pixels(run)[0] == plain(model, B04, B08)).all()
    expected = model.model.predict_proba(np.stack([B04.ravel(), B08.ravel()], axis=1)).T.reshape(3, 70, 90)
    assert pixels(run, "confidence.tif").data == pytest.approx(
        np.vstack([expected.max(axis=0)[None], expected]), abs=1e-6
    )
    with rasterio.open(run.file("prediction.tif")) as file:
        assert (file.crs, file.transform, file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
            *GRID.values(),
            "COG",
        )
    assert (run.metrics["pixels"], run.warnings) == (6300, {})
    assert run.file("preview.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        ([0, 7, 255], [0, 7, 255]),
        ([-1, 5, 9], [-1, 5, 9]),
        (["1", "2", "3"], [1, 2, 3]),
        ([2001020021, 2001020022, 4001020023], [2001020021, 2001020022, 4001020023]),
        ([1, 2, 9001020023], [0, 1, 2]),
        ([1.0, 2.0, 5.0], [1, 2, 5]),
        (["<b>", "blé", "orge"], [0, 1, 2]),
    ],
)
def test_a_pixel_holds_its_label_where_it_can(
    predict, train, parquet, samples, raster, model, labels, values
):
    relabelled = train(parquet(samples | {"target": np.array(labels)[samples["target"] - 1]}))

    run = predict(relabelled, rasters=[raster("a.tif", B04, B08)])

    assert json.loads(run.file("classes.json").read_text()) == [
        {"value": v, "label": n} for v, n in zip(values, labels, strict=True)
    ]
    assert (pixels(run)[0].filled(-5 % 256) == np.array(values)[plain(model, B04, B08) - 1]).all()
    assert "<b>" not in run.file("report.html").read_text()


def test_nodata_of_the_raster_and_of_the_model_is_missing(predict, model, raster):
    red, infrared = B04.copy(), B08.copy()
    red[:10], infrared[:5], infrared[5:7] = -1, -9999, np.nan

    run = predict(model, rasters=[raster("a.tif", red, infrared, nodata=-1)])

    assert (
        pixels(run)[0].mask.all(axis=1).tolist()
        == pixels(run, "confidence.tif")[0].mask.any(axis=1).tolist()
        == [True] * 7 + [False] * 63
    )
    assert (pixels(run)[0] == plain(model, np.where(red < 0, np.nan, red), B08)).all()
    assert run.metrics["pixels"] == 63 * 90


def test_nodata_that_nothing_declares_is_noticed(predict, model, raster):
    run = predict(model, rasters=[raster("a.tif", np.where(B08 < 0.1, 65535, B04), B08)])

    assert "set predict.nodata to 65535" in run.warnings["POSSIBLE_NODATA"]


def test_a_scale_is_the_rasters_or_the_specs_and_a_wrong_one_is_noticed(predict, model, raster):
    stored = [(band * 10_000).astype("i2") for band in (B04, B08)]
    bare, declared = raster("bare.tif", *stored), raster("declared.tif", *stored, scales=[0.0001] * 2)
    expected = plain(model, *(band * 0.0001 for band in stored))

    for run in predict(model, rasters=[declared]), predict(model, rasters=[bare], scale=0.0001):
        assert ((pixels(run)[0] == expected).all(), run.warnings) == (True, {})
    unscaled = predict(model, rasters=[bare]).warnings["OUT_OF_RANGE"]
    assert "'B04', 'B08'" in unscaled
    assert unscaled.endswith("10,000 times too large: set predict.scale to 0.0001.")
    twice = predict(model, rasters=[raster("floats.tif", B04, B08)], scale=0.0001).warnings["OUT_OF_RANGE"]
    assert twice.endswith("10,000 times too small: set predict.scale to 1.")


def test_bands_are_matched_by_description_and_else_by_position(predict, model, raster, tmp_path):
    described = predict(model, rasters=[raster("a.tif", B08, B08, B04, descriptions=["b08", "cloud", "b04"])])
    raster("parts/2.tif", B08), raster("parts/1.tif", B04), (tmp_path / "parts/notes.csv").write_text("a,b")
    in_order = predict(model, rasters=[tmp_path / "parts"])

    assert (pixels(described) == pixels(in_order)).all()
    assert (pixels(in_order)[0] == plain(model, B04, B08)).all()
    assert "a.tif, band 3 (b04)" in described.log.partition("B04 <- ")[2].partition("\n")[0]


@pytest.mark.parametrize("names", [("t10.tif", "t9.tif"), ("s2_B08.tif", "s2_B04.tif")])
def test_an_order_that_the_files_names_speak_against_is_named(predict, model, raster, names):
    assert "BAND_ORDER" in predict(model, rasters=[raster(name, B04) for name in names]).warnings


def test_rasters_that_do_not_fit_are_named(predict, model, raster, tmp_path):
    one, shifted = (
        raster("one.tif", B04),
        raster("shifted.tif", B08, transform=Affine(10, 0, 500_005, 0, -10, 5_600_000)),
    )
    whole = raster("whole.tif", B04, B08).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "vrt.tif").write_text('<VRTDataset rasterXSize="90" rasterYSize="70"></VRTDataset>')

    predict(model, rasters=[one]).failed("BAD_DATA", "2 features", "1 band", "one.tif (1)")
    predict(model, rasters=[one, shifted]).failed("BAD_DATA", "one.tif", "shifted.tif", "500005")
    predict(model, rasters=[raster("b.tif", B08, B04, descriptions=["B08", "red"])]).failed(
        "BAD_DATA", "expects 'B04'"
    )
    predict(model, rasters=[tmp_path / "cut.tif"]).failed("BAD_DATA", "cut.tif is a damaged")
    predict(model, rasters=[tmp_path / "vrt.tif"]).failed("BAD_DATA", "neither a GeoTIFF")
    predict(model, rasters=[raster("c.tif", B04 * 0, B04 * 0)], nodata=0).failed("BAD_DATA", "Every pixel")
    predict(one, rasters=[one]).failed("BAD_DATA", "one.tif is no whole CatBoost model")


def test_an_alpha_band_hides_pixels_unless_the_model_needs_it(predict, train, parquet, samples, raster):
    bands = [np.full((4, 4), 2, "u1")] * 3 + [np.tri(4, dtype="u1") * 255]
    path = raster("rgba.tif", *bands)
    three, four = (train(parquet(samples | dict.fromkeys(extra, samples["B08"]))) for extra in ("c", "cd"))

    assert [predict(model, rasters=[path]).metrics["pixels"] for model in (three, four)] == [10, 16]


def test_a_regression_with_a_category_in_a_band(predict, train, parquet, samples, raster):
    soil = np.arange(120) % 4
    columns = {"B04": samples["B04"], "soil": soil, "target": samples["B04"] + 10 * soil}
    trained = train(parquet(columns), task="regression", categorical=["soil"], params={"one_hot_max_size": 9})
    codes = (B08 * 4).astype(int)

    run = predict(trained, rasters=[raster("a.tif", B04 * 2, codes.astype("f4"))], scale=0.5)

    rows = [[value, str(code)] for value, code in zip(B04.ravel(), codes.ravel(), strict=True)]
    assert pixels(run).data.ravel() == pytest.approx(trained.model.predict(rows, "RawFormulaVal"), rel=1e-6)
    assert not (run.folder / "out/confidence.tif").exists()


def test_sinop_from_its_samples_to_its_map(predict, train, shared):
    folder = shared / "data/sinop"
    trained = train(
        folder / "samples.csv", target="label", features=["ndvi_*"], params={"iterations": 100, "depth": 5}
    )

    run, unscaled = predict(trained, rasters=[folder], scale=0.0001), predict(trained, rasters=[folder])

    bands = [rasterio.open(path) for path in sorted(folder.glob("*.jp2"))]
    labels = np.array([one["label"] for one in json.loads(run.file("classes.json").read_text())])[
        pixels(run)[0]
    ]
    model = CatBoostClassifier().load_model(str(trained.file("model.cbm")))
    expected = model.predict(np.stack([band.read(1).ravel() * 0.0001 for band in bands], axis=1))
    assert (labels.ravel() == expected.ravel()).mean() >= 0.999
    with rasterio.open(run.file("prediction.tif")) as file:
        assert (file.crs, file.transform, file.shape) == (bands[0].crs, bands[0].transform, bands[0].shape)
        to_grid = Transformer.from_crs(4326, file.crs, always_xy=True).transform
        points = csv.DictReader((folder / "check_points.csv").read_text().splitlines())
        right = sum(
            labels[file.index(*to_grid(float(one["longitude"]), float(one["latitude"])))] == one["label"]
            for one in points
        )
    assert right >= 13
    assert run.warnings == {}
    assert unscaled.warnings["OUT_OF_RANGE"].endswith("set predict.scale to 0.0001.")


@pytest.mark.parametrize(
    ("descriptions", "is_doubted"),
    [(("B8", "B4"), True), (("B08_10m", "B04_10m"), True), (("b10", "b2"), True), (("B4", "B8"), False)],
)
def test_descriptions_that_suggest_another_order_are_a_warning(
    predict, model, raster, descriptions, is_doubted
):
    run = predict(model, rasters=[raster("a.tif", B04, B08, descriptions=descriptions)])

    assert ("BAND_ORDER" in run.warnings) == is_doubted


def test_the_specs_nodata_adds_to_the_rasters(predict, model, raster):
    bands = np.stack([B04, B08])
    bands[:, 0], bands[:, 1] = -1, -3000

    run = predict(model, rasters=[raster("a.tif", *bands, nodata=-1)], nodata=-3000)

    assert pixels(run)[0].mask.all(axis=1).nonzero()[0].tolist() == [0, 1]
