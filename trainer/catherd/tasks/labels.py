"""Reads labels and numbers the classes.

CatBoost rounds numeric labels to float32, which merges codes above 2^24. So it only ever sees class
indices, and the real labels are written into the finished model.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.feedback import Feedback, counted, listing, quoted
from catherd.names import label_key, name_key, tidy
from catherd.problem import Problem
from catherd.tables.table import Table, is_number, is_text

Label = bool | int | float | str

MAX_CLASSES = 1000
_CHOOSE_TARGET = (
    "Set train.target to a column of class codes or names. For measurements, set train.task to regression."
)


@dataclass(frozen=True)
class Labels:
    values: list[Label]
    """The distinct labels, sorted."""
    indices: NDArray[np.int32]
    """For each row, the position of its label in `values`."""

    def counts(self) -> dict[Label, int]:
        counts = np.bincount(self.indices, minlength=len(self.values))
        return {value: int(count) for value, count in zip(self.values, counts, strict=True) if count}

    def take(self, mask: NDArray[np.bool_]) -> "Labels":
        return Labels(self.values, self.indices[mask])

    def indices_in(self, classes: list[Label]) -> NDArray[np.int32]:
        """Each row's position in `classes`, which must hold every label that a row has."""
        positions = {value: index for index, value in enumerate(classes)}
        return np.array([positions.get(value, -1) for value in self.values], np.int32)[self.indices]


def read_labels(tables: list[Table], target: str) -> Labels:
    parts = [_read_part(table, target) for table in tables]
    distinct = [value for part in parts for value in part.values]
    # One file often has as floats the codes that another has as integers.
    if any(type(value) is int for value in distinct):
        whole = all(value == int(value) for value in distinct)
        distinct = [int(value) if whole else float(value) for value in distinct]
    values = sorted(set(distinct))
    _check_class_count(len(values), tables[0], target)
    return Labels(values, np.concatenate([part.indices_in(values) for part in parts]))


def with_one_spelling(parts: list[Labels], feedback: Feedback) -> list[Labels]:
    """Labels that differ only in spaces or Unicode form are one class, spelt as in the first part with it."""
    spelling: dict[Label, Label] = {}
    chosen: dict[str, str] = {}
    for part in parts:
        by_key: dict[str, Counter[str]] = defaultdict(Counter)
        for label, count in part.counts().items():
            if isinstance(label, str):
                by_key[label_key(label)][label] = count
        for key, counts in by_key.items():
            [(commonest, _)] = counts.most_common(1)
            chosen.setdefault(key, tidy(commonest) if len(counts) > 1 else commonest)
            spelling |= {label: chosen[key] for label in counts if label != chosen[key]}
    if spelling:
        feedback.say(
            f"Read as one class: {listing(f'{one!a} as {quoted(its)}' for one, its in spelling.items())}"
        )
    respelt = [Labels([spelling.get(label, label) for label in part.values], part.indices) for part in parts]
    return [Labels(values := sorted(set(part.values)), part.indices_in(values)) for part in respelt]


def check_label_types(tables: list[Table], target: str) -> None:
    """The label 1 and the label "1" would be two classes, so all files must agree on a kind."""
    first_of_kind: dict[str, Table] = {}
    for table in tables:
        table.require([target], "target", "Set train.target to the column that holds the labels.")
        kind = table.types[target]
        if target in table.mixed:
            fault = f"mixes numbers with other values, such as {table.mixed[target]}"
            raise table.bad_column(target, fault, "Store all labels as numbers, or all as text.")
        if is_text(kind) or is_number(kind):
            name = "text" if is_text(kind) else "booleans" if pa.types.is_boolean(kind) else "numbers"
            first_of_kind.setdefault(name, table)
        elif not pa.types.is_null(kind):
            raise table.bad_column(target, f"has type {kind}, which cannot be a label", _CHOOSE_TARGET)
    if len(first_of_kind) > 1:
        kinds = " but ".join(f"{kind} in {table.name}" for kind, table in first_of_kind.items())
        message = f"Column {quoted(target)} holds {kinds}."
        raise Problem("BAD_DATA", message, "Store the labels with one type in all files.")


def describe_counts(counts: dict[Label, int], limit: int = 12) -> str:
    return listing((f"{quoted(label)} ({counted(count, 'row')})" for label, count in counts.items()), limit)


def lookalikes(labels: list[Label]) -> list[Label]:
    """The labels that equal another but for capitals, punctuation, needless zeros or a float's width."""
    groups: dict[str | np.float32, list[Label]] = defaultdict(list)
    for label in labels:
        # In a legend that has 1.9, 1.10 is its next entry, and no other way to write 1.1.
        if (
            isinstance(label, str)
            and re.fullmatch(r"[0-9]+\.[1-9]0", label)
            and _entry_before(label) in labels
        ):
            continue
        if isinstance(label, str) and re.fullmatch(r"[0-9]{1,15}\.[0-9]*0", label):
            groups[label.rstrip("0").removesuffix(".")].append(label)
        elif isinstance(label, str) and label.isdecimal():
            groups[label.lstrip("0") or "0"].append(label)
        elif isinstance(label, str):
            groups[
                re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", "", name_key(label)).rstrip(".,;").strip("\"'_")
            ].append(label)
        elif isinstance(label, float) and not label.is_integer():
            groups[np.float32(label)].append(label)
    return [label for group in groups.values() if len(group) > 1 for label in group]


def _entry_before(label: str) -> str:
    chapter, entry = label.split(".")
    return f"{chapter}.{int(entry) - 1}"


def may_be_rounded(table: Table, target: str) -> bool:
    """Whether the labels are floats of a size at which their type skips whole numbers."""
    kind = table.types[target]
    if not pa.types.is_floating(kind):
        return False
    exact_bits = 24 if pa.types.is_float32(kind) else 53
    return bool(pc.max(pc.abs(table.column(target))).as_py() >= 2**exact_bits)


def _read_part(table: Table, target: str) -> Labels:
    column = table.column(target)
    distinct = pc.unique(column)
    _check_class_count(len(distinct), table, target)
    values = distinct.to_pylist()
    indices = pc.index_in(column, value_set=distinct, skip_nulls=False).to_numpy()
    absent = [index for index, value in enumerate(values) if is_absent(value)]
    if absent:
        rows = np.flatnonzero(np.isin(indices, absent))
        fault = f"has no label in {len(rows):,} of {counted(table.rows, 'row')} (first in row {rows[0] + 1})"
        raise table.bad_column(target, fault, "Label those rows, or remove them.")
    return Labels([_from_decimal(v) if isinstance(v, Decimal) else v for v in values], indices)


def is_absent(value: object) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    return value is None or (isinstance(value, str) and not tidy(value))


def _from_decimal(value: Decimal) -> Label:
    return int(value) if value == int(value) else float(value)


def _check_class_count(count: int, table: Table, target: str) -> None:
    if count > MAX_CLASSES:
        fault = f"brings {count:,} distinct labels, like an id or a measurement; the limit is {MAX_CLASSES:,}"
        raise table.bad_column(target, fault, _CHOOSE_TARGET)
