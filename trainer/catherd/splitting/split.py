"""Applies `train.validation`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from catherd.console import Console, counted, quoted
from catherd.reading.inputs import Inputs
from catherd.reading.tables import table_names
from catherd.spec import Train, Validation
from catherd.splitting.folds import assign_folds
from catherd.splitting.groups import Groups, read_groups
from catherd.splitting.holdout import grouped_holdout, marked_holdout, stratified_holdout
from catherd.tasks.task import Mask


@dataclass(frozen=True)
class Split:
    folds: NDArray[np.int16]
    """For each row, the fold in which it is validated, from 1, or 0 if it never is. A holdout is one fold."""
    description: str
    groups: Groups | None = None
    unit: str = "row"
    """What messages call a group."""

    @cached_property
    def count(self) -> int:
        return int(self.folds.max())

    @cached_property
    def validated(self) -> Mask:
        return self.folds > 0

    @cached_property
    def trained(self) -> Mask:
        """The rows that the delivered model is fitted on. After cross-validation, that is all of them."""
        return self.validated if self.count > 1 else ~self.validated

    def hold_out(self, rows: Mask, strata: NDArray[np.int32], fraction: float) -> Mask:
        """A share of these rows, with their groups kept whole."""
        groups = np.arange(rows.sum()) if self.groups is None else self.groups[rows]
        mask = np.zeros_like(rows)
        mask[rows] = grouped_holdout(strata[rows], groups, fraction, self.unit)
        return mask


def choose_split(spec: Train, inputs: Inputs, strata: NDArray[np.int32], console: Console) -> Split:
    rule, groups = spec.validation, read_groups(spec, inputs)
    unit, manner = _manner(rule, groups)
    if rule.folds:
        description = (
            f"{rule.folds}-fold cross-validation, {manner}. Each row is scored by a model that was fitted "
            "on the other folds, and the delivered model on all rows."
        )
        return Split(assign_folds(rule.folds, strata, groups, unit), description, groups, unit)
    if rule.fraction:
        fraction = rule.fraction
        held_out = (
            stratified_holdout(strata, fraction)
            if groups is None
            else grouped_holdout(strata, groups, fraction, unit)
        )
        description = f"{held_out.mean():.0%} of the rows are held out, {manner}."
    elif rule.column is not None and rule.value is not None:
        held_out = marked_holdout(inputs.data, rule.column, rule.value, console)
        description = f"The rows whose {quoted(rule.column)} is {quoted(rule.value)} are held out."
    else:
        held_out = np.arange(sum(table.rows for table in inputs.sampled)) >= len(strata)
        description = f"The rows of {table_names(inputs.validation)} are held out." if rule.data else "None."
    return Split(held_out.astype(np.int16), description, groups, unit)


def _manner(rule: Validation, groups: Groups | None) -> tuple[str, str]:
    if groups is None:
        return "row", "with rows drawn at random"
    unit = "block" if rule.group is None else "group"
    by = [f"with one {quoted(rule.group)}"] * (rule.group is not None)
    by += [f"in one square of {rule.block_km:g} km"] if rule.block_km else []
    return unit, f"keeping together the rows {' or '.join(by)} ({counted(int(groups.max()) + 1, unit)})"
