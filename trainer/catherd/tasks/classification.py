"""A model that tells classes apart."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from catboost import CatBoost, CatBoostClassifier, Pool
from numpy.typing import NDArray

from catherd.features.columns import Columns
from catherd.features.feature_values import FeatureValues, Mask, Sample
from catherd.features.inputs import Inputs
from catherd.feedback import Feedback, listing, quoted
from catherd.names import label_key
from catherd.problem import Problem, bad_params
from catherd.scores.asked import asked_class_metrics
from catherd.scores.classes import ClassScores
from catherd.scores.intervals import share_interval
from catherd.tables.table import table_names
from catherd.tasks.class_checks import check_classes, check_folds, check_labels, unseen_classes
from catherd.tasks.giveaways import class_codes, class_flags
from catherd.tasks.labels import Label, Labels, check_label_types, read_labels, with_one_spelling
from catherd.tasks.task import Params, Predictions, Scores
from catherd.training.kind import Train

_LABEL_TYPES = {bool: "Boolean", int: "Integer", float: "Float", str: "String"}


class Classification:
    """Targets are indices into `classes`, followed by the labels that only validation rows have."""

    name = "classification"
    headline = "accuracy"
    has_classes = True
    model_type: type[CatBoost] = CatBoostClassifier

    def __init__(self, spec: Train, inputs: Inputs, feedback: Feedback) -> None:
        check_label_types([*inputs.labelled, *inputs.validation], spec.target)
        self._where = f"{table_names(inputs.labelled)}: column {quoted(spec.target)}"
        parts = [read_labels(part, spec.target) for part in (inputs.labelled, inputs.validation) if part]
        parts = with_one_spelling(parts, feedback)
        # The data's labels come first, so that validation files have no say in their type or order.
        values = list(dict.fromkeys(value for part in parts for value in part.values))
        self._read = Labels(values, np.concatenate([part.indices_in(values) for part in parts]))
        self.strata = self._read.indices
        check_labels(parts[0], values, spec, inputs.labelled, feedback)

    def strata_of(self, targets: NDArray[Any]) -> NDArray[np.int32]:
        return targets

    def stratum_name(self, stratum: int) -> str:
        return f"class {quoted(self._read.values[stratum])}"

    def settle(self, trained: Mask, held_out: Mask, feedback: Feedback) -> None:
        self.classes = check_classes(self._read.take(trained), self._where, feedback)
        self._labels = self.classes + unseen_classes(self._read.take(held_out), self.classes, feedback)
        self.targets: NDArray[Any] = self._read.indices_in(self._labels)
        if not _fit_64_bits(self.classes):
            message = "A CatBoost model holds no integer beyond 64 bits, so it gives these labels as text."
            feedback.warn("LABELS_AS_TEXT", message)

    def check_folds(self, folds: NDArray[np.int16], feedback: Feedback) -> None:
        check_folds(self._read.take(folds > 0), folds[folds > 0], feedback)

    def giveaways(
        self, values: FeatureValues, columns: Columns, sample: Sample, trained: Mask
    ) -> tuple[list[str], str]:
        codes, flags = (
            find(values, columns, sample, self.targets, trained) for find in (class_codes, class_flags)
        )
        if set(flags) <= set(codes):
            return codes, "has each value in one class only"
        return list(dict.fromkeys([*codes, *flags])), "together tell each row's class"

    def adapt(self, params: Params) -> Params:
        """Weights that are given by label become a list in the classes' order."""
        classes = self.classes
        if str(params["loss_function"]).startswith("Logloss") and len(classes) != 2:
            raise bad_params(f"Logloss is for two classes, and the data has {len(classes)}. Use MultiClass.")
        if "scale_pos_weight" in params and not str(params["loss_function"]).startswith("Logloss"):
            remedy = "Set loss_function: Logloss." if len(classes) == 2 else "Use class_weights instead."
            raise Problem("BAD_PARAMS", "scale_pos_weight needs two classes and the loss Logloss.", remedy)
        weights = params.get("class_weights")
        if not isinstance(weights, dict):
            return params
        keys = [_as_key(label) for label in classes]
        spellings = {label_key(key): key for key in keys}
        weights = {spellings.get(label_key(key), key): weight for key, weight in weights.items()}
        if set(keys) != weights.keys():
            raise bad_params(
                f"class_weights names {listing(map(quoted, weights))}, "
                f"but the classes are {listing(map(quoted, keys))}."
            )
        return params | {"class_weights": [weights[key] for key in keys]}

    def for_rows(self, params: Params, targets: NDArray[Any]) -> Params:
        weights = params.get("class_weights")
        if not isinstance(weights, list) or len(weights) != len(self.classes):
            return params
        return params | {"class_weights": [weights[index] for index in np.unique(targets)]}

    def watchable(self, targets: NDArray[Any], trained_targets: NDArray[Any]) -> Mask:
        # CatBoost refuses validation rows of a class that it does not train on.
        return np.isin(targets, trained_targets)

    def predict(self, model: CatBoost, data: Pool | NDArray[np.float32], threads: int) -> Predictions:
        """Each class's probability. NaN for a class that the model's fold did not have."""
        known = np.asarray(model.predict_proba(data, thread_count=threads))
        probabilities = np.full((len(known), len(self.classes)), np.nan)
        probabilities[:, np.asarray(model.classes_, np.int64)] = known
        return probabilities

    def decide(self, predictions: Predictions, params: Params) -> NDArray[Any]:
        return np.asarray(np.nanargmax(predictions, axis=1))

    def as_given(self, targets: NDArray[Any]) -> pa.Array:
        return pa.array(self._labels if _fit_64_bits(self._labels) else map(str, self._labels)).take(targets)

    def interval(
        self,
        predictions: Predictions,
        targets: NDArray[Any],
        params: Params,
        groups: NDArray[np.int64] | None,
    ) -> tuple[float, float] | None:
        return share_interval(self.decide(predictions, params) == targets, groups)

    def score(self, predictions: Predictions, targets: NDArray[Any], params: Params) -> Scores:
        scores = ClassScores()
        scores.add(predictions, self.decide(predictions, params), targets)
        asked = asked_class_metrics(predictions, targets, self._labels, params)
        return Scores(scores.metrics() | asked, scores.details(self._labels))

    def finish(self, model: CatBoost) -> None:
        metadata = model.get_metadata()
        classes = self.classes if _fit_64_bits(self.classes) else [str(label) for label in self.classes]
        class_params = {
            "classes_count": 0,
            "class_names": classes,
            "class_to_label": list(range(len(classes))),
            "class_label_type": _LABEL_TYPES[type(classes[0])],
        }
        # Spelt exactly as CatBoost spells it, since it compares this text before it trains on from a model.
        metadata["class_params"] = json.dumps(class_params, separators=(",", ":"), ensure_ascii=False)
        if "params" in metadata:
            params = json.loads(metadata["params"])
            params.get("data_processing_options", {})["class_names"] = classes
            metadata["params"] = json.dumps(params)

    def describe(self, trained: Mask) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"classes": self.classes}, {"rowsPerClass": np.bincount(self.targets[trained]).tolist()}


def _fit_64_bits(labels: list[Label]) -> bool:
    return all(not isinstance(label, int) or -(2**63) <= label < 2**63 for label in labels)


def _as_key(label: Label) -> str:
    """The label as the key of a JSON object that JavaScript wrote."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
