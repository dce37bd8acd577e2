"""The validated rows one by one: validation.parquet, and those that the report and the console draw."""

import io
import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from catherd.features.columns import names_rows
from catherd.fitting.fit import Fitted
from catherd.fitting.plan import Plan
from catherd.problem import Problem
from catherd.results.colours import colours_around
from catherd.results.map_points import Plotted
from catherd.tables.formats.rewriting import unused_name
from catherd.tables.geometry import Points, geometry_of, geoparquet_metadata
from catherd.tables.sites import coordinate_pairs, lon_lat, pairs_in
from catherd.tables.table import Table
from catherd.tasks.task import Params, Predictions
from catherd.training.kind import Train

MAX_DRAWN = 3000


def identifying_columns(table: Table, spec: Train) -> list[str]:
    """Those that say which sample a row is, apart from its geometry."""
    named = {spec.validation.group, *([spec.coordinates.x, spec.coordinates.y] if spec.coordinates else [])}
    named |= {name for pair in pairs_in(table) for name in pair}
    unique = [name for name in table.types if len(table.schema.get_all_field_indices(name)) < 2]
    return [name for name in unique if name != spec.target and (name in named or names_rows(name))]


def validation_file(plan: Plan, predictions: Predictions, params: Params) -> bytes:
    task, split, tables = plan.task, plan.split, plan.inputs.sampled
    masks = np.split(split.validated, np.cumsum([table.rows for table in tables])[:-1])
    parts = [(table, mask) for table, mask in zip(tables, masks, strict=True) if mask.any()]
    identities, geo = _identities(parts, plan.spec)
    own = {
        "fold": pa.array(split.folds[split.validated]),
        plan.spec.target: task.as_given(task.targets[split.validated]),
    }
    own[unused_name("prediction", list(own))] = task.as_given(task.decide(predictions, params))
    places = {
        "file": pa.chunked_array([pa.repeat(table.name, mask.sum()) for table, mask in parts]),
        "row": np.concatenate([np.flatnonzero(mask) + 1 for _, mask in parts]),
    }
    for name, values in (places | identities).items():
        own[unused_name(name, list(own))] = values
    buffer = io.BytesIO()
    pq.write_table(pa.table(own, metadata=geo), buffer, compression="zstd")
    return buffer.getvalue()


def _identities(
    parts: list[tuple[Table, Any]], spec: Train
) -> tuple[dict[str, pa.ChunkedArray], dict[str, str]]:
    """The identifying columns and the geometry of the marked rows.

    Where the files locate their rows in different ways, each row gets a longitude and a latitude.
    """
    tables = [table for table, _ in parts]
    geometries = [geometry_of(table) for table in tables]
    kinds = {one and json.dumps([one.name, one.crs, str(one.table.types[one.name])]) for one in geometries}
    geometry = geometries[0] if len(kinds) == 1 else None
    columns = {}
    names = [*identifying_columns(tables[0], spec), *([geometry.name] if geometry else [])]
    for name in dict.fromkeys(names):
        if all(name in table.types for table in tables):
            pieces = [table.column(name).filter(mask) for table, mask in parts]
            # An id that is bytes in one file and a number in another is left out.
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                if len({piece.type for piece in pieces}) > 1:
                    pieces = [piece.cast(pa.large_string()) for piece in pieces]
                columns[name] = pa.chunked_array(
                    [chunk for one in pieces for chunk in one.chunks], pieces[0].type
                )
    if (
        not geometry
        and not coordinate_pairs(columns)
        and not (spec.coordinates and spec.coordinates.x in columns)
    ):
        with suppress(Problem):
            marked = np.concatenate([mask for _, mask in parts])
            lon, lat = (pa.chunked_array([axis[marked]]) for axis in lon_lat(tables, spec.coordinates))
            columns |= {"longitude": lon, "latitude": lat}
    return columns, geoparquet_metadata(geometry) if geometry else {}


def locations_of(plan: Plan) -> Points | None:
    """Each row's longitude and latitude."""
    # Locations play no part in the model, so no fault in them may cost the job.
    with suppress(Exception):
        return lon_lat(plan.inputs.sampled, plan.spec.coordinates)
    return None


def plotted_samples(plan: Plan, fitted: Fitted, locations: Points) -> Plotted:
    """The rows that were fitted or scored. Only a validation's predictions are given, never a fit's own."""
    task, split = plan.task, plan.split
    rows = np.flatnonzero(split.trained | split.validated)
    predicted = np.full(len(rows), np.nan)
    if fitted.predictions is not None:
        predicted[split.validated[rows]] = task.decide(fitted.predictions, fitted.params)
    labels = task.targets[rows]
    classes = task.as_given(np.arange(labels.max() + 1)).to_pylist() if task.has_classes else []
    learnt = len(np.bincount(task.targets[split.trained])) if classes else 0
    return Plotted(
        (locations[0][rows], locations[1][rows]),
        plan.inputs.sampled,
        rows,
        labels,
        predicted,
        classes,
        colours_around(classes, classes[:learnt]),
    )


def drawn_samples(plan: Plan, fitted: Fitted, locations: Points | None) -> dict[str, Any]:
    """For the report: `sites` as (x, y, fold), and `pairs` as (observed, predicted)."""
    if fitted.predictions is None:
        return {"sites": [], "pairs": []}
    random, task, split = np.random.RandomState(0), plan.task, plan.split
    some = random.permutation(len(fitted.predictions))[:MAX_DRAWN]
    observed, predicted = (
        task.targets[split.validated][some],
        task.decide(fitted.predictions[some], fitted.params),
    )
    sites: list[tuple[float, float, int]] = []
    lon, lat = locations or np.full((2, len(task.targets)), np.nan)
    located = np.flatnonzero(np.isfinite(lon + lat) & (split.trained | split.validated))
    if len(rows := random.permutation(located)[:MAX_DRAWN]):
        # Samples on both sides of the antimeridian are drawn side by side.
        east = min(lon[rows], lon[rows] % 360, key=lambda values: round(np.ptp(values), 6))
        sites = list(zip(east.tolist(), lat[rows].tolist(), split.folds[rows].tolist(), strict=True))
    return {"sites": sites, "pairs": list(zip(observed.tolist(), predicted.tolist(), strict=True))}
