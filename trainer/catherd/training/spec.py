"""The part of a job spec that the trainer reads.

The control plane has validated a submitted spec in full. The checks here are of shape only, for
the sake of a spec that is run by hand.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from catherd.problem import Problem
from catherd.training.addresses import shown_text

T = TypeVar("T")


@dataclass(frozen=True)
class ValidationFiles:
    data: list[str]


@dataclass(frozen=True)
class ValidationFraction:
    fraction: float


@dataclass(frozen=True)
class ValidationColumn:
    column: str
    value: str | float | bool


Validation = ValidationFiles | ValidationFraction | ValidationColumn


@dataclass(frozen=True)
class TrainSpec:
    name: str | None
    data: list[str]
    labels: list[str]
    target: str
    features: list[str] | None
    categorical: list[str]
    nodata: float | None
    balanced: bool
    weight_column: str | None
    validation: Validation | None
    params: dict[str, Any]
    threads: int
    gpus: int

    @property
    def validation_data(self) -> list[str]:
        return self.validation.data if isinstance(self.validation, ValidationFiles) else []


def load_spec(path: Path) -> TrainSpec:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _invalid(f"{path} cannot be read as JSON: {error}") from error
    return parse_spec(document, path.parent)


def parse_spec(document: object, folder: Path) -> TrainSpec:
    """Local paths are taken as relative to `folder`."""
    root = _typed(document, dict, "the spec")
    train = _typed(root.get("train"), dict, "train")
    resources = _typed(root.get("resources", {}), dict, "resources")
    weights = train.get("weights")
    weight_column = None
    if weights not in (None, "balanced"):
        weight_column = _typed(
            _typed(weights, dict, "train.weights").get("column"), str, "train.weights.column"
        )
    return TrainSpec(
        name=shown_text(_typed(root["name"], str, "name")) if "name" in root else None,
        data=_locations(train.get("data"), folder, "train.data"),
        labels=_locations(train["labels"], folder, "train.labels") if "labels" in train else [],
        target=_typed(train.get("target", "target"), str, "train.target"),
        features=_texts(train["features"], "train.features") if "features" in train else None,
        categorical=_texts(train.get("categorical", []), "train.categorical"),
        nodata=_number(train["nodata"], "train.nodata") if "nodata" in train else None,
        balanced=weights == "balanced",
        weight_column=weight_column,
        validation=_validation(train["validation"], folder) if "validation" in train else None,
        params=_typed(train.get("params", {}), dict, "train.params"),
        # CatBoost would start a thread for each of the host's cores, whatever the container's share.
        threads=max(1, math.ceil(_number(resources.get("vcpus", 1), "resources.vcpus"))),
        gpus=_typed(resources.get("gpus", 0), int, "resources.gpus"),
    )


def _validation(value: object, folder: Path) -> Validation:
    block = _typed(value, dict, "train.validation")
    if "data" in block:
        return ValidationFiles(_locations(block["data"], folder, "train.validation.data"))
    if "fraction" in block and 0 < _number(block["fraction"], "train.validation.fraction") < 1:
        return ValidationFraction(block["fraction"])
    if isinstance(block.get("value"), str | int | float):
        return ValidationColumn(_typed(block.get("column"), str, "train.validation.column"), block["value"])
    raise _invalid("train.validation needs data, a fraction between 0 and 1, or a column and a value.")


def _locations(value: object, folder: Path, field: str) -> list[str]:
    locations = _texts(value, field)
    if not locations:
        raise _invalid(f"{field} is empty.")
    return [location if "://" in location else str(folder / location) for location in locations]


def _texts(value: object, field: str) -> list[str]:
    return [_typed(item, str, f"each of {field}") for item in _typed(value, list, field)]


def _number(value: object, field: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _invalid(f"{field} must be a number.")
    return value


def _typed(value: object, kind: type[T], field: str) -> T:
    if not isinstance(value, kind):
        names: dict[type, str] = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
        raise _invalid(f"{field} must be {names[kind]}.")
    return value


def _invalid(message: str) -> Problem:
    return Problem("BAD_PARAMS", message, "Correct the job spec.")
