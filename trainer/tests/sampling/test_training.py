"""What a training makes of samples."""

import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from catherd.check import check
from catherd.entry import run_driver
from catherd.features.columns import select_columns
from catherd.features.inputs import Inputs
from catherd.features.recipes import recipe_for
from catherd.features.sampled import METADATA_KEY
from catherd.feedback import Feedback
from catherd.kinds import parse_spec
from catherd.problem import Problem
from catherd.results.metadata import RECIPE_KEY, recipe_of
from catherd.sampling import check as sampling_check
from catherd.spark.survey import survey
from catherd.splitting.groups import sample_keys
from catherd.training.engine import files_by_role
from tests.sampling.fields import DAYS, FEATURES, MONTHLY, box, observed, parcels


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def samples_of(request, sample, labels, made):
    """Tests that ask for the same samples share them."""

    def make(shift=0, **changes):
        if (key := str([shift, changes])) not in made:
            request.getfixturevalue("series")
            shapes, crops = parcels(shift)
            path = labels(
                shapes, crop=crops, code=[crop == "rye" for crop in crops], hectares=np.arange(12) % 5
            )
            made[key] = sample(path, target="crop", perPolygon=12, imagery=MONTHLY | changes)
        return made[key].file("samples.parquet")

    return make


@pytest.fixture
def retold(samples_of, parquet):
    """The usual samples, which say that their recipe was another."""

    def write(**changes):
        table = pq.read_table(samples_of(shift=8))
        metadata = {key: json.loads(table.schema.metadata[key.encode()]) for key in ("geo", METADATA_KEY)}
        metadata[METADATA_KEY]["recipe"] |= changes
        return parquet(table, **metadata)

    return write


def test_the_model_takes_just_the_imagerys_features_and_carries_the_recipe(samples_of, train):
    run = train(samples_of(), target="crop", validation={"folds": 3})

    model = run.model
    recipe = recipe_of(model)
    assert model.feature_names_ == FEATURES
    assert (recipe.bands, recipe.every, recipe.lattice.crs) == (["red", "nir"], "P1M", "EPSG:32631")
    assert len(list(Path(recipe.files[0]).parent.iterdir())) == 9 and ".." not in recipe.files[0]
    assert run.metrics["leftOut"]["code"] == "not from the imagery"
    assert (run.warnings, run.metrics["accuracy"]) == ({}, 1)
    model.get_metadata()[RECIPE_KEY] = '{"bands": 3}'
    with pytest.raises(Problem, match="recipe that cannot be read"):
        recipe_of(model)


def test_a_model_of_other_features_says_if_it_cannot_map(samples_of, train):
    path = samples_of()

    fewer, more = (train(path, target="crop", features=["gain_*", *other]) for other in ([], ["hectares"]))

    assert (fewer.warnings, recipe_of(fewer.model).bands) == ({}, ["red", "nir"])
    assert "'hectares'" in more.warnings["NOT_FROM_IMAGERY"]


@pytest.mark.parametrize("validation", [{"folds": 3}, {"fraction": 0.3}, {"folds": 3, "blockKm": 0.045}])
def test_a_label_stays_on_one_side_and_is_not_mistaken_for_another_files(samples_of, train, validation):
    run = train(samples_of(), samples_of(shift=8), target="crop", validation=validation)

    plan = run.engine.plan
    assert not np.ptp(plan.split.folds.reshape(24, 12), axis=1).any()
    assert plan.splitter.grouped(plan.split.folds >= 0)[0].max() + 1 == 24
    assert not np.ptp(plan.inner_split(3).folds.reshape(-1, 12), axis=1).any()
    assert run.metrics["split"]["repeatedRows"] == 0


@pytest.mark.usefixtures("series")
def test_other_labels_can_validate_and_other_pixels_of_the_same_cannot(samples_of, sample, labels, train):
    shapes, crops = parcels()
    again = sample(labels(shapes, crop=crops), target="crop", perPolygon=5).file("samples.parquet")
    path = samples_of()

    other = train(path, target="crop", validation={"data": [samples_of(shift=8)]})

    assert other.metrics["validation"]["rows"] == 144
    train(path, target="crop", validation={"data": [again]}).refused("VALIDATION_LEAK", "60 of 60")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"scale": 0.5}, "scale is not set and 0.5"),
        ({"mask": False}, "mask is"),
        ({"indices": {"gain": "red - nir"}}, "'gain' is"),
        ({"dates": ["2023-03-15", "2023-06-14"]}, "dates are"),
        ({"lattice": {"crs": "", "transform": [20, 0, 0, 0, -20, 0], "bounds": [0] * 4}}, "is 10 and 20"),
    ],
)
def test_samples_whose_features_mean_something_else_are_refused(samples_of, retold, train, change, words):
    train(samples_of(), retold(**change), target="crop").refused("RECIPES_DIFFER", words)


def test_samples_of_another_year_and_other_files_are_welcome(samples_of, retold, train):
    later = retold(files=["/later/*.tif"], dates=["2024-04-01", "2024-06-30"], indices={"gain": "nir-red"})

    run = train(samples_of(), later, target="crop")

    assert recipe_of(run.model).dates == tuple(MONTHLY["dates"])


def test_samples_of_other_bands_are_joined_only_on_request_and_give_no_recipe(samples_of, train):
    paths = samples_of(bands=["red"], indices={}), samples_of(bands=["nir"], indices={})

    model = train(*paths, target="crop", join=True).model

    assert (model.feature_names_, recipe_of(model)) == (FEATURES[:6], None)
    train(*paths, target="crop").refused("RECIPES_DIFFER", "only one has 'nir_01'")


def test_pixels_with_one_value_throughout_are_no_fill(samples_of, parquet, train):
    table = pq.read_table(samples_of())
    columns = {name: table[name] for name in table.column_names}
    columns |= {name: np.where(np.arange(144) < 3, -5000, table[name]) for name in FEATURES}
    path = parquet(columns, **{METADATA_KEY: json.loads(table.schema.metadata[METADATA_KEY.encode()])})

    assert train(path, target="crop").metrics["training"]["rows"] == 144


@pytest.mark.usefixtures("series")
def test_a_band_may_tell_the_class_exactly_but_a_map_of_the_classes_is_refused(sample, labels, train, raster):
    shapes, crops = parcels()
    halves = np.repeat([1, 2], 24 * 64).reshape(48, 64).astype("u1")
    layers = {"land_cover": str(raster("halves.tif", halves))}
    raster("flat/thermal.tif", halves)
    raster("flat/red.tif", observed(DAYS[0])["red"])
    as_band = {"files": ["../flat/{band}.tif"], "bands": ["thermal", "red"]}
    with_band, with_layer = (
        train(sample(labels(shapes, crop=crops), imagery=one).file("samples.parquet"), target="crop")
        for one in (as_band, MONTHLY | {"layers": layers})
    )

    assert with_band.warnings == {}
    with_layer.refused("LABEL_IN_FEATURES", "land_cover")


@pytest.mark.usefixtures("series")
@pytest.mark.parametrize("is_small", [True, False])
def test_a_check_leaves_samples_that_the_check_of_a_training_reads(sample, labels, monkeypatch, is_small):
    monkeypatch.setattr(sampling_check, "MAX_READ_BYTES", 10**9 if is_small else -1)
    shapes, crops = parcels()
    path = labels([*shapes, box(58, 1, 2, 2)], crop=[*crops, "rye"])
    first = sample(path, target="crop", driver=check)
    block = {"data": [str(first.file("samples.parquet"))], "target": "crop", "validation": {"folds": 3}}
    (first.folder / "train.json").write_text(json.dumps({"train": block}))

    assert not run_driver(check, [str(first.folder / "train.json")], {"CATHERD_OUTPUT_URI": "second"})

    found = json.loads((first.folder.parent / "second/check.json").read_bytes())
    assert (found["features"], found["recipe"]["every"], found["warnings"]) == (FEATURES, "P1M", [])
    assert found["training"]["rows"] == (432 if is_small else 436)
    assert bool(found["featureProfiles"]) == is_small


def test_the_first_pass_of_spark_keeps_the_recipe_and_the_ids(samples_of, tmp_path):
    spec = parse_spec({"train": {"data": [str(samples_of()), str(samples_of(shift=8))]}}).block

    tables = [
        pickle.loads(pickle.dumps(survey(file, spec, False))) for file in files_by_role(spec, tmp_path)[0]
    ]

    assert select_columns(spec, tables).features == FEATURES
    assert recipe_for(FEATURES, Inputs(tables, [], []), Feedback()).every == "P1M"
    assert np.bincount(sample_keys(tables)).tolist() == [12] * 24


def test_samples_without_dates_must_be_of_one_season(retold, train):
    spring, later, autumn = (retold(dates=None, daysOfYear=days) for days in ([95, 130], [110, 140], [280]))

    train(spring, autumn, target="crop").refused("RECIPES_DIFFER", "5 April to 10 May and of 7 October")
    assert recipe_of(train(spring, later, target="crop").model).days_of_year == [95, 130]
