"""Finds classes that cannot be trained on, or that are probably not what was meant."""

import numpy as np
from numpy.typing import NDArray

from catherd.feedback import Feedback, listing, quoted
from catherd.imagery.fill_values import is_usual_fill
from catherd.names import name_key
from catherd.problem import Problem
from catherd.tables.table import Table, table_names
from catherd.tasks.labels import Label, Labels, describe_counts, lookalikes, may_be_rounded
from catherd.training.kind import Train

# With no more different numbers than this, a target is not taken for a measurement.
MAX_FEW_CLASSES = 10
MIN_ROWS_PER_CLASS = 4
# A legend may have codes such as 2.1, but not many, and few of them rare.
MAX_CODES_WITH_FRACTIONS = 50
MAX_SHARE_OF_RARE_CODES = 0.1
_NO_LABEL = ("nan", "null", "<na>", "n/a", "#n/a", "nodata", "?", "#ref!", "#value!", "#name?")


def check_labels(
    labels: Labels, every: list[Label], spec: Train, tables: list[Table], feedback: Feedback
) -> None:
    """`labels` are those of the data, and `every` also has those of the validation files."""
    counts, where = labels.counts(), f"{table_names(tables)}: column {quoted(spec.target)}"
    if are_measurements(counts):
        feedback.refuse(
            "CONTINUOUS_TARGET",
            f"{where} has {len(counts):,} different numbers from {min(counts):g} to {max(counts):g}, which "
            "look like measurements, and each is taken for a class.",
            "To estimate them, set `task: regression`, and take out any weights or loss that is for classes.",
        )
    elif len(counts) > max(MAX_FEW_CLASSES, len(labels.indices) / 2):
        cause = f"{where} has {len(counts):,} classes in {len(labels.indices):,} rows, as an id would."
        feedback.refuse("SPARSE_CLASSES", cause, "Set train.target to the column that holds the classes.")
    if alike := lookalikes(every):
        feedback.refuse(
            "SIMILAR_CLASSES",
            f"{where} has classes that differ only in spelling or precision: {listing(map(quoted, alike))}.",
            "If they are one class, write it in one way.",
        )
    if coarse := [table for table in tables if may_be_rounded(table, spec.target)]:
        feedback.refuse(
            "ROUNDED_LABELS",
            f"{table_names(coarse)}: column {quoted(spec.target)} holds codes too large for its "
            "floating-point type, so classes may have merged.",
            "Export them from their source as integers or text.",
        )
    if blank := {label: count for label, count in counts.items() if _means_no_label(label, every, spec)}:
        cause = f"{where} has the class {describe_counts(blank)}, which is how a missing label is written."
        feedback.refuse("NODATA_AS_CLASS", cause, "Label those rows, or remove them.")


def are_measurements(counts: dict[Label, int]) -> bool:
    numbers = [label for label in counts if isinstance(label, int | float)]
    if len(numbers) <= MAX_FEW_CLASSES:
        return False
    if all(number == int(number) for number in numbers):
        # Codes that count up without a gap are a legend's, or at worst an id's.
        is_numbering = max(numbers) - min(numbers) < len(numbers)
        return not is_numbering and sum(counts.values()) < MIN_ROWS_PER_CLASS * len(numbers)
    rare = sum(count < MIN_ROWS_PER_CLASS for count in counts.values())
    is_legend = len(numbers) <= MAX_CODES_WITH_FRACTIONS and rare <= MAX_SHARE_OF_RARE_CODES * len(numbers)
    return not (is_legend and all(np.float32(round(number, 2)) == np.float32(number) for number in numbers))


def _means_no_label(label: Label, every: list[Label], spec: Train) -> bool:
    if isinstance(label, str):
        return name_key(label) in _NO_LABEL
    # The features' nodata can be 0 where the classes count from 0.
    is_fill = label == spec.nodata or is_usual_fill(label)
    return is_fill and label + 1 not in every and label - 1 not in every


def check_classes(labels: Labels, where: str, feedback: Feedback) -> list[Label]:
    """Gives the classes of the training rows, sorted."""
    counts = labels.counts()
    if len(counts) < 2:
        message = f"{where} has only one class to train on: {describe_counts(counts)}."
        raise Problem("BAD_DATA", message, "Add rows of another class, or check train.target.")
    feedback.say(f"Classes ({len(counts)}): {describe_counts(counts, 100)}")
    return list(counts)


def unseen_classes(labels: Labels, classes: list[Label], feedback: Feedback) -> list[Label]:
    counts = labels.counts()
    unseen = {label: count for label, count in counts.items() if label not in classes}
    if unseen and len(unseen) == len(counts):
        message = (
            f"The validation rows have none of the training classes, {listing(map(quoted, classes))}. "
            f"They have {describe_counts(unseen)}."
        )
        raise Problem("BAD_DATA", message, "Use the same class codes in training and validation.")
    if unseen:
        feedback.warn(
            "UNSEEN_CLASS",
            f"No training row has class {describe_counts(unseen)} of the validation data. "
            "Those rows count as wrong.",
        )
    if counts and (unscored := [label for label in classes if label not in counts]):
        feedback.warn(
            "CLASS_NOT_VALIDATED",
            f"No validation row has class {listing(map(quoted, unscored))}, so the scores say nothing of it. "
            "With folds, every row is scored.",
        )
    return list(unseen)


def check_folds(labels: Labels, folds: NDArray[np.int16], feedback: Feedback) -> None:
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
        feedback.warn(
            "UNSEEN_CLASS",
            f"All rows of class {named(in_one_fold)} fall in one fold, whose model never sees that class. "
            "They count as wrong.",
        )
    if (in_some := (counts == 0).any(axis=0) & ~in_one_fold).any():
        feedback.warn(
            "CLASS_NOT_IN_EVERY_FOLD",
            f"Some folds have no row of class {named(in_some)}, so its scores rest on few samples, and the "
            "folds differ more.",
        )
