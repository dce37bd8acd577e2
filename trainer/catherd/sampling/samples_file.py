"""Writes samples.parquet: a row for each pixel, with its label's columns, its features and its centre."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyproj import CRS

from catherd.features.sampled import SAMPLE_ID, Sampled
from catherd.feedback import Feedback, listing, quoted
from catherd.imagery.grid import Grid
from catherd.names import name_key
from catherd.problem import Problem
from catherd.sampling.pixels import Pixels
from catherd.sampling.store import Records
from catherd.tables.formats.rewriting import geo_metadata, unused_name

GEOMETRY = "geometry"


def without_collisions(
    columns: pa.Table, features: list[str], target: str | None, feedback: Feedback
) -> pa.Table:
    """The label file's columns. One that is named like one of ours, in any capitals, gets a prefix."""
    if clashing := [name for name in (SAMPLE_ID, GEOMETRY, target) if name in features]:
        message = f"The samples would have two columns {quoted(clashing[0])}, of which one is a feature."
        raise Problem("BAD_PARAMS", message, "Give that band, index or layer another name.")
    if target == SAMPLE_ID:
        message = f"The target is {quoted(target)}, which is what the samples number their labels in."
        raise Problem("BAD_PARAMS", message, "Rename it in the file.")
    ours = [*features, SAMPLE_ID, GEOMETRY]
    keys, renames = set(map(name_key, ours)), dict[str, str]()
    for name in columns.column_names:
        if name != target and name_key(name) in keys:
            renames[name] = unused_name(f"source_{name}", [*ours, *columns.column_names, *renames.values()])
    if renames:
        pairs = listing(f"{quoted(old)} as {quoted(new)}" for old, new in renames.items())
        feedback.say(
            f"The samples have columns of their own by these names, so the labels' are kept: {pairs}."
        )
    return columns.rename_columns(renames)


def write_samples(
    path: Path, stretches: Iterable[Records], pixels: Pixels, columns: pa.Table, grid: Grid, about: Sampled
) -> None:
    """`columns` has a row for each label."""
    fields = [(SAMPLE_ID, pa.int64()), *columns.schema, *((name, pa.float32()) for name in about.features)]
    geo = geo_metadata(GEOMETRY, CRS.from_user_input(grid.crs).to_json_dict(), ["Point"])
    schema = pa.schema([*fields, (GEOMETRY, pa.binary())], geo | about.as_metadata())
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=columns.column_names) as writer:
        for records in stretches:
            own = pixels.take(records["place"])
            features = (pa.array(one, from_pandas=True) for one in np.ascontiguousarray(records["values"].T))
            centres = shapely.to_wkb(shapely.points(*own.centres(grid)))
            arrays = [own.labels, *(one.take(own.labels) for one in columns.columns), *features, centres]
            writer.write_table(pa.table(arrays, schema=schema))
