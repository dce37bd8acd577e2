import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier


def relabelled(samples, labels):
    return samples | {"target": [labels[(index - 1) % len(labels)] for index in samples["target"]]}


@pytest.mark.parametrize(
    "labels",
    [
        [2001020021, 2001020022, 2001020023],
        [-(2**63), 2**53 + 1, 2**63 - 1],
        [-5, 0, 70],
        [0.1, 16777217.0, 16777218.5],
        ["01", "1", "blé d'hiver"],
        ["None", "nan", "wheat"],
        [False, True],
    ],
)
def test_labels_come_back_from_the_model_as_they_went_in(train, parquet, samples, labels):
    columns = relabelled(samples, labels)

    predicted = train(parquet(columns)).model.predict(pd.DataFrame(samples)[["B04", "B08"]]).ravel().tolist()

    assert predicted == columns["target"]
    assert type(predicted[0]) is type(labels[0])


@pytest.mark.parametrize("labels", [[10, 20, 70], ["blé", "maïs", "orge"]])
def test_plain_catboost_can_train_on_from_the_model(train, parquet, samples, labels):
    columns = relabelled(samples, labels)
    more = CatBoostClassifier(iterations=2, allow_writing_files=False)

    more.fit(
        pd.DataFrame(samples)[["B04", "B08"]], columns["target"], init_model=train(parquet(columns)).model
    )

    assert (more.tree_count_, more.classes_.tolist()) == (12, labels)


def test_a_binary_loss_keeps_the_labels_too(train, parquet, samples):
    columns = relabelled(samples, [2001020022, 2001020021])

    run = train(
        parquet(columns),
        features=["B04"],
        params={"loss_function": "Logloss", "learning_rate": 0.5},
        validation={"fraction": 0.25},
    )

    assert run.model.predict([[1.0], [2.0]]).tolist() == [2001020022, 2001020021]
    assert run.metrics["accuracy"] > 0.9


def test_integers_beyond_64_bits_keep_their_digits_as_text(train, parquet, samples):
    run = train(parquet(relabelled(samples, [Decimal(10**25 + n) for n in range(3)])))

    assert run.model.classes_.tolist() == [str(10**25 + n) for n in range(3)]
    assert "LABELS_AS_TEXT" in run.warnings


def test_files_may_store_the_same_codes_in_different_types(train, parquet, samples):
    stored = [pa.array(samples["target"]).cast(kind) for kind in (pa.float32(), pa.uint8())]
    stored.append(pa.array(samples["target"]).dictionary_encode())

    run = train(*(parquet(samples | {"target": target}) for target in stored))

    assert run.model.classes_.dtype == np.int64
    assert run.metrics["training"]["rowsPerClass"] == [120, 120, 120]


@pytest.mark.parametrize("labels", [["a", None, "b"], ["a", " ", "b"], [1.0, np.nan, 2.0], [1, None, 2]])
def test_a_row_without_a_label_is_refused(train, parquet, samples, labels):
    run = train(parquet(relabelled(samples, labels), "gaps.parquet"))

    run.failed("BAD_DATA", "gaps.parquet", "'target'", "40 of 120 rows", "row 2")


def test_labels_of_different_kinds_are_refused(train, parquet, samples):
    text = parquet(relabelled(samples, ["1", "2", "3"]), "text.parquet")

    train(parquet(samples), text).failed("BAD_DATA", "numbers in", "text in", "text.parquet")
    train(parquet(samples), validation={"data": [text]}).failed("BAD_DATA", "text.parquet")


@pytest.mark.parametrize("other", ["Blé", "blé ", "ble\u0301"])
def test_labels_that_look_alike_stay_apart_with_a_warning(train, parquet, samples, other):
    run = train(parquet(relabelled(samples, ["blé", other, "orge"])))

    assert len(run.model.classes_) == 3
    assert repr(other) in run.warnings["SIMILAR_CLASSES"]
    assert "orge" not in run.warnings["SIMILAR_CLASSES"]


def test_a_label_that_equals_nodata_stays_a_class_with_a_warning(train, parquet, samples):
    run = train(parquet(relabelled(samples, [1, 2, 65535])), nodata=65535)

    assert run.model.classes_.tolist() == [1, 2, 65535]
    assert "65535 in 40 rows" in run.warnings["NODATA_AS_CLASS"]


def test_one_class_is_refused_with_its_count(train, parquet, samples):
    train(parquet(relabelled(samples, ["wheat"]))).failed("BAD_DATA", "'wheat' (120 rows)")


def test_a_measurement_is_not_taken_for_classes_in_silence(train, parquet, samples):
    many = parquet({"B04": np.arange(1500), "target": np.arange(1500) / 7})

    train(many).failed("BAD_DATA", "1,500 distinct labels")
    assert (
        "SPARSE_CLASSES"
        in train(parquet(samples), target="B08", features=["B04"], params={"iterations": 1}).warnings
    )


def test_a_missing_target_names_the_nearest_column(train, parquet, samples):
    train(parquet(samples), target="Target").failed("BAD_DATA", "no target column 'Target'", "mean 'target'?")


def test_separate_labels_are_matched_by_row(train, parquet, samples, features, tmp_path):
    first = tmp_path / "labels.json"
    first.write_text(json.dumps({"type": "FeatureCollection", "features": features[:50]}))
    rest = parquet({"target": samples["target"][50:]})
    predictors = parquet(samples | {"target": np.zeros(120)})

    assert train(predictors, labels=[first, rest]).model_bytes == train(parquet(samples)).model_bytes
    train(predictors, labels=[first]).failed("BAD_DATA", "120 rows", "50 labels", "labels.json")
