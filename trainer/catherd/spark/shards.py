"""The second pass over the files, on executors: each file's rows, as the driver has planned them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catherd.fitting.plan import Plan
from catherd.problem import Problem
from catherd.reading.sources import Part
from catherd.reading.values import read_numbers
from catherd.spark.survey import SurveyedTable, opened
from catherd.spec import Train

ROW_SCHEMA = "row long, label int, weight float, held_out boolean, numbers array<float>"
VALUES_PER_BATCH = 1 << 20


@dataclass(frozen=True)
class Shard:
    part: Part
    sha256: str
    first_row: int
    """Rows are numbered through all files, so that predictions find their labels in any order."""
    labels: NDArray[np.int32]
    weights: NDArray[np.float32] | None
    held_out: NDArray[np.bool_]


def plan_shards(tables: list[SurveyedTable], plan: Plan) -> list[Shard]:
    labels, held_out = plan.task.targets, plan.split.validated
    shards = []
    for table, start in zip(tables, accumulate((table.rows for table in tables), initial=0), strict=False):
        rows = slice(start, start + table.rows)
        own_weights = None if plan.weights is None else plan.weights[rows]
        shards.append(
            Shard(table.part, table.source.sha256, start, labels[rows], own_weights, held_out[rows])
        )
    return shards


def read_shard(
    shard: Shard, features: list[str], spec: Train, threads: int, allow_private: bool
) -> NDArray[np.float32]:
    with opened(shard.part, spec, allow_private) as table:
        if table.source.sha256 != shard.sha256:
            message = f"{table.name} changed between the reading of its labels and of its features."
            raise Problem("BAD_DATA", message, "Train on files that stay as they are while the job runs.")
        return read_numbers([table], features, spec.nodata, threads)


def row_batches(shard: Shard, numbers: NDArray[np.float32]) -> Iterator[pa.RecordBatch]:
    """In the form of ROW_SCHEMA. Missing values stay NaN: a Spark vector cannot hold nulls."""
    width = numbers.shape[1]
    step = max(VALUES_PER_BATCH // width, 1)
    for start in range(0, len(numbers), step):
        rows = slice(start, start + step)
        count = len(shard.labels[rows])
        offsets = np.arange(count + 1, dtype=np.int32) * width
        yield pa.record_batch(
            {
                "row": shard.first_row + start + np.arange(count, dtype=np.int64),
                "label": shard.labels[rows],
                "weight": np.ones(count, np.float32) if shard.weights is None else shard.weights[rows],
                "held_out": shard.held_out[rows],
                "numbers": pa.ListArray.from_arrays(offsets, numbers[rows].ravel()),
            }
        )


def numbers_in(batch: pa.RecordBatch) -> NDArray[np.float32]:
    return np.asarray(batch["numbers"].flatten()).reshape(batch.num_rows, -1)
