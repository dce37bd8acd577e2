"""Finds classes that cannot be trained on, or that are probably not what was meant."""

from catherd.console import Console, counted, listing, quoted
from catherd.problem import Problem
from catherd.reading.tables import Table, table_names
from catherd.spec import Train
from catherd.tasks.labels import Label, Labels, describe_counts, lookalikes, may_be_rounded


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
    return list(unseen)
