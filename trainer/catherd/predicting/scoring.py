"""Reads the target of the rows that have it, and has their predictions scored."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from catherd.feedback import Feedback, listing, quoted
from catherd.names import label_key
from catherd.predicting.model import ModelFacts, Prediction
from catherd.problem import Problem
from catherd.scores.classes import ClassScores
from catherd.scores.estimates import EstimateScores
from catherd.tables.table import Slice, is_number, is_text
from catherd.tables.values import read_numbers
from catherd.tasks.labels import MAX_CLASSES


class Scorer:
    """The scores are a courtesy, so a target that cannot be read costs only them."""

    def __init__(self, facts: ModelFacts) -> None:
        self._facts = facts
        self._fault: str | None = None
        self._classes, self._estimates = ClassScores(), EstimateScores()
        self._known = {_key(label): index for index, label in enumerate(facts.classes or [])}
        self._unseen: dict[str, int] = {}

    @property
    def rows(self) -> int:
        return 0 if self._fault else self._classes.rows + self._estimates.rows

    def add(self, part: Slice, prediction: Prediction, is_predicted: NDArray[np.bool_]) -> None:
        kind = part.types.get(self._facts.target)
        is_readable = kind is not None and (is_number(kind) or is_text(kind))
        if not is_readable or self._fault or len(prediction.values) > 1:
            return
        add = self._add_classes if self._known else self._add_estimates
        try:
            add(part, prediction, is_predicted)
        except Problem as problem:
            self._fault = problem.message

    def _add_classes(self, part: Slice, prediction: Prediction, is_predicted: NDArray[np.bool_]) -> None:
        assert prediction.probabilities is not None
        column = part.column(self._facts.target).filter(is_predicted)
        distinct = pc.unique(column)
        if len(distinct) > MAX_CLASSES:
            raise part.bad_column(self._facts.target, f"has more than {MAX_CLASSES:,} labels", "")
        numbers = np.array([self._number_of(_key(label)) for label in distinct.to_pylist()], np.int64)
        actual = numbers[pc.index_in(column, value_set=distinct, skip_nulls=False).to_numpy()]
        rows = actual >= 0
        probabilities = prediction.probabilities.T[rows].astype(np.float64)
        self._classes.add(probabilities, prediction.values[0][rows], actual[rows])

    def _number_of(self, label: str) -> int:
        """-1 for none."""
        if not label.strip():
            return -1
        if label in self._known:
            return self._known[label]
        return self._unseen.setdefault(label, len(self._facts.classes or []) + len(self._unseen))

    def _add_estimates(self, part: Slice, prediction: Prediction, is_predicted: NDArray[np.bool_]) -> None:
        column = read_numbers([part], [self._facts.target], self._facts.nodata, 1, np.float64)
        observed = column[is_predicted, 0]
        known = np.isfinite(observed)
        self._estimates.add(prediction.values[0][known], observed[known])

    def metrics(self, feedback: Feedback) -> dict[str, float]:
        if self._unseen and not self._classes.known_rows:
            labels = listing(map(quoted, self._unseen))
            self._fault = (
                f"Column {quoted(self._facts.target)} has {labels}, and none of the model's classes."
            )
        if self._fault:
            feedback.warn("NOT_SCORED", f"The predictions were not scored. {self._fault}")
        if not self.rows:
            return {}
        if unseen := listing(map(quoted, sorted(self._unseen))):
            feedback.warn("UNSEEN_CLASS", f"The model has no class {unseen}. Those rows count as wrong.")
        scores = (self._classes if self._known else self._estimates).metrics()
        return {name: value for name, value in scores.items() if np.isfinite(value)}


def _key(label: object) -> str:
    """Equal for the same label in any type: a CSV reads the class "12" as a number. Empty for none."""
    if label is None or label != label:
        return ""
    return label_key(str(int(label) if isinstance(label, float) and label.is_integer() else label))
