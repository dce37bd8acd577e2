"""The engine that trains on one machine, with all rows in its memory."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from catboost import CatBoostClassifier
from numpy.typing import NDArray

from catherd.training.checks import FeatureStats
from catherd.training.dataset import Inputs
from catherd.training.extent import Box, wgs84_extent
from catherd.training.fit import fit
from catherd.training.job import Job
from catherd.training.leaks import check_label_order, warn_of_giveaways
from catherd.training.rows import Rows, read_rows
from catherd.training.sources import Fetcher
from catherd.training.spec import TrainSpec
from catherd.training.tables import open_table, with_rows


class SingleEngine:
    _training: Rows
    _validation: Rows | None

    def open(self, spec: TrainSpec, fetcher: Fetcher) -> Inputs:
        roles = (spec.data, spec.labels, spec.validation_data)
        return Inputs(*(with_rows([open_table(source) for source in fetcher.fetch(role)]) for role in roles))

    def read(self, job: Job) -> FeatureStats:
        check_label_order(job.inputs)
        self._training, self._validation = read_rows(job.spec, job.inputs, job.dataset)
        warn_of_giveaways(self._training, job.console)
        stats = FeatureStats.of(self._training.numbers, self._training.categories)
        if not self._validation:
            return stats
        # Nodata that only the validation rows have spoils the scores instead of the model.
        return replace(
            stats, suspects=stats.suspects + FeatureStats.of(self._validation.numbers, {}).suspects
        )

    def extent(self, job: Job) -> Box | None:
        return wgs84_extent(job.inputs.data)

    def fit(self, job: Job) -> CatBoostClassifier:
        # Arrow's allocator would keep the buffers of the read, and the training needs the room.
        pa.default_memory_pool().release_unused()
        watched = self._validation
        # CatBoost refuses validation rows of a class that it does not train on.
        if watched and job.dataset.unseen_classes:
            watched = watched.take(watched.labels < len(job.dataset.classes))
        threads = job.spec.threads
        return fit(job, self._training.to_pool(threads), watched.to_pool(threads) if watched else None)

    def predict(self, job: Job, model: CatBoostClassifier) -> NDArray[np.float64] | None:
        if not self._validation:
            return None
        threads = job.spec.threads
        return np.asarray(model.predict_proba(self._validation.to_pool(threads), thread_count=threads))
