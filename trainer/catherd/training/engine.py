"""An engine does the steps that touch files and feature values: on this machine, or over a cluster."""

from pathlib import Path
from typing import Protocol

from catherd.entry import Context
from catherd.features.columns import Columns
from catherd.features.feature_values import FeatureValues
from catherd.features.inputs import Inputs
from catherd.fitting.fit import Fitted
from catherd.fitting.params import features_named_in
from catherd.fitting.plan import Plan
from catherd.names import glob_matches
from catherd.storage.locations import Location, list_files
from catherd.tables.extent import Box
from catherd.tables.formats.rewriting import Hints
from catherd.tasks.task import Params
from catherd.training.kind import Train


class Engine(Protocol):
    """Each is called once, in this order."""

    def open(self, spec: Train, context: Context) -> Inputs: ...

    def load(self, spec: Train, inputs: Inputs, columns: Columns) -> FeatureValues: ...

    def assign(self, plan: Plan, params: Params) -> None:
        """Gives the loaded rows their targets, weights and sides."""

    def extent(self, plan: Plan) -> Box | None: ...

    def fit(self, plan: Plan, params: Params) -> Fitted: ...


def files_by_role(spec: Train, folder: Path) -> list[list[Location]]:
    """In the order of the fields of `Inputs`."""
    return [
        list_files(locations, folder) for locations in (spec.data, spec.labels, spec.validation.data or [])
    ]


def hints_for(spec: Train) -> Hints:
    codes = {spec.validation.group, spec.validation.column}
    codes.add(spec.target if spec.task == "classification" else None)
    # A glob never takes the target for a category.
    categories = {one for one in spec.categorical if not glob_matches(one, [spec.target])}
    named = {spec.weight_column, *(spec.features or []), *spec.exclude, *features_named_in(spec.params)}
    named |= {spec.coordinates.x, spec.coordinates.y} if spec.coordinates else set()
    return Hints(
        frozenset([spec.target]),
        frozenset(filter(None, codes)),
        frozenset(categories),
        named=frozenset(filter(None, named)),
    )
