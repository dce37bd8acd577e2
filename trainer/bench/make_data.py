"""Writes synthetic samples. Usage: make_data.py ROWS FEATURES FILE.parquet|FILE.csv [SPREAD_OF_CLASSES]"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyarrow import csv

CLASSES = 6
ROWS_PER_GROUP = 1_000_000
GEO = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}},
}


def row_group(random: np.random.Generator, centres: np.ndarray, rows: int) -> pa.Table:
    target = random.integers(CLASSES, size=rows)
    columns = {
        f"band_{index}": centre[target] + random.normal(size=rows) for index, centre in enumerate(centres)
    }
    geometry = shapely.to_wkb(shapely.points(random.uniform((3, 50), (6, 52), (rows, 2))))
    return pa.table({**columns, "target": target, "geometry": geometry}, metadata={"geo": json.dumps(GEO)})


def write(rows: int, features: int, path: Path, spread: float = 1) -> None:
    random = np.random.default_rng(0)
    centres = random.normal(scale=spread, size=(features, CLASSES))
    schema, writer_type = row_group(random, centres, 1).schema, pq.ParquetWriter
    if path.suffix == ".csv":
        schema, writer_type = schema.remove(features + 1), csv.CSVWriter
    with writer_type(path, schema) as writer:
        for start in range(0, rows, ROWS_PER_GROUP):
            writer.write_table(
                row_group(random, centres, min(ROWS_PER_GROUP, rows - start)).select(schema.names)
            )


if __name__ == "__main__":
    write(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), *map(float, sys.argv[4:]))
