"""A model that carries its recipe maps its own imagery, or other imagery that gives the same features."""

import json
import re

import numpy as np
import pytest
import rasterio
import shapely
import yaml
from catboost import CatBoost
from pyproj import Transformer

from catherd.check import check
from catherd.contract import SNAPSHOT_URI_VARIABLE
from catherd.imagery.grid import Grid
from catherd.predicting import maps, own_recipe
from catherd.predicting.kind import Predict
from catherd.predicting.reader import Cost
from catherd.problem import Problem
from catherd.recipe import Mask, Recipe
from tests.catalogues import item
from tests.predicting.maps import (
    BANDS,
    COVER,
    DAYS,
    HEIGHT,
    RECIPE,
    WIDTH,
    Plane,
    field_labels,
    modelled,
    placed,
    plain_features,
    plain_map,
    write_series,
    write_shapes,
)
from tests.recipes import as_features, day_in, nearest, plain_composite, ratio
from tests.scenes import NODATA, map_of, pixels, problem_of

NEXT_YEAR = ["2024-04-01", "2024-05-31"]


def advised(run):
    lines = re.findall(r"`((?:scale|offset|nodata|dates): [^`]+)`", problem_of(run)["remedy"])
    return yaml.safe_load("\n".join(lines))


def with_recipe(model, path, **changes):
    loaded = CatBoost().load_model(str(model))
    metadata = loaded.get_metadata()
    metadata["catherd.recipe"] = json.dumps(json.loads(metadata["catherd.recipe"]) | changes)
    loaded.save_model(str(path))
    return path


def test_the_model_alone_gives_the_map_and_lists_its_scenes(predict, cover_model):
    run = predict(cover_model)

    assert map_of(run) == plain_map(cover_model, plain_features()).tolist()
    scenes = json.loads(run.file("scenes.json").read_bytes())["features"]
    assert [scene["properties"]["day"] for scene in scenes] == [f"2023-{day}" for day in DAYS]
    assert run.metrics["pairing"]["red_02"] == "median of red, 2023-05-01 to 2023-05-31"
    assert (run.metrics["pixels"], run.warnings) == (HEIGHT * (WIDTH - 16), {})
    assert "3 on 3 days" in run.file("report.html").read_text()


def test_other_dates_give_that_years_map(predict, cover_model):
    run = predict(cover_model, imagery={"dates": NEXT_YEAR})

    assert map_of(run) == plain_map(cover_model, plain_features(2024)).tolist()
    assert json.loads(run.file("item.json").read_bytes())["properties"]["start_datetime"][:10] == NEXT_YEAR[0]


def test_a_model_takes_just_its_own_features_and_needs_no_more(predict, cover_model, train):
    samples = cover_model.parents[1] / "sample/samples.parquet"
    model = train(samples, target="cover", features=["ndvi_02", "red_01"]).file("model.cbm")
    rows = [{"red_01": 2, "ndvi_02": 7}[name] for name in CatBoost().load_model(str(model)).feature_names_]

    assert map_of(predict(model)) == plain_map(model, plain_features()[rows]).tolist()


@pytest.mark.parametrize(
    ("imagery", "told"),
    [
        ({"dates": ["2024-04-01", "2024-06-30"]}, ["3 periods", "`dates: [2024-04-01, 2024-05-31]`"]),
        ({"every": "P31D"}, ["periods of P31D", "periods of P1M"]),
        ({"bands": ["red", "nir", "blue"]}, ["lacks 'green_01', 'green_02' and adds 'blue_01'"]),
        ({"layers": {"height": "dem.tif"}}, ["adds 'height'"]),
        ({"indices": {"ndvi": "nir / red"}}, ["'nir / red' for 'ndvi'"]),
    ],
)
def test_imagery_that_gives_other_features_is_refused(predict, cover_model, imagery, told):
    predict(cover_model, imagery=imagery).failed("BAD_PARAMS", *told)


def test_a_shifted_season_is_refused_unless_it_is_meant(predict, cover_model):
    shifted = {"dates": ["2024-03-12", "2024-05-11"]}

    stopped = predict(cover_model, imagery=shifted)

    stopped.refused("SHIFTED_SEASON", "20 days earlier", "`dates: [2024-04-01, 2024-05-31]`")
    assert "SHIFTED_SEASON" in predict(cover_model, imagery=shifted, accept=["SHIFTED_SEASON"]).warnings
    assert not predict(cover_model, imagery={"dates": ["2024-03-25", "2024-05-24"]}).warnings


@pytest.mark.parametrize("dates", [None, ["2023-01-01", "2024-12-31"]])
def test_scenes_of_another_season_are_refused_though_no_dates_show_it(predict, tmp_path, dates):
    recipe = RECIPE | {"files": [write_series(tmp_path / "spring")], "dates": dates, "every": None}
    model = modelled(tmp_path, field_labels(tmp_path), "cover", recipe)
    next_year, autumn = ({"files": [write_series(tmp_path / name, 2024)]} for name in ("next", "autumn"))
    for path in list((tmp_path / "autumn").iterdir()):
        path.rename(path.with_name(path.name.replace("-04-", "-09-").replace("-05-", "-10-")))

    stopped = predict(model, imagery=autumn)

    stopped.refused("SHIFTED_SEASON", "5 September to 10 October", "5 April to 10 May")
    assert not predict(model, imagery=next_year).warnings


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (lambda _, values: values + 1000, {"offset": -1000}),
        (lambda _, values: values / 10_000, {"scale": 10_000}),
    ],
)
def test_other_units_are_refused_with_a_line_that_mends_them(predict, cover_model, tmp_path, change, line):
    imagery = {"files": [write_series(tmp_path / "other", change=change)]}

    stopped = predict(cover_model, imagery=imagery)

    stopped.refused("OUT_OF_RANGE", "under `predict.imagery`")
    assert advised(stopped) == line
    assert (
        map_of(predict(cover_model, imagery=imagery | line))
        == plain_map(cover_model, plain_features()).tolist()
    )


def test_a_layer_in_other_units_gets_a_line_of_its_own(predict, raster, tmp_path):
    heights = (COVER * 100 + np.random.RandomState(0).uniform(200, 300, COVER.shape)).astype("f4")
    recipe = RECIPE | {"files": [write_series(tmp_path / "scenes")], "scale": 0.0001}
    recipe["layers"] = {"height": raster("metres.tif", heights)}
    model = modelled(tmp_path, field_labels(tmp_path), "cover", recipe)
    imagery = {"layers": {"height": raster("centimetres.tif", heights * 100)}}

    lines = advised(predict(model, imagery=imagery))

    assert lines == {"scale": dict.fromkeys(BANDS, 0.0001) | {"height": 0.01}}
    assert map_of(predict(model, imagery=imagery | lines)) == map_of(predict(model))


def test_fill_that_nothing_declares_is_refused_with_a_line_that_mends_it(predict, cover_model, tmp_path):
    is_fill = np.indices(COVER.shape)[0] < 4
    files = write_series(tmp_path / "other", change=lambda _, values: np.where(is_fill, 30_000, values))

    stopped = predict(cover_model, imagery={"files": [files]})

    stopped.refused("POSSIBLE_NODATA", "30000")
    mended = predict(cover_model, imagery={"files": [files], **advised(stopped)})
    assert map_of(mended) == np.where(is_fill, NODATA, plain_map(cover_model, plain_features())).tolist()


@pytest.mark.parametrize("only", [0, 4])
def test_imagery_of_one_class_raises_no_alarm(predict, cover_model, tmp_path, only):
    files = write_series(tmp_path / "other", cover=np.full_like(COVER, only))

    assert not predict(cover_model, imagery={"files": [files]}).warnings


def test_a_model_without_a_recipe_says_so(predict, land_model):
    predict(land_model()).failed("BAD_PARAMS", "carries no recipe", "predict.rasters")


@pytest.mark.parametrize(
    "changes",
    [
        {"indices": {"ndvi": "__import__('os').system('true')"}},
        {"dates": ["2000-01-01", "2023-12-31"], "every": "P1D"},
        {"dates": ["soon", "later"]},
        {"bands": None},
        {"files": 7},
        {"files": ["file:///{band}_{date}.tif"]},
        {"lattice": {"crs": "/vsimem/crs", "transform": [1, 0, 0, 0, -1, 0], "bounds": [0, 0, 1, 1]}},
        {
            "lattice": {
                "crs": "EPSG:32631",
                "transform": [1e-5, 0, 0, 0, -1e-5, 0],
                "bounds": [0, 0, 1e7, 1e7],
            }
        },
        {"emptyPeriods": [1, 2, -5], "scale": {"nothing": 1}},
    ],
)
def test_a_recipe_that_makes_no_sense_is_a_problem(predict, cover_model, tmp_path, changes):
    run = predict(with_recipe(cover_model, tmp_path / "other.cbm", **changes))

    assert problem_of(run)["code"] in ("BAD_DATA", "BAD_PARAMS", "INPUT_UNREACHABLE")


def test_under_a_plane_a_model_cannot_name_the_containers_files(predict, cover_model, tmp_path):
    run = Plane(predict, tmp_path / "split", cover_model).begin()

    run.failed("INPUT_UNREACHABLE", "on the machine that sampled it", "predict.imagery.files")


def test_check_shows_what_would_be_read_and_what_has_no_scene(predict, cover_model, tmp_path):
    region = write_shapes(tmp_path / "wider.parquet", [placed(shapely.box(-WIDTH, 0, WIDTH, HEIGHT))])
    files = write_series(tmp_path / "april")
    for path in (tmp_path / "april").glob("*-05-*"):
        path.unlink()

    run = predict(cover_model, driver=check, region=region, imagery={"files": [files]})

    found = json.loads(run.file("check.json").read_bytes())
    summary, warnings = dict(found["summary"]), {one["code"]: one["message"] for one in found["warnings"]}
    assert summary.keys() >= {"region", "grid", "features", "to read", "likely time", "likely cost"}
    assert (summary["scenes"][:11], summary["periods"]) == ("2 on 2 days", "2 of P1M. Scenes in each: 2, 0")
    assert "period 2 (2023-05-01 to 2023-05-31)" in warnings["EMPTY_PERIODS"]
    assert "About 50% of the area has no scene" in warnings["NO_SCENE"]
    stored = sum(path.stat().st_size for path in (tmp_path / "april").iterdir())
    assert found["estimate"]["bytes"] == pytest.approx(stored, rel=0.1)


def test_a_catalogue_is_searched_once_for_all_parts_and_its_mask_is_not_lost(
    predict, tmp_path, api, web_server
):
    files = write_series(tmp_path / "scenes")
    api.items = [
        item(
            day,
            f"2023-{day}",
            {band: f"{web_server.url}/scenes/{band}_2023-{day}.tif" for band in [*BANDS, "cloud"]},
        )
        for day in DAYS
    ]
    recipe = RECIPE | {"stac": [api.url], "collection": "own"}
    model, private = (
        modelled(tmp_path, field_labels(tmp_path), "cover", recipe),
        {"CATHERD_ALLOW_PRIVATE_URLS": "1"},
    )
    region = write_shapes(tmp_path / "all.parquet", [placed(shapely.box(0, 0, WIDTH, HEIGHT))])
    api.searches.clear()

    joined = Plane(predict, tmp_path / "split", model, private, region=region, partPixels=48).run()

    assert map_of(joined) == plain_map(model, plain_features()).tolist()
    assert sum("next" not in search for search in api.searches) == 1
    predict(model, imagery={"files": [files]}).failed("BAD_PARAMS", "clouds masked", "`mask: false`")


def test_check_leaves_the_values_of_much_imagery_to_the_job(predict, cover_model, tmp_path, monkeypatch):
    imagery = {"files": [write_series(tmp_path / "other", change=lambda _, values: values + 1000)]}
    predict(cover_model, driver=check, imagery=imagery).refused("OUT_OF_RANGE")
    monkeypatch.setattr(maps, "MAX_CHECKED", Cost(1000, 5))

    run = predict(cover_model, driver=check, imagery=imagery)

    assert (
        "take long to read" in dict(json.loads(run.file("check.json").read_bytes())["summary"])["not checked"]
    )


def test_check_tells_of_a_transfer_that_its_reader_pays_for(predict, cover_model, tmp_path, paid_scenes):
    run = predict(cover_model, driver=check, imagery={"files": [write_series(tmp_path / "paid")]})

    summary = dict(json.loads(run.file("check.json").read_bytes())["summary"])
    assert "USD more from another" in summary["transfer"]


def test_a_later_attempt_maps_the_first_ones_scenes(predict, cover_model, tmp_path, bucket):
    imagery = {"files": [write_series(tmp_path / "growing")]}
    env = {SNAPSHOT_URI_VARIABLE: f"s3://{bucket}/snapshots/"}
    first = predict(cover_model, imagery=imagery, env=env)
    for path in (tmp_path / "growing").glob("*-04-05.tif"):
        path.with_name(path.name.replace("04-05", "05-25")).write_bytes(path.read_bytes())

    second, other = predict(cover_model, imagery=imagery, env=env), predict(cover_model, imagery=imagery)

    assert second.file("scenes.json").read_bytes() == first.file("scenes.json").read_bytes()
    assert (second.metrics["imagery"]["scenes"], other.metrics["imagery"]["scenes"]) == (3, 4)


def grid_of(run):
    with rasterio.open(run.file("prediction.tif")) as file:
        return Grid(file.width, file.height, file.crs, file.transform)


def assert_is_plain_catboosts(run, model, features):
    values = {one["label"]: one["value"] for one in json.loads(run.file("classes.json").read_bytes())}
    labels, is_known = (
        CatBoost().load_model(str(model)).predict(features.T, "Class").ravel(),
        ~np.isnan(features[0]),
    )
    distinct, places = np.unique(labels, return_inverse=True)
    expected = np.where(is_known, np.array([values[label] for label in distinct.tolist()])[places], NODATA)
    assert len(distinct) > 1
    np.testing.assert_array_equal(pixels(run)[0].astype(int).filled(NODATA).ravel(), expected)


def test_north_carolina(predict, shared, tmp_path):
    folder, bands = shared / "data/nc-landsat", ["10", "20", "30", "40", "50"]
    imagery = {"files": [f"{folder}/lsat7_2000_{{band}}.tif"], "bands": bands}
    model = modelled(tmp_path, folder / "landsat96_polygons.shp", "label", imagery)

    run = predict(model)

    values = np.array([nearest(folder / f"lsat7_2000_{band}.tif", grid_of(run)) for band in bands])
    assert_is_plain_catboosts(
        run, model, as_features(np.where(np.isfinite(values).all(axis=0), values, np.nan))
    )


def test_slovenia(predict, shared, tmp_path):
    folder = shared / "data/slovenia-s2"
    imagery = {
        "files": [f"{folder}/*/{{band}}_{{date}}.tif"],
        "dates": ["2017-01-01", "2017-12-31"],
        "every": "P1M",
        "mask": {"band": "CLM", "keep": [0]},
    }
    model = modelled(tmp_path, folder / "LULC.gpkg", "LULC_NAME", imagery)

    run = predict(model)

    grid, days = grid_of(run), {day_in(path): path for path in sorted(folder.glob("ndvi/*.tif"))}
    scenes = [
        (day, nearest(path, grid)[None], nearest(folder / f"cloud/CLM_{day}.tif", grid) == 0)
        for day, path in days.items()
    ]
    assert_is_plain_catboosts(
        run, model, as_features(plain_composite(scenes, lambda day: day.month - 1, 12)[0])
    )


def test_two_sentinel_tiles(predict, shared, tmp_path):
    """They have no labels, so these are synthetic: north and south of where the tiles meet."""
    folder, (x, y) = shared / "data/s2-stac-2tiles", np.random.RandomState(0).uniform(-1, 1, (2, 200))
    points = shapely.points(555_000 + 15_000 * x, 5_095_000 + 15_000 * y)
    labels = write_shapes(tmp_path / "points.parquet", points, "EPSG:32633", side=np.where(y > 0, "n", "s"))
    imagery = {"stac": [folder], "bands": ["red", "nir"], "indices": {"ndvi": "(nir - red) / (nir + red)"}}
    model = modelled(tmp_path, labels, "side", imagery)

    run = predict(model, region=[15.5, 45.8, 15.95, 46.2])

    grid, listed = grid_of(run), json.loads(run.file("scenes.json").read_bytes())

    def read(scene, name, **units):
        return nearest(folder / scene["id"] / f"{name}.tif", grid, **units)

    scenes = [
        (
            scene["day"],
            np.array([read(scene, name, scale=1e-4, nodata=[0]) for name in ("B04", "B08")]),
            np.isin(read(scene, "SCL"), listed["mask"]["keep"]),
        )
        for scene in (one["properties"] for one in listed["features"])
    ]
    (red, nir), _ = plain_composite(scenes, lambda _: 0, 1)
    rows, columns = np.indices((grid.height, grid.width)) + 0.5
    lon, lat = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(
        *grid.transform @ (columns, rows)
    )
    is_inside = shapely.contains_xy(shapely.box(15.5, 45.8, 15.95, 46.2), lon, lat).ravel()
    assert len(scenes) == 4
    assert_is_plain_catboosts(run, model, np.where(is_inside, as_features(red, nir, ratio(nir, red)), np.nan))


def test_a_layer_with_several_bands_gives_a_feature_for_each(predict, raster, tmp_path):
    slope, aspect = (COVER * 10 + np.random.RandomState(0).uniform(1, 9, (2, *COVER.shape))).astype("f4")
    layers = {"t": raster("terrain.tif", slope, aspect, descriptions=["slope", "aspect"])}
    recipe = {"layers": layers, "indices": {"steep": "t_slope * 2"}}
    model = modelled(tmp_path, field_labels(tmp_path), "cover", recipe)

    assert map_of(predict(model)) == plain_map(model, as_features(slope * 2, slope, aspect)).tolist()
    other = raster("other.tif", slope, aspect, descriptions=["slope", "height"])
    predict(model, imagery={"layers": {"t": other}}).failed("BAD_PARAMS", "lacks 't_aspect'")


def test_another_collection_keeps_the_mask_of_its_product_and_never_drops_one_in_silence():
    snowy = Mask("scl", keep=[4, 5, 6, 11])
    trained = Recipe(stac=["items"], collection="sentinel-2-c1-l2a", mask=snowy, scale=1, offset=-1000)

    def to(collection):
        return Predict(model="model.cbm", imagery=Recipe(collection=collection))

    same, other = (own_recipe.recipe_for(trained, to(one)) for one in ("sentinel-2-l2a", "landsat-c2-l2"))

    assert (same.mask, same.scale, same.offset, other.mask, other.scale) == (snowy, 1, None, None, None)
    with pytest.raises(Problem, match="clouds masked"):
        own_recipe.check_mask(Recipe(stac=["items"], collection="sentinel-2-l2a"), to("own"), is_masked=False)
