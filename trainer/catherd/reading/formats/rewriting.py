"""What the readers share."""

import json
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


@dataclass(frozen=True)
class Hints:
    """What the spec tells about a file, for the formats that do not tell enough themselves."""

    expected: frozenset[str] = frozenset()
    """Columns that the table should have. They pick out a CSV's header, or a GeoPackage's layer."""
    codes: frozenset[str] = frozenset()
    """Columns whose values are names even where they look like numbers, so that no two may merge."""


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """For speed, since the file is read once, on this machine."""
    return pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False)


def geo_metadata(column: str, crs: object) -> dict[str, str]:
    """Declares a column of WKB as GeoParquet does. A `crs` of None is unknown."""
    described = {"encoding": "WKB", "geometry_types": [], "crs": crs}
    return {"geo": json.dumps({"version": "1.1.0", "primary_column": column, "columns": {column: described}})}


def unused_name(name: str, taken: list[str]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name
