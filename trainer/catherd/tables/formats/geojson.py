"""Reads GeoJSON: a FeatureCollection, a sequence of Features with one on each line, or a bare geometry."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from catherd.feedback import quoted
from catherd.problem import Problem
from catherd.storage.encoding import encoding_of
from catherd.storage.sources import Source
from catherd.tables.formats.rewriting import geo_metadata, parquet_writer, unused_name
from catherd.tables.geometry import LON_LAT
from catherd.tables.table import MIXED

_BETWEEN_DOCUMENTS = re.compile(r"[\s\x1e]*")


def rewrite_geojson(source: Source, path: Path) -> None:
    features: list[Any] = []
    crs: str | None = LON_LAT
    for document in _documents(source):
        match document:
            case {"features": list(some)}:
                features += some
            case {"type": _, "coordinates": _} | {"type": _, "geometries": _}:
                features.append({"type": "Feature", "geometry": document})
            case list(some):
                features += some
            case _:
                features.append(document)
        if isinstance(document, dict) and "crs" in document:
            crs = _named_crs(document["crs"])
    rows = [_properties(feature, number, source) for number, feature in enumerate(features, 1)]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [_column(name, [row.get(name) for row in rows]) for name in names]
    shapes = [_as_wkb(feature.get("geometry")) for feature in features]
    name = unused_name("geometry", list(names))
    schema = pa.schema([*(field for field, _ in columns), (name, pa.binary())], geo_metadata(name, crs))
    with parquet_writer(path, schema) as writer:
        writer.write_table(pa.table([*(array for _, array in columns), shapes], schema=schema))


def _as_wkb(geometry: Any) -> bytes | None:
    """A damaged one is like none, and costs the other rows nothing."""
    from shapely.geometry import shape

    with suppress(Exception):
        return bytes(shape(geometry).wkb)
    return None


def _documents(source: Source) -> list[Any]:
    content = source.path.read_bytes()
    decoder = json.JSONDecoder()
    documents = []
    try:
        text = content.decode(encoding_of(content))
        position = 0
        while (gap := _BETWEEN_DOCUMENTS.match(text, position)) and gap.end() < len(text):
            document, position = decoder.raw_decode(text, gap.end())
            documents.append(document)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Problem(
            "BAD_DATA", f"{source.name} is not UTF-8 (line {line}).", "Save it as UTF-8."
        ) from error
    except (ValueError, RecursionError) as error:
        message = f"{source.name} is not valid JSON: {error}."
        raise Problem("BAD_DATA", message, "Mend the file there, or export it again.") from error
    return documents


def _properties(feature: object, number: int, source: Source) -> dict[str, Any]:
    if isinstance(feature, dict) and feature.get("type") == "Feature":
        properties = feature.get("properties") or {}
        if isinstance(properties, dict):
            return properties
    raise Problem(
        "BAD_DATA",
        f"{source.name} looks like JSON, but is not GeoJSON: item {number} is not a Feature.",
        "Give a FeatureCollection, or convert a table: pandas.read_json(FILE).to_parquet('out.parquet')",
    )


def _named_crs(member: object) -> str | None:
    """GeoJSON from before RFC 7946 may name another CRS, and GDAL still writes it so."""
    match member:
        case {"properties": {"name": str(name)}}:
            return name
    return None


def _column(name: str, values: list[Any]) -> tuple[pa.Field, pa.Array]:
    kinds = {type(value) for value in values} - {type(None)}
    metadata = None
    if kinds == {int}:
        array = _integers(values)
    elif kinds == {int, float}:
        array = pa.array([None if value is None else float(value) for value in values])
    elif len(kinds) <= 1 and kinds <= {float, str, bool}:
        array = pa.array(values)
    else:
        array = pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values])
        if kinds & {int, float}:
            row, odd = next(
                (i, v) for i, v in enumerate(values, 1) if type(v) not in (int, float, type(None))
            )
            metadata = {MIXED: f"{quoted(odd)} in feature {row}"}
    return pa.field(name, array.type, metadata=metadata), array


def _integers(values: list[int | None]) -> pa.Array:
    try:
        return pa.array(values, pa.int64())
    except OverflowError:
        return pa.array(values, pa.decimal256(76, 0))
