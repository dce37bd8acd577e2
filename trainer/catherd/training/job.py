"""What an engine is given, and what it must do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from catboost import CatBoostClassifier
from numpy.typing import NDArray

from catherd.training.checks import FeatureStats
from catherd.training.console import Console
from catherd.training.dataset import Dataset, Inputs
from catherd.training.extent import Box
from catherd.training.sources import Fetcher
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


class Engine(Protocol):
    """The steps that touch files and feature values. The driver calls them once each, in this order."""

    def open(self, spec: TrainSpec, fetcher: Fetcher) -> Inputs: ...

    def read(self, job: Job) -> FeatureStats:
        """Loads the feature values, and describes those of the training rows."""

    def extent(self, job: Job) -> Box | None: ...

    def fit(self, job: Job) -> CatBoostClassifier:
        """Fits to the class indices, with the features in the dataset's order."""

    def predict(self, job: Job, model: CatBoostClassifier) -> NDArray[np.float64] | None:
        """The class probabilities of each validation row, if there are any."""
