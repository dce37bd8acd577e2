"""A training's files by their role, and the faults that show in how they fit together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catherd.feedback import Feedback, counted, quoted
from catherd.names import is_id
from catherd.problem import Problem
from catherd.spec import Coordinates
from catherd.tables.sites import location_keys
from catherd.tables.table import Table, is_text, table_names
from catherd.tables.values import read_categories


@dataclass(frozen=True)
class Inputs:
    data: list[Table]
    labels: list[Table]
    """Empty when the labels are in `data`."""
    validation: list[Table]

    @property
    def sampled(self) -> list[Table]:
        """The files with features. An array with a value for each row follows their order."""
        return [*self.data, *self.validation]

    @property
    def labelled(self) -> list[Table]:
        """The files with the targets of `data`."""
        return self.labels or self.data

    def holding(self, name: str) -> list[Table]:
        """The files of `data`, or those of `labels` if only they have this column."""
        only_labels = self.labels and name in self.labels[0].types and name not in self.data[0].types
        return self.labels if only_labels else self.data

    def with_roles(self) -> list[tuple[str, Table]]:
        roles = {"data": self.data, "labels": self.labels, "validation": self.validation}
        return [(role, table) for role, tables in roles.items() for table in tables]


def check_row_counts(inputs: Inputs) -> None:
    rows, labels = (sum(table.rows for table in tables) for tables in (inputs.data, inputs.labelled))
    if rows != labels:
        message = (
            f"There are {counted(rows, 'row')} in {table_names(inputs.data)}, "
            f"but {counted(labels, 'label')} in {table_names(inputs.labels)}."
        )
        raise Problem("BAD_DATA", message, "Give one label for each row, in the same order.")


def warn_of_repeats(inputs: Inputs, feedback: Feedback) -> None:
    copies = Counter(table.source.sha256 for table in inputs.data)
    if repeats := [table for table in inputs.data if copies[table.source.sha256] > 1]:
        feedback.warn(
            "REPEATED_DATA",
            f"The same content is given more than once, so its rows weigh more: {table_names(repeats)}.",
        )


def check_label_order(inputs: Inputs, coordinates: Coordinates | None) -> None:
    """Labels are matched by position, so ids and places that both sides have must be in one order."""
    if not inputs.labels:
        return
    tables = [*inputs.data, *inputs.labels]
    for name in filter(is_id, inputs.labels[0].types):
        kinds = [table.types.get(name, pa.null()) for table in tables]
        if not all(is_text(kind) or pa.types.is_integer(kind) for kind in kinds):
            continue
        ours, theirs = (read_categories(side, name, None) for side in (inputs.data, inputs.labels))
        row = pc.index(pc.equal(ours, theirs), False).as_py()
        # Ids that differ altogether are each file's own numbering, and say nothing.
        if row >= 0 and ours.sort().equals(theirs.sort()):
            message = (
                f"{table_names(inputs.data)} and {table_names(inputs.labels)} have the same values of "
                f"{quoted(name)} in different orders: row {row + 1} is {quoted(ours[row].as_py())} in the "
                f"data and {quoted(theirs[row].as_py())} in the labels."
            )
            raise Problem("BAD_DATA", message, "Labels are matched by position. Sort both by that column.")
    here, there = np.split(location_keys(tables, coordinates), 2)
    # Most places are enough, since one sample may have been moved or replaced.
    if len(moved := np.flatnonzero(here != there)) and np.isin(here[moved], there[moved]).mean() > 0.5:
        message = (
            f"{table_names(inputs.data)} and {table_names(inputs.labels)} have the same geometries in "
            f"different orders: they differ in {counted(len(moved), 'row')}, first in row {moved[0] + 1:,}."
        )
        raise Problem("BAD_DATA", message, "Labels are matched by position. Put both in the same order.")
