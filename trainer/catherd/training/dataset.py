"""Assembles the training and validation rows from the input files. Knows nothing of CatBoost."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from catherd.problem import Problem
from catherd.training.checks import check_features
from catherd.training.columns import Columns, select_columns
from catherd.training.console import Console, counted, listing, quoted
from catherd.training.labels import Label, Labels, check_label_types, describe_counts, read_labels
from catherd.training.spec import TrainSpec, ValidationColumn, ValidationFraction
from catherd.training.split import marked_holdout, stratified_holdout
from catherd.training.tables import Table
from catherd.training.values import read_categories, read_numbers, read_weights


@dataclass(frozen=True)
class Inputs:
    data: list[Table]
    labels: list[Table]
    """Empty when the labels are in `data`."""
    validation: list[Table]

    def with_roles(self) -> list[tuple[str, Table]]:
        roles = {"data": self.data, "labels": self.labels, "validation": self.validation}
        return [(role, table) for role, tables in roles.items() for table in tables]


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

    def column(self, name: str) -> NDArray[np.float32] | pa.ChunkedArray:
        if name in self.categories:
            return self.categories[name]
        return self.numbers[:, self.columns.numeric.index(name)]

    def take(self, mask: NDArray[np.bool_]) -> "Rows":
        return Rows(
            self.columns,
            # Selecting from the transpose keeps the matrix column-major.
            np.compress(mask, self.numbers.T, axis=1).T,
            {name: values.filter(mask) for name, values in self.categories.items()},
            self.labels[mask],
            None if self.weights is None else self.weights[mask],
        )


@dataclass(frozen=True)
class Dataset:
    columns: Columns
    classes: list[Label]
    """The labels of the training rows, sorted."""
    unseen_classes: list[Label]
    """Labels that only validation rows have."""
    training: Rows
    validation: Rows | None

    def known_validation(self) -> Rows | None:
        """The validation rows that CatBoost can score while it trains."""
        if self.validation is None or not self.unseen_classes:
            return self.validation
        return self.validation.take(self.validation.labels < len(self.classes))


def build_dataset(spec: TrainSpec, inputs: Inputs, console: Console) -> Dataset:
    """Schemas and labels are checked first, so that most faults show before the long read."""
    labelled = inputs.labels or inputs.data
    check_label_types([*labelled, *inputs.validation], spec.target)
    columns = _choose_columns(spec, inputs, console)
    labels = read_labels(labelled, spec.target)
    _check_row_counts(inputs, labels)
    _warn_of_repeats(inputs, console)

    holdout = _holdout(spec, inputs.data, labels)
    training_labels, validation_labels = labels, None
    if holdout is not None:
        training_labels, validation_labels = labels.take(~holdout), labels.take(holdout)
    elif inputs.validation:
        validation_labels = read_labels(inputs.validation, spec.target)
    classes = _classes(training_labels, spec, labelled, console)
    unseen = _unseen_classes(validation_labels, classes, console) if validation_labels else []

    def read(tables: list[Table], their_labels: Labels) -> Rows:
        numbers = read_numbers(tables, columns.numeric, spec.nodata, spec.threads)
        categories = {name: read_categories(tables, name, spec.nodata) for name in columns.categorical}
        return Rows(columns, numbers, categories, their_labels.indices_in(classes + unseen))

    training, validation = read(inputs.data, labels), None
    if spec.weight_column is not None:
        training = replace(training, weights=read_weights(inputs.data, spec.weight_column))
    if holdout is not None:
        training, validation = training.take(~holdout), replace(training.take(holdout), weights=None)
    elif validation_labels:
        validation = read(inputs.validation, validation_labels)

    check_features(training.numbers, training.categories, columns, _names(inputs.data), console)
    if training.weights is not None and not training.weights.any():
        message = f"{_names(inputs.data)}: column {quoted(spec.weight_column)} is 0 in every training row."
        raise Problem("BAD_DATA", message, "Give the rows that matter a weight above 0.")
    # Arrow's allocator would keep the buffers of the read through the training, which needs the room.
    pa.default_memory_pool().release_unused()
    return Dataset(columns, classes, unseen, training, validation)


def _choose_columns(spec: TrainSpec, inputs: Inputs, console: Console) -> Columns:
    columns = select_columns(spec, inputs.data)
    console.say(f"Features ({len(columns.features)}): {listing(map(quoted, columns.features), 500)}")
    if columns.categorical:
        console.say(f"Categorical: {listing(map(quoted, columns.categorical), 500)}")
    if columns.left_out:
        console.say(f"Left out: {columns.describe_left_out()}")
    remedy = "Give every file the same feature columns, or list the shared ones in train.features."
    for table in [*inputs.data, *inputs.validation]:
        table.require(columns.features, "feature", remedy)
    return columns


def _check_row_counts(inputs: Inputs, labels: Labels) -> None:
    rows = sum(table.rows for table in inputs.data)
    if rows != len(labels.indices):
        message = (
            f"There are {counted(rows, 'row')} in {_names(inputs.data)}, "
            f"but {counted(len(labels.indices), 'label')} in {_names(inputs.labels)}."
        )
        raise Problem("BAD_DATA", message, "Give one label for each row, in the same order.")


def _warn_of_repeats(inputs: Inputs, console: Console) -> None:
    trained_on = {table.source.sha256 for table in inputs.data}
    if repeats := [table for table in inputs.validation if table.source.sha256 in trained_on]:
        console.warn(
            "VALIDATION_IN_TRAINING",
            f"{_names(repeats)} is also training data, so the scores are not those of new data.",
        )


def _holdout(spec: TrainSpec, tables: list[Table], labels: Labels) -> NDArray[np.bool_] | None:
    if isinstance(spec.validation, ValidationFraction):
        return stratified_holdout(labels, spec.validation.fraction)
    if isinstance(spec.validation, ValidationColumn):
        return marked_holdout(tables, spec.validation)
    return None


def _classes(labels: Labels, spec: TrainSpec, tables: list[Table], console: Console) -> list[Label]:
    counts = labels.counts()
    where = f"{_names(tables)}: column {quoted(spec.target)}"
    if len(counts) < 2:
        message = f"{where} has only one class to train on: {describe_counts(counts)}."
        raise Problem("BAD_DATA", message, "Add rows of another class, or check train.target.")
    console.say(f"Classes ({len(counts)}): {describe_counts(counts, 100)}")
    if len(counts) > max(10, len(labels.indices) / 2):
        console.warn(
            "SPARSE_CLASSES",
            f"{where} has {len(counts):,} classes in {len(labels.indices):,} rows. "
            "Is it an id or a measurement?",
        )
    return list(counts)


def _unseen_classes(labels: Labels, classes: list[Label], console: Console) -> list[Label]:
    counts = labels.counts()
    unseen = {label: count for label, count in counts.items() if label not in classes}
    if len(unseen) == len(counts):
        message = (
            f"The validation rows have none of the training classes, {listing(map(quoted, classes))}. "
            f"They have {describe_counts(unseen)}."
        )
        raise Problem("BAD_DATA", message, "Use the same class codes in training and validation.")
    if unseen:
        console.warn(
            "UNSEEN_CLASS",
            f"No training row has class {describe_counts(unseen)} of the validation data. "
            "Those rows count as wrong.",
        )
    return list(unseen)


def _names(tables: list[Table]) -> str:
    return listing((table.name for table in tables), 3)
