"""What the readers share."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from catherd.names import glob_matches, name_key, respellings


@dataclass(frozen=True)
class Hints:
    """What the spec tells about a file, for the formats that do not tell enough themselves."""

    expected: frozenset[str] = frozenset()
    """Columns that the table should have. They pick out a CSV's header, or a GeoPackage's layer."""
    codes: frozenset[str] = frozenset()
    """Columns whose values are names even where they look like numbers, so that no two may merge."""
    categories: frozenset[str] = frozenset()
    """Names or globs of codes that cannot be fractions, so that 1.5 is a name there."""
    texts: frozenset[str] = frozenset()
    """Codes that another file has shown to be text."""
    named: frozenset[str] = frozenset()
    """Other columns that the spec names. A table takes on the spec's spelling of each."""

    def renames(self, names: Collection[str]) -> dict[str, str]:
        """The spec's spelling, for each of these columns that it spells otherwise."""
        wanted = self.expected | self.codes | self.categories | self.named
        return {theirs: ours for ours, theirs in respellings(wanted, names).items()}

    def has_expected(self, names: Collection[str]) -> bool:
        return set(map(name_key, self.expected)) <= set(map(name_key, names))

    def is_category(self, name: str) -> bool:
        return name in self.categories or any(glob_matches(glob, [name]) for glob in self.categories)

    def is_code(self, name: str) -> bool:
        return name in self.codes or self.is_category(name)


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """For speed, since the file is read once, on this machine."""
    return pq.ParquetWriter(path, schema, compression="none", use_dictionary=False, write_statistics=False)


def geo_metadata(column: str, crs: object, kinds: Collection[str] = ()) -> dict[str, str]:
    """Declares a column of WKB as GeoParquet does. A `crs` of None is unknown."""
    described = {"encoding": "WKB", "geometry_types": list(kinds), "crs": crs}
    return {"geo": json.dumps({"version": "1.1.0", "primary_column": column, "columns": {column: described}})}


def unused_name(name: str, taken: list[str]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name
