"""Tells a file's format from its first bytes, since names and media types often mislead."""

import json
from typing import Literal

from catherd.problem import Problem
from catherd.reading.sources import Source

HEAD_BYTES = 4096

_WITH_GDAL = "Convert it: ogr2ogr -f Parquet out.parquet FILE"
_UNPACK = "Unpack it, and give the Parquet or GeoJSON files inside."
_SAMPLE = "Sample it at your labelled points, and save the table as Parquet."
_WITH_PANDAS = "Convert it: pandas.{}(FILE).to_parquet('out.parquet')"

_SIGNATURES: list[tuple[tuple[bytes, ...], str, str]] = [
    ((b"SQLite format 3",), "a GeoPackage or SQLite database", _WITH_GDAL),
    ((b"\x00\x00\x27\x0a",), "a Shapefile", _WITH_GDAL),
    ((b"fgb\x03",), "FlatGeobuf", _WITH_GDAL),
    (
        (b"PK\x03\x04",),
        "a ZIP archive or an Excel workbook",
        f"{_UNPACK} For a workbook or a Shapefile: ogr2ogr -f Parquet out.parquet FILE",
    ),
    ((b"\xd0\xcf\x11\xe0",), "an Excel workbook", _WITH_PANDAS.format("read_excel")),
    ((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), "a compressed file", _UNPACK),
    ((b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+"), "a TIFF raster", _SAMPLE),
    (
        (b"CDF\x01", b"CDF\x02", b"\x89HDF"),
        "NetCDF or HDF5",
        "Convert it: xarray.open_dataset(FILE).to_dataframe().to_parquet('out.parquet')",
    ),
    ((b"ARROW1", b"FEA1"), "an Arrow or Feather file", _WITH_PANDAS.format("read_feather")),
    ((b"PARE",), "encrypted Parquet", "Save it without encryption."),
    (
        (b"version https://git-lfs",),
        "a Git LFS pointer",
        "Run git lfs pull, or give the URL of the file itself.",
    ),
]


def detect_format(source: Source) -> Literal["parquet", "geojson"]:
    with source.path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(b"PAR1"):
        return "parquet"
    text = head.decode(json.detect_encoding(head), errors="replace").lstrip("\x1e \t\r\n")
    if text.startswith(("{", "[")):
        return "geojson"
    if not head:
        raise Problem("BAD_DATA", f"{source.name} is empty.", "Export the file again.")
    looks_like, remedy = _guess(head, text)
    raise Problem("BAD_DATA", f"{source.name} is not Parquet or GeoJSON: it looks like {looks_like}.", remedy)


def _guess(head: bytes, text: str) -> tuple[str, str]:
    for signatures, looks_like, remedy in _SIGNATURES:
        if head.startswith(signatures):
            return looks_like, remedy
    if "<html" in text.lower() or text.lower().startswith("<!doctype html"):
        return "a web page (HTML)", "Give the URL of the file itself, not of a preview or a login page."
    if text.startswith("<"):
        return "XML, such as GML or KML", _WITH_GDAL
    first_line = text.partition("\n")[0]
    if "\x00" not in text and any(separator in first_line for separator in ",;\t"):
        return "CSV", _WITH_PANDAS.format("read_csv")
    return "no format known here", "Save the table as Parquet, GeoParquet or GeoJSON."
