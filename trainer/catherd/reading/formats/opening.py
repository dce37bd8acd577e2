"""Opens a file of any format as a table."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from catherd.problem import Problem
from catherd.reading.formats.archive import unpack
from catherd.reading.formats.csv_file import rewrite_csv
from catherd.reading.formats.detect import detect_format
from catherd.reading.formats.gdal import rewrite_layer
from catherd.reading.formats.geojson import rewrite_geojson
from catherd.reading.formats.rewriting import Hints
from catherd.reading.sources import Source
from catherd.reading.tables import ParquetTable


def open_table(source: Source, hints: Hints, scratch: Path) -> ParquetTable:
    kind = detect_format(source)
    if kind == "parquet":
        return ParquetTable(source, source.path)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if kind == "zip":
        inner = unpack(source, folder)
        if detect_format(inner) == "zip":
            raise Problem("BAD_DATA", f"{inner.name} is an archive inside an archive.", "Unpack it.")
        return open_table(replace(inner, name=source.name), hints, scratch)
    path = folder / "table.parquet"
    try:
        if kind == "geojson":
            rewrite_geojson(source, path)
        elif kind == "csv":
            rewrite_csv(source, hints, path)
        else:
            rewrite_layer(source, kind, hints, path)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError, UnicodeError) as error:
        message = f"{source.name} holds a value that cannot be read: {str(error)[:300]}"
        raise Problem("BAD_DATA", message, "Export the file again.") from error
    return ParquetTable(source, path)
