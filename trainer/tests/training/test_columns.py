import numpy as np
import pandas as pd
import pytest

ROWS = np.arange(120)


def test_globs_keep_the_files_order_and_never_take_a_column_with_a_role(train, parquet, samples):
    path = parquet({"B[1]": ROWS, "B12": ROWS, **samples, "qa_1": ROWS, "qa_2": ROWS})

    def features(**fields):
        return train(path, **fields).metrics["features"]

    assert features(features=["qa_2", "B[1]", "B??"]) == ["qa_2", "B[1]", "B12", "B04", "B08"]
    assert (
        features(features=["*"], exclude=["qa_*", "B[1]"])
        == features(exclude=["qa_*", "B[1]"])
        == ["B12", "B04", "B08"]
    )
    assert "qa_1" not in features(validation={"fraction": 0.2, "group": "qa_1"})
    train(path, features=["ndvi_*"]).failed("BAD_DATA", "'ndvi_*'")
    train(path, exclude=["qa1"]).failed("BAD_DATA", "no excluded column 'qa1'", "mean 'qa_")


def test_numbers_as_text_are_flagged_and_work_when_named(train, parquet, samples):
    values = [None, None, *samples["B04"][2:]]
    text = parquet(
        samples | {"B04": ["", "NA", *(f" {value}" for value in values[2:])], "tile": ["31UFS"] * 120}
    )

    assert "'B04' (numbers stored as text). " in train(text).warnings["COLUMNS_DROPPED"]
    assert (
        train(text, features=["B04", "B08"]).model_bytes
        == train(parquet(samples | {"B04": values})).model_bytes
    )
    assert train(text, exclude=["B04"]).warnings == {}


def test_a_list_of_numbers_is_flagged_and_gives_a_feature_for_each_place(train, parquet, samples):
    lists = [None, *np.column_stack([samples["B04"], samples["B08"]])[1:].tolist()]
    path = parquet({"emb": lists, "year": ROWS, "target": samples["target"]})
    flat = {f"emb[{place}]": [one and one[place] for one in lists] for place in range(2)}

    assert '["emb"]' in train(path).warnings["COLUMNS_DROPPED"]
    assert (
        train(path, features=["emb"]).model_bytes
        == train(parquet(flat | {"target": samples["target"]})).model_bytes
    )
    train(parquet(samples | {"emb": [[1, 2, 3], *lists[1:]]}), features=["emb"]).failed(
        "BAD_DATA", "lists of 2, 3"
    )


@pytest.mark.parametrize(
    ("x", "y", "flagged"),
    [
        ("Longitude", "Latitude", True),
        ("POINT_X", "POINT_Y", True),
        ("centroid_lon", "centroid_lat", True),
        ("red_x", "red_y", False),
    ],
)
def test_coordinates_among_the_features_are_flagged_unless_they_were_chosen(
    train, parquet, samples, x, y, flagged
):
    path = parquet(samples | {x: ROWS / 10, y: ROWS / 10})

    assert ("COORDINATES_AS_FEATURES" in train(path).warnings) == flagged
    assert train(path, features=[x, y]).warnings == train(path, exclude=[x, y]).warnings == {}


def test_parameters_may_name_a_feature_with_a_hyphen(train, parquet, samples):
    path = parquet(samples | {"DEM-slope": samples["B04"], "crop-code": samples["target"] * 10})
    params = {"ignored_features": ["DEM-slope", "crop-code"], "feature_weights": {"DEM-slope": 2}}

    run = train(path, params=params)

    assert [run.metrics["featureImportance"][name] for name in params["ignored_features"]] == [0, 0]
    assert run.warnings == {}


@pytest.mark.parametrize(
    "params", [{"scale_pos_weight": 3}, {"eval_metric": "Precision"}, {"monotone_constraints": {"B04": 1}}]
)
def test_a_parameter_for_two_classes_points_to_logloss(train, parquet, samples, params):
    path = parquet(samples | {"target": ROWS % 2})

    train(path, params=params, validation={"fraction": 0.2}).failed("BAD_PARAMS", "loss_function: Logloss")
    assert train(path, params=params | {"loss_function": "Logloss"}).model.tree_count_ == 10


def test_a_delta_table_is_refused(train, parquet, samples, tmp_path):
    parquet(samples, "table/part-0.parquet")
    parquet(samples, "table/_delta_log/0.checkpoint.parquet")

    train(tmp_path / "table").failed("BAD_DATA", "_delta_log")


def test_the_validation_file_keeps_columns_that_have_its_own_names(train, parquet, samples):
    path = parquet({"B04": samples["B04"], "fold": ROWS % 30 + 100, "prediction": samples["target"]})

    run = train(path, target="prediction", validation={"folds": 2, "group": "fold"})

    rows = pd.read_parquet(run.file("validation.parquet"))
    assert rows["prediction"].tolist() == samples["target"].tolist()
    assert (set(rows["fold"]), rows["fold_"].min(), "prediction_" in rows) == ({1, 2}, 100, True)
