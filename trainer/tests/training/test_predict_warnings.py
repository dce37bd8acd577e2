"""Input on which a model would give wrong answers that look right."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from catboost import CatBoostClassifier

RANDOM = np.random.RandomState(0)
BANDS = {name: RANDOM.uniform(0, 10_000, 600) for name in ("red", "nir")}
SOILS = {"soil": ["clay", "sand", "silt"] * 200}
TARGET = {"target": (BANDS["red"] > 5000) + np.arange(600) % 3}


@pytest.fixture
def foreign(tmp_path):
    def fit(columns, **params):
        model = CatBoostClassifier(verbose=0, allow_writing_files=False, **params)
        model.fit(pd.DataFrame(columns), TARGET["target"]).save_model(str(tmp_path / "foreign.cbm"))
        return tmp_path / "foreign.cbm"

    return fit


def test_a_category_that_the_training_lacked_is_named(train, predict, parquet):
    model = train(parquet(BANDS | SOILS | TARGET), categorical=["soil"])

    same, other = (
        predict(model, data=[parquet(BANDS | soils)]) for soils in (SOILS, {"soil": ["Clay", "sand"] * 300})
    )

    assert same.warnings == {}
    assert "'soil' is 'Clay' in 50.0% of the input" in other.warnings["UNSEEN_CATEGORY"]


def test_the_categories_of_a_foreign_model_are_shown_as_they_are_read(foreign, predict, parquet):
    run = predict(foreign(BANDS | SOILS, iterations=10, cat_features=["soil"]), data=[parquet(BANDS | SOILS)])

    assert "'soil' is read as 'clay'" in run.warnings["UNCHECKED_CATEGORIES"]


@pytest.mark.parametrize("is_ours", [True, False])
def test_gaps_are_a_warning_only_where_the_training_had_none(train, foreign, predict, parquet, is_ours):
    cloudy = BANDS | {"red": np.where(np.arange(600) < 150, np.nan, BANDS["red"])}

    def warnings(bands):
        model = train(parquet(bands | TARGET)) if is_ours else foreign(bands, iterations=10)
        return predict(model, data=[parquet(cloudy)]).warnings

    assert "In 25.0% of the input" in warnings(BANDS)["MISSING_VALUES"]
    assert warnings(cloudy) == {}


@pytest.mark.parametrize(("factor", "scale"), [(0.1, "10"), (0.0001, "10000"), (100, "0.01")])
def test_a_wrong_scale_is_named_also_inside_the_training_range(train, predict, parquet, factor, scale):
    scaled = {name: values * factor for name, values in BANDS.items()}

    run = predict(train(parquet(BANDS | TARGET)), data=[parquet(scaled)])

    assert run.warnings["OUT_OF_RANGE"].endswith(f"set predict.scale to {scale}.")


def test_one_dark_band_is_no_wrong_scale(train, predict, parquet):
    water = BANDS | {"nir": BANDS["nir"] / 20}

    assert predict(train(parquet(BANDS | TARGET)), data=[parquet(water)]).warnings == {}


@pytest.mark.parametrize("iterations", [1, 3, 50])
def test_a_foreign_model_has_no_doubt_about_its_own_rows(foreign, predict, parquet, iterations):
    bands = {name: (values - 5000) / 1000 for name, values in BANDS.items()}

    assert predict(foreign(bands, iterations=iterations, depth=2), data=[parquet(bands)]).warnings == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("parcel", ["12345678901234567890", "12345678901234567891"]),
        ("id", ["1.10", "1.1"]),
        ("field_id", ["12e3", "+3212"]),
    ],
)
def test_the_ids_of_a_csv_come_back_as_they_were(train, predict, parquet, tmp_path, name, values):
    (tmp_path / "a.csv").write_text(f"{name},red,nir\n" + "".join(f"{one},10,20\n" for one in values))

    run = predict(train(parquet(BANDS | TARGET)), data=[tmp_path / "a.csv"])

    assert pq.read_table(run.file("predictions.parquet"))[name].to_pylist() == values
