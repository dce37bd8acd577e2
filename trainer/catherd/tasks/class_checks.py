"""Finds classes that cannot be trained on, or that are probably not what was meant."""

import numpy as np
from numpy.typing import NDArray

from catherd.console import Console, counted, listing, quoted
from catherd.problem import Problem
from catherd.reading.tables import Table, table_names
from catherd.spec import Train
from catherd.tasks.labels import Label, Labels, describe_counts, lookalikes, may_be_rounded

MAX_CLASSES_WITH_FRACTIONS = 10
MIN_ROWS_PER_CLASS = 4


def check_classes(labels: Labels, spec: Train, tables: list[Table], console: Console) -> list[Label]:
    """Gives the classes of the training rows, sorted."""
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
    if blank := {one: n for one, n in counts.items() if str(one).lower() in ("nan", "null", "<na>", "n/a")}:
        message = f"{where} has the class {describe_counts(blank)}."
        console.warn("NODATA_AS_CLASS", f"{message} Remove those rows if they have no label.")
    return list(counts)


def unseen_classes(labels: Labels, classes: list[Label], console: Console) -> list[Label]:
    counts = labels.counts()
    unseen = {label: count for label, count in counts.items() if label not in classes}
    if unseen and len(unseen) == len(counts):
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
    if counts and (unscored := [label for label in classes if label not in counts]):
        console.warn(
            "CLASS_NOT_VALIDATED",
            f"No validation row has class {listing(map(quoted, unscored))}, so the scores say nothing of it. "
            "With folds, every row is scored.",
        )
    return list(unseen)


def check_folds(labels: Labels, folds: NDArray[np.int16], console: Console) -> None:
    counts = np.zeros((folds.max(), len(labels.values)), np.int64)
    np.add.at(counts, (folds - 1, labels.indices), 1)
    outside = counts.sum(axis=0) - counts

    def named(mask: NDArray[np.bool_]) -> str:
        return describe_counts(
            {labels.values[index]: int(counts[:, index].sum()) for index in np.flatnonzero(mask)}
        )

    for fold, rest in enumerate(outside > 0, 1):
        if rest.sum() < 2:
            message = f"Without fold {fold}, only one class is left to train on: {named(rest)}."
            raise Problem(
                "BAD_DATA",
                message,
                "Add samples of the other classes elsewhere, or use smaller groups or blocks.",
            )
    if (in_one_fold := (outside == 0).any(axis=0)).any():
        console.warn(
            "UNSEEN_CLASS",
            f"All rows of class {named(in_one_fold)} fall in one fold, whose model never sees that class. "
            "They count as wrong.",
        )
    if (in_some := (counts == 0).any(axis=0) & ~in_one_fold).any():
        console.warn(
            "CLASS_NOT_IN_EVERY_FOLD",
            f"Some folds have no row of class {named(in_some)}, so its scores rest on few samples, and the "
            "folds differ more.",
        )


def warn_of_measurements(labels: Labels, spec: Train, console: Console) -> None:
    numbers = [label for label in labels.values if isinstance(label, int | float)]
    has_fractions = any(number != int(number) for number in numbers)
    hardly_repeat = len(labels.indices) < MIN_ROWS_PER_CLASS * len(numbers)
    if len(numbers) > MAX_CLASSES_WITH_FRACTIONS and (has_fractions or hardly_repeat):
        console.warn(
            "CONTINUOUS_TARGET",
            f"Column {quoted(spec.target)} has {len(numbers):,} different numbers from {numbers[0]:g} to "
            f"{numbers[-1]:g}, and each is taken for a class. If they are measurements, set train.task to "
            "regression.",
        )
