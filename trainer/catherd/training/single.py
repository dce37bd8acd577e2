"""The engine that trains on one machine, with all rows in its memory."""

from dataclasses import replace

import pyarrow as pa

from catherd.entry import Context
from catherd.fitting.fit import Fitted, Fitter
from catherd.fitting.plan import Plan
from catherd.reading.extent import Box, wgs84_extent
from catherd.reading.feature_checks import FeatureStats
from catherd.reading.inputs import Inputs, check_label_order
from catherd.reading.rows import read_rows
from catherd.reading.sources import Fetcher
from catherd.reading.tables import open_table, with_rows
from catherd.spec import Train
from catherd.tasks.task import Params
from catherd.training.engine import parts_by_role


class SingleEngine:
    def open(self, spec: Train, context: Context) -> Inputs:
        self._context = context
        fetcher = Fetcher(context.scratch, context.allows_private_urls, context.console)
        roles = (fetcher.fetch(parts) for parts in parts_by_role(spec, context.folder))
        return Inputs(*(with_rows([open_table(source) for source in sources]) for sources in roles))

    def read(self, plan: Plan, params: Params) -> FeatureStats:
        check_label_order(plan.inputs)
        rows = read_rows(
            plan.inputs.sampled, plan.columns, plan.task.targets, plan.spec.nodata, self._context.threads
        )
        self._training = replace(rows, weights=plan.weights).take(plan.split.trained)
        self._held_out = rows.take(~plan.split.trained)
        plan.task.check_features(self._training, self._context.console)
        stats = FeatureStats.of(self._training.numbers, self._training.categories)
        # Nodata that only the validation rows have spoils the scores instead of the model.
        return replace(stats, suspects=stats.suspects + FeatureStats.of(self._held_out.numbers, {}).suspects)

    def extent(self, plan: Plan) -> Box | None:
        return wgs84_extent(plan.inputs.data)

    def fit(self, plan: Plan, params: Params) -> Fitted:
        # Arrow's allocator would keep the buffers of the read, and the training needs the room.
        pa.default_memory_pool().release_unused()
        task, context, training, held_out = plan.task, self._context, self._training, self._held_out
        fitter = Fitter(task.model_type, context, [plan.identity(), context.spec.resources.gpus])
        if not held_out:
            return Fitted(fitter.fit(params, training.to_pool(context.threads), None), params, None)
        watched = held_out.take(task.watchable(held_out.targets, training.targets))
        model = fitter.fit(params, training.to_pool(context.threads), watched.to_pool(context.threads))
        return Fitted(model, params, task.predict(model, held_out.to_pool(context.threads), context.threads))
