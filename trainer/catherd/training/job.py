"""What an engine is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catboost import CatBoostClassifier

from catherd.training.console import Console
from catherd.training.dataset import Dataset, Inputs
from catherd.training.spec import TrainSpec


@dataclass(frozen=True)
class Job:
    spec: TrainSpec
    inputs: Inputs
    dataset: Dataset
    params: dict[str, Any]
    """CatBoost's parameters under their main names, without threads, devices or paths."""
    console: Console
    scratch: Path
    """A folder that is removed at the end."""
    snapshot_uri: str | None


Engine = Callable[[Job], CatBoostClassifier]
"""Fits a model to the class indices of the job's dataset."""
