"""How many fits run side by side. That changes how long a search takes, and never what it finds."""

import math
from dataclasses import dataclass

import numpy as np
import psutil

from catherd.features.rows import Rows
from catherd.search.folds import Fold
from catherd.spec import Resources
from catherd.tasks.task import Params, Task

DEFAULT_DEPTH = 6
# A fit keeps about one more thread busy for this many rows. Beyond that, threads mostly wait for each other.
ROWS_PER_THREAD = 50_000
# Of the job's memory. The rest is for what the estimates miss.
USABLE_MEMORY = 0.7
# Beside others, a fit is ended by a callback. For each call CatBoost copies the losses of all trees so far,
# and where it watches rows for early stopping, there are some.
MAX_WATCHED_TREES = 1000
# CatBoost keeps every feature's histogram from one level of a tree to the next, up to this many leaf values.
MAX_CACHED_LEAF_VALUES = 1536


@dataclass(frozen=True)
class Shape:
    """Of the data that a search fits."""

    rows: int
    features: int
    categorical: int
    outputs: int
    """The numbers in a tree's leaf: one for each class, or one in all."""


def shape_of(rows: Rows, fold: Fold, task: Task) -> Shape:
    outputs = len(np.unique(rows.targets)) if task.has_classes else 1
    return Shape(int(fold.trained.sum()), len(rows.columns.features), len(rows.categories), outputs)


def fits_at_once(fits: list[Params], shape: Shape, resources: Resources) -> int:
    if resources.gpus or any(one["use_best_model"] and one["iterations"] > MAX_WATCHED_TREES for one in fits):
        return 1
    free = USABLE_MEMORY * resources.memory_mib * 2**20 - psutil.Process().memory_info().rss
    by_memory = free // max(estimated_bytes(one, shape) for one in fits)
    by_threads = resources.threads // math.ceil(shape.rows / ROWS_PER_THREAD)
    return max(1, int(min(len(fits), by_memory, by_threads)))


def estimated_bytes(params: Params, shape: Shape) -> int:
    """What one fit adds to the process at its peak. The factors were measured, and rounded up."""
    permutations = 4 if shape.categorical or params.get("boosting_type") == "Ordered" else 1
    per_row = 8 * shape.features + 100 * (1 + shape.outputs) * (permutations + shape.categorical)
    leaf_values = leaves(params) * shape.outputs
    # A smaller tree than the largest that is cached may need more than a larger one.
    bins = max(shape.features * min(leaf_values, MAX_CACHED_LEAF_VALUES), 2 * leaf_values)
    histograms = 16 * (int(params.get("border_count", 254)) + 1) * bins
    model = 24 * int(params["iterations"]) * leaf_values
    return shape.rows * per_row + histograms + model


def leaves(params: Params) -> int:
    """The most that one tree has."""
    full: int = 2 ** int(params.get("depth", DEFAULT_DEPTH))
    return min(full, int(params.get("max_leaves", 31))) if params.get("grow_policy") == "Lossguide" else full
