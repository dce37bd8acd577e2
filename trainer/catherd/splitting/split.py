"""Applies `train.validation`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from catherd.console import Console
from catherd.reading.inputs import Inputs
from catherd.spec import Validation
from catherd.splitting.holdout import marked_holdout, stratified_holdout


@dataclass(frozen=True)
class Split:
    trained: NDArray[np.bool_]
    """Marks the rows that the delivered model is fitted on."""
    validated: NDArray[np.bool_]
    """Marks the rows that give the scores."""


def choose_split(rule: Validation, inputs: Inputs, strata: NDArray[np.int32], console: Console) -> Split:
    if rule.fraction is not None:
        held_out = stratified_holdout(strata, rule.fraction)
    elif rule.column is not None and rule.value is not None:
        held_out = marked_holdout(inputs.data, rule.column, rule.value, console)
    else:
        held_out = np.arange(sum(table.rows for table in inputs.sampled)) >= len(strata)
    return Split(~held_out, held_out)
