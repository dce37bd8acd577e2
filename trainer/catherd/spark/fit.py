"""Every call into catboost-spark."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any

from catboost import CatBoostClassifier
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame
from pyspark.sql.functions import lit

from catherd.contract import VARIABLES
from catherd.fitting.plan import Plan
from catherd.problem import Problem
from catherd.spark.params import spark_params
from catherd.spark.setup import CATBOOST_SPARK
from catherd.tasks.task import Params


def import_library() -> ModuleType:
    """Only once Spark is up, because the Python package lies inside the jar."""
    try:
        import catboost_spark
    except ModuleNotFoundError as error:
        if error.name != "catboost_spark":
            raise
        folder = os.environ.get(VARIABLES.spark_jars, "(not set)")
        raise Problem(
            "MISSING_LIBRARY",
            f"The spark engine needs {CATBOOST_SPARK}. Searched: {VARIABLES.spark_jars}, {folder}.",
            "Fetch it with `python -m catherd.spark.setup DIR`, or set train.engine to single.",
        ) from error
    library: ModuleType = catboost_spark
    return library


def fit(
    library: ModuleType, plan: Plan, params: Params, rows: DataFrame, executors: int, scratch: Path
) -> CatBoostClassifier:
    class_count = int(plan.task.targets[plan.split.trained].max()) + 1
    classifier = library.CatBoostClassifier(
        # Without a count, catboost-spark guesses it from the executors that happen to be up.
        sparkPartitionCount=executors,
        trainDir=str(scratch / "catboost"),
        **spark_params(params, library),
    )
    features, weighted = plan.columns.features, plan.weights is not None
    training = _pool(library, rows.filter(~rows.held_out), features, weighted)
    # CatBoost refuses validation rows of a class that it does not train on. And its workers decode these rows
    # with the training pool's columns, so they need weights if that has them.
    known = rows.filter(rows.held_out & (rows.label < class_count)).withColumn(
        "weight", lit(1.0).cast("float")
    )
    watched = [_pool(library, known, features, weighted)] if plan.split.validated.any() else []
    path = scratch / "spark.cbm"
    classifier.fit(training, evalDatasets=watched).saveNativeModel(str(path))
    return _load(path, class_count)


def _pool(library: ModuleType, rows: DataFrame, features: list[str], weighted: bool) -> Any:
    # Spark ML's way to name the places of a vector.
    attributes = [{"idx": index, "name": name} for index, name in enumerate(features)]
    metadata = {"ml_attr": {"attrs": {"numeric": attributes}, "num_attrs": len(features)}}
    vectors = array_to_vector(rows.numbers).alias("features", metadata=metadata)
    if weighted:
        return library.Pool(rows.select(vectors, "label", "weight")).setWeightCol("weight")
    return library.Pool(rows.select(vectors, "label"))


def _load(path: Path, class_count: int) -> CatBoostClassifier:
    model = CatBoostClassifier().load_model(str(path))
    # The real labels are written over these by position, so another order would mislabel every prediction.
    order = [int(float(label)) for label in model.classes_]
    if order != list(range(class_count)):
        message = (
            f"catboost-spark gave the classes in the order {order}, where 0 to {class_count - 1} was due."
        )
        raise Problem("DRIVER_FAILED", message, "Set train.engine to single, and please report this.")
    return model
