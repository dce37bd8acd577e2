"""The engine that trains over a cluster. Feature values never reach the driver."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
from catboost import CatBoostClassifier
from numpy.typing import NDArray
from pyspark.accumulators import AddingAccumulatorParam
from pyspark.sql import DataFrame

from catherd.problem import Problem
from catherd.spark.fit import fit, import_library
from catherd.spark.params import check_supported, spark_params
from catherd.spark.session import Session, spark_failures
from catherd.spark.shards import ROW_SCHEMA, numbers_in, plan_shards, read_shard, row_batches
from catherd.spark.sizing import too_little_data
from catherd.spark.survey import SurveyedTable, survey
from catherd.training.checks import FeatureStats
from catherd.training.dataset import Inputs
from catherd.training.extent import Box, union
from catherd.training.fit_log import FitLog
from catherd.training.job import Job
from catherd.training.sources import Fetcher, list_parts
from catherd.training.spec import TrainSpec
from catherd.training.tables import Table, with_rows


class SparkEngine:
    _session: Session
    _library: ModuleType
    _allow_private: bool
    _rows: DataFrame

    def open(self, spec: TrainSpec, fetcher: Fetcher) -> Inputs:
        check_supported(spec)
        roles = [list_parts(locations) for locations in (spec.data, spec.labels, spec.validation_data)]
        parts = list(dict.fromkeys(part for role in roles for part in role))
        self._allow_private = fetcher.allow_private
        self._session = Session(spec.name or "catherd", spec.threads)
        self._library = import_library()
        task = partial(survey, spec=spec, allow_private=fetcher.allow_private)
        with spark_failures():
            results = self._session.spark.sparkContext.parallelize(parts, len(parts)).map(task).collect()
        _raise_first_problem(results)
        tables = dict(zip(parts, results, strict=True))
        return Inputs(*(with_rows([tables[part] for part in role]) for role in roles))

    def read(self, job: Job) -> FeatureStats:
        spark, spec, allow_private = self._session.spark, job.spec, self._allow_private
        features = job.dataset.columns.features
        # A wrong value should not wait for the long read.
        spark_params(job.params, self._library)
        if advice := too_little_data(
            len(job.dataset.training_labels), len(features), self._session.executors
        ):
            job.console.warn("TOO_LITTLE_DATA", advice)
        planned = plan_shards(_surveyed(job.inputs.data), _surveyed(job.inputs.validation), job.dataset)
        shards = [spark.sparkContext.broadcast(shard) for shard in planned]
        findings = spark.sparkContext.accumulator([], AddingAccumulatorParam([]))

        def read_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for index in (index for batch in batches for index in batch["id"].to_pylist()):
                shard = shards[index].value
                try:
                    numbers = read_shard(shard, features, spec, allow_private)
                except Problem as problem:
                    findings.add([(index, problem)])
                    continue
                training = numbers[~shard.held_out] if shard.held_out.any() else numbers
                findings.add([(index, FeatureStats.of(training, {}))])
                yield from row_batches(shard, numbers)

        with spark_failures():
            self._rows = spark.range(len(shards), numPartitions=len(shards)).mapInArrow(read_rows, ROW_SCHEMA)
            self._rows.persist().count()
        # By shard, because a task that Spark repeats reports twice.
        by_shard = dict(findings.value)
        results: list[FeatureStats] = [by_shard[index] for index in range(len(shards))]
        _raise_first_problem(results)
        return reduce(FeatureStats.merge, results)

    def extent(self, job: Job) -> Box | None:
        boxes = [table.box for table in _surveyed(job.inputs.data)]
        return None if None in boxes else union(boxes)

    def fit(self, job: Job) -> CatBoostClassifier:
        self._session.jvm_output = FitLog(job.params, job.console)
        with spark_failures():
            return fit(self._library, job, self._rows, self._session.executors)

    def predict(self, job: Job, model: CatBoostClassifier) -> NDArray[np.float64] | None:
        if job.dataset.validation_labels is None:
            return None
        shared, threads = self._session.spark.sparkContext.broadcast(model), job.spec.threads

        def predict_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                probabilities = shared.value.predict_proba(numbers_in(batch), thread_count=threads)
                lists = pa.FixedSizeListArray.from_arrays(probabilities.ravel(), probabilities.shape[1])
                yield pa.record_batch({"row": batch["row"], "numbers": lists.cast(pa.list_(pa.float64()))})

        held_out = self._rows.filter(self._rows.held_out)
        with spark_failures():
            predictions = held_out.mapInArrow(predict_rows, "row long, numbers array<double>").toArrow()
        return np.concatenate(
            [numbers_in(batch) for batch in predictions.sort_by("row").to_batches()], dtype=np.float64
        )

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.spark.stop()


def _surveyed(tables: list[Table]) -> list[SurveyedTable]:
    return [table for table in tables if isinstance(table, SurveyedTable)]


def _raise_first_problem(results: list[Any]) -> None:
    for result in results:
        if isinstance(result, Problem):
            raise result
