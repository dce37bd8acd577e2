"""sites.parquet: where a job's labels lie, so that an assessment can tell them from independent points.

It stays among the job's outputs. A model or a map holds no location of a label, and so can be published.
"""

import io
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.results.files import PARQUET
from catherd.tables.formats.rewriting import geo_metadata
from catherd.tables.geometry import Points

SITES_NAME = "sites.parquet"
MODEL_TAG = "CATHERD_MODEL"
"""In a map's metadata: the job and the attempt that trained its model, as `JOB/ATTEMPT`."""


def write_trained_sites(context: Context, lon_lat: Points, trained: NDArray[np.bool_]) -> None:
    """Of a training: the longitude and latitude of each row that the model learnt from."""
    _write(context, pa.table({"longitude": lon_lat[0][trained], "latitude": lon_lat[1][trained]}))


def write_sampled_sites(context: Context, shapes: NDArray[Any], crs: Any) -> None:
    """Of a sampling: its points and polygons, which are shapely's, in a CRS that pyproj takes."""
    import pyproj
    import shapely

    declared = geo_metadata("geometry", pyproj.CRS.from_user_input(crs).to_json_dict())
    _write(context, pa.table({"geometry": pa.array(shapely.to_wkb(shapes), pa.binary())}, metadata=declared))


def model_tags(model_location: str) -> dict[str, str]:
    """For a map, by where its model was read. Empty unless that is a job's output."""
    outputs = CONTRACT.keys.outputs.format(job=r"([\w-]+)", attempt=r"(\d+)")
    found = re.fullmatch(rf"s3://[^/]+/{outputs}[^/]+", model_location)
    return {MODEL_TAG: f"{found[1]}/{found[2]}"} if found else {}


def _write(context: Context, table: pa.Table) -> None:
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="zstd", use_dictionary=False)
    context.write(SITES_NAME, buffer.getvalue(), PARQUET)
