"""Decides what is trained on: the columns, the classes and the held-out rows. Shared by all engines."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from catherd.problem import Problem
from catherd.training.columns import Columns, select_columns
from catherd.training.console import Console, counted, listing, quoted
from catherd.training.labels import (
    Label,
    Labels,
    check_label_types,
    describe_counts,
    lookalikes,
    may_be_rounded,
    read_labels,
)
from catherd.training.spec import TrainSpec, ValidationColumn, ValidationFraction
from catherd.training.split import marked_holdout, stratified_holdout
from catherd.training.tables import Table, table_names
from catherd.training.values import read_weights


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
class Dataset:
    """Labels here are indices into `classes` followed by `unseen_classes`."""

    columns: Columns
    classes: list[Label]
    """The labels of the training rows, sorted."""
    unseen_classes: list[Label]
    """Labels that only validation rows have."""
    labels: NDArray[np.int32]
    """For each row of the data files, as are `weights` and `holdout`."""
    weights: NDArray[np.float32] | None
    holdout: NDArray[np.bool_] | None
    """Marks the validation rows, unless they have files of their own."""
    validation_labels: NDArray[np.int32] | None

    @property
    def training_labels(self) -> NDArray[np.int32]:
        return self.labels if self.holdout is None else self.labels[~self.holdout]


def plan_dataset(spec: TrainSpec, inputs: Inputs, console: Console) -> Dataset:
    """Reads no feature value, so most faults show before the long read."""
    labelled = inputs.labels or inputs.data
    check_label_types([*labelled, *inputs.validation], spec.target)
    columns = _choose_columns(spec, inputs, console)
    labels = read_labels(labelled, spec.target)
    _check_row_counts(inputs, labels)
    _warn_of_repeats(inputs, console)

    holdout = _holdout(spec, inputs.data, labels, console)
    training, validation = labels, None
    if holdout is not None:
        training, validation = labels.take(~holdout), labels.take(holdout)
    elif inputs.validation:
        validation = read_labels(inputs.validation, spec.target)
    classes = _classes(training, spec, labelled, console)
    unseen = _unseen_classes(validation, classes, console) if validation else []
    return Dataset(
        columns,
        classes,
        unseen,
        labels=labels.indices_in(classes + unseen),
        weights=None if spec.weight_column is None else _weights(inputs.data, spec.weight_column, holdout),
        holdout=holdout,
        validation_labels=validation.indices_in(classes + unseen) if validation else None,
    )


def _weights(tables: list[Table], name: str, holdout: NDArray[np.bool_] | None) -> NDArray[np.float32]:
    weights = read_weights(tables, name)
    if not (weights if holdout is None else weights[~holdout]).any():
        message = f"{table_names(tables)}: column {quoted(name)} is 0 in every training row."
        raise Problem("BAD_DATA", message, "Give the rows that matter a weight above 0.")
    return weights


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
            f"There are {counted(rows, 'row')} in {table_names(inputs.data)}, "
            f"but {counted(len(labels.indices), 'label')} in {table_names(inputs.labels)}."
        )
        raise Problem("BAD_DATA", message, "Give one label for each row, in the same order.")


def _warn_of_repeats(inputs: Inputs, console: Console) -> None:
    trained_on = {table.source.sha256 for table in inputs.data}
    copies = Counter(table.source.sha256 for table in inputs.data)
    if repeats := [table for table in inputs.data if copies[table.source.sha256] > 1]:
        console.warn(
            "REPEATED_DATA",
            f"The same content is given more than once: {table_names(repeats)}. Its rows weigh more, "
            "and those held out for validation may also be trained on.",
        )
    if repeats := [table for table in inputs.validation if table.source.sha256 in trained_on]:
        console.warn(
            "VALIDATION_IN_TRAINING",
            f"{table_names(repeats)} is also training data, so the scores are not those of new data.",
        )


def _holdout(
    spec: TrainSpec, tables: list[Table], labels: Labels, console: Console
) -> NDArray[np.bool_] | None:
    if isinstance(spec.validation, ValidationFraction):
        return stratified_holdout(labels, spec.validation.fraction)
    if isinstance(spec.validation, ValidationColumn):
        return marked_holdout(tables, spec.validation, console)
    return None


def _classes(labels: Labels, spec: TrainSpec, tables: list[Table], console: Console) -> list[Label]:
    counts = labels.counts()
    where = f"{table_names(tables)}: column {quoted(spec.target)}"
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
    if alike := lookalikes(list(counts)):
        message = (
            f"{where} has classes that differ only in spelling or precision: {listing(map(quoted, alike))}."
        )
        console.warn("SIMILAR_CLASSES", f"{message} Each is a class of its own.")
    if coarse := [table for table in tables if may_be_rounded(table, spec.target)]:
        console.warn(
            "ROUNDED_LABELS",
            f"{table_names(coarse)}: column {quoted(spec.target)} holds codes too large for its "
            "floating-point type, so classes may have merged. Store them as integers or text.",
        )
    if spec.nodata in counts:
        message = f"{where} has the nodata value {spec.nodata} in {counted(counts[spec.nodata], 'row')}."
        console.warn("NODATA_AS_CLASS", f"{message} It is a class: remove those rows if they have no label.")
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
