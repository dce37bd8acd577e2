"""A dataset's feature values in this machine's memory, and as CatBoost takes them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from catboost import Pool
from numpy.typing import NDArray

from catherd.training.columns import Columns
from catherd.training.dataset import Dataset, Inputs
from catherd.training.spec import TrainSpec
from catherd.training.tables import Table
from catherd.training.values import read_categories, read_numbers


@dataclass(frozen=True)
class Rows:
    columns: Columns
    numbers: NDArray[np.float32]
    """One column for each of `columns.numeric`."""
    categories: dict[str, pa.ChunkedArray]
    labels: NDArray[np.int32]
    """Indices into the dataset's classes, followed by its unseen classes."""
    weights: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, mask: NDArray[np.bool_]) -> "Rows":
        return Rows(
            self.columns,
            # Selecting from the transpose keeps the matrix column-major.
            np.compress(mask, self.numbers.T, axis=1).T,
            {name: values.filter(mask) for name, values in self.categories.items()},
            self.labels[mask],
            None if self.weights is None else self.weights[mask],
        )

    def to_pool(self, threads: int) -> Pool:
        data = self.numbers
        if self.categories:
            series = dict(zip(self.columns.numeric, self.numbers.T, strict=True))
            series |= {
                name: values.dictionary_encode().to_pandas() for name, values in self.categories.items()
            }
            data = pd.DataFrame({name: series[name] for name in self.columns.features}, copy=False)
        return Pool(
            data,
            label=self.labels,
            weight=self.weights,
            cat_features=self.columns.categorical or None,
            feature_names=self.columns.features,
            thread_count=threads,
        )


def read_rows(spec: TrainSpec, inputs: Inputs, dataset: Dataset) -> tuple[Rows, Rows | None]:
    """The training rows and the validation rows."""
    columns = dataset.columns

    def read(tables: list[Table], labels: NDArray[np.int32]) -> Rows:
        numbers = read_numbers(tables, columns.numeric, spec.nodata, spec.threads)
        categories = {name: read_categories(tables, name, spec.nodata) for name in columns.categorical}
        return Rows(columns, numbers, categories, labels)

    rows = replace(read(inputs.data, dataset.labels), weights=dataset.weights)
    if dataset.holdout is not None:
        return rows.take(~dataset.holdout), replace(rows.take(dataset.holdout), weights=None)
    if dataset.validation_labels is not None:
        return rows, read(inputs.validation, dataset.validation_labels)
    return rows, None
