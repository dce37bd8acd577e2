"""Opens a file of any format as a table."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from catherd.names import respellings
from catherd.problem import Problem
from catherd.storage.locations import Location
from catherd.storage.sources import Fetcher, Source
from catherd.tables.formats.archive import unpack
from catherd.tables.formats.csv_file import rewrite_csv
from catherd.tables.formats.detect import detect_format
from catherd.tables.formats.gdal import rewrite_layer
from catherd.tables.formats.geojson import rewrite_geojson
from catherd.tables.formats.rewriting import Hints
from catherd.tables.geometry import geometry_of
from catherd.tables.table import ParquetTable, is_number, is_text


def open_tables(files: list[Location], hints: Hints, fetcher: Fetcher) -> list[ParquetTable]:
    """Each column is spelt as the spec spells it, or else as the first file that has it does."""
    tables = _with_agreeing_types(fetcher.fetch(files), hints, fetcher.scratch)
    known: dict[str, None] = {}
    for table in tables:
        renames = {theirs: ours for ours, theirs in respellings(known, table.types).items()}
        # The file's metadata knows its geometry by name.
        if renames and (geometry := geometry_of(table)):
            renames.pop(geometry.name, None)
        table.rename(renames)
        known |= dict.fromkeys(table.types)
    return tables


def _with_agreeing_types(sources: list[Source], hints: Hints, scratch: Path) -> list[ParquetTable]:
    """A CSV has no types, so codes that are text in one of the files are text in every CSV."""
    tables = [open_table(source, hints, scratch) for source in sources]
    texts = {
        name for one in tables for name, kind in one.types.items() if is_text(kind) and name not in one.mixed
    }
    again = replace(hints, texts=frozenset(filter(hints.is_code, texts)))
    return [
        open_table(table.source, again, scratch)
        if any(is_number(table.types.get(name, pa.null())) for name in again.texts)
        else table
        for table in tables
    ]


def open_table(source: Source, hints: Hints, scratch: Path) -> ParquetTable:
    table = _open_table(source, hints, scratch)
    table.rename(hints.renames(table.types))
    return table


def _open_table(source: Source, hints: Hints, scratch: Path) -> ParquetTable:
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
    except UnicodeError as error:
        message = f"{source.name} holds text that is not UTF-8, UTF-16 or Windows-1252: {error}"
        raise Problem("BAD_DATA", message, "Save it as UTF-8.") from error
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError) as error:
        message = f"{source.name} holds a value that cannot be read: {str(error)[:300]}"
        raise Problem("BAD_DATA", message, "Export the file again.") from error
    return ParquetTable(source, path)
