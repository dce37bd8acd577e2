"""One input file as a table whose columns are read one at a time, which keeps memory low."""

import difflib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from catherd.feedback import listing, quoted
from catherd.names import name_key
from catherd.problem import Problem
from catherd.storage.sources import Source

MIXED = b"catherd.mixed"
"""Field metadata: the column holds numbers and other values, all as text. The value describes one."""
EXAMPLE_ROWS = 1000
# For each column. Without a buffer, a whole row group is read at once.
SLICE_BUFFER_BYTES = 64 << 10

AnyTable = TypeVar("AnyTable", bound="Table")
Folders = Mapping[str, str | None]
"""The columns that a file's path gives, as `crop=maize/` does."""
ReadColumn = Callable[[str], pa.ChunkedArray]


class Table(ABC):
    first_row = 0
    """Of the file, for a table that is only a part of it."""

    def __init__(self, source: Source, schema: pa.Schema, rows: int, folders: Folders | None = None) -> None:
        self.source = source
        self.name = source.name
        self.rows = rows
        self._set_columns(schema, folders or source.partitions)

    def _set_columns(self, schema: pa.Schema, folders: Folders) -> None:
        self.schema, self.folders = schema, folders
        self.types = {field.name: _plain_type(field.type) for field in schema}
        self.partitions = {k: _partition_value(v) for k, v in folders.items() if k not in self.types}
        self.types |= {name: value.type for name, value in self.partitions.items()}
        self.mixed = {f.name: f.metadata[MIXED].decode() for f in schema if MIXED in (f.metadata or {})}
        """For each column that mixes numbers with other values, one of the others."""

    def metadata(self, key: str) -> dict[str, Any]:
        """A JSON object from the file's metadata, such as `geo`. Empty if it is absent or damaged."""
        try:
            document = json.loads((self.schema.metadata or {}).get(key.encode(), b"{}"))
        except ValueError:
            return {}
        return document if isinstance(document, dict) else {}

    def place_of(self, name: str) -> tuple[str, int | None]:
        """The column that holds a feature.

        For one like `embedding[3]`, also its place in that column's lists.
        """
        element = None if name in self.types else re.fullmatch(r"(?s)(.+)\[(\d+)\]", name)
        if element and is_number_list(self.types.get(element[1], pa.null())):
            return element[1], int(element[2])
        return name, None

    def require(self, names: list[str], role: str, remedy: str) -> None:
        if missing := [name for name in names if self.place_of(name)[0] not in self.types]:
            by_lower_case = {name.lower(): name for name in self.types.keys() - set(names)}
            nearest = difflib.get_close_matches(missing[0].lower(), by_lower_case, n=1, cutoff=0.75)
            alike = [name for name in self.types if name_key(name) == name_key(missing[0])]
            meant = alike or [by_lower_case[name] for name in nearest]
            hint = (
                f"Did you mean {' or '.join(map(quoted, meant))}?"
                if meant
                else f"It has: {listing(map(quoted, self.types)) or 'no columns'}."
            )
            message = f"{self.name} has no {role} column {listing(map(quoted, missing))}. {hint}"
            raise Problem("BAD_DATA", message, remedy)

    def column(self, name: str) -> pa.ChunkedArray:
        [column] = self.columns([name])
        return column

    def columns(self, names: Iterable[str]) -> Iterator[pa.ChunkedArray]:
        """One after the other. The file is opened once, since that takes time for each of its columns."""
        with self._reading() as read:
            for name in names:
                if len(self.schema.get_all_field_indices(name)) > 1:
                    raise self.bad_column(name, "appears more than once", "Give each column its own name.")
                if name in self.partitions:
                    yield pa.chunked_array([pa.repeat(self.partitions[name], self.rows)])
                else:
                    yield read(name).cast(self.types[name])

    def batches(self, name: str) -> Iterator[pa.Array]:
        yield from self.column(name).chunks

    def bad_column(self, name: str, fault: str, remedy: str) -> Problem:
        return Problem("BAD_DATA", f"{self.name}: column {quoted(name)} {fault}.", remedy)

    @abstractmethod
    def examples(self, names: list[str]) -> dict[str, pa.Array]:
        """Some of each column's values that are not null."""

    @abstractmethod
    def _reading(self) -> AbstractContextManager[ReadColumn]: ...


class ParquetTable(Table):
    """Holds no file open, since a prefix may have more parts than a process has descriptors."""

    def __init__(self, source: Source, path: Path) -> None:
        self._path = path
        self._stored: dict[str, str] = {}
        """The file's own name of each column that was renamed."""
        with _damage_as_problem(source), pq.ParquetFile(path) as file:
            self.footer = file.metadata
            super().__init__(source, file.schema_arrow, file.metadata.num_rows)

    def rename(self, renames: Mapping[str, str]) -> None:
        if renames:
            self._stored |= {new: self._stored.pop(old, old) for old, new in renames.items()}
            fields = [field.with_name(renames.get(field.name, field.name)) for field in self.schema]
            folders = {renames.get(name, name): value for name, value in self.folders.items()}
            self._set_columns(pa.schema(fields, self.schema.metadata), folders)

    def batches(self, name: str) -> Iterator[pa.Array]:
        stored = self._stored.get(name, name)
        with self._open() as file:
            for batch in file.iter_batches(columns=[stored], use_threads=False):
                yield batch.column(stored).cast(self.types[name])

    def slices(self, rows: int) -> Iterator["Slice"]:
        """All columns, so many rows at a time."""
        first_row = 0
        with self._open(buffer_size=SLICE_BUFFER_BYTES) as file:
            for batch in file.iter_batches(rows, use_threads=False):
                yield Slice(self, batch.rename_columns(self.schema.names), first_row)
                first_row += batch.num_rows

    def examples(self, names: list[str]) -> dict[str, pa.Array]:
        with self._open() as file:

            def first_values(name: str) -> pa.Array:
                stored = self._stored.get(name, name)
                batches = file.iter_batches(EXAMPLE_ROWS, columns=[stored], use_threads=False)
                values = (batch.column(0).cast(self.types[name]).drop_null() for batch in batches)
                return next(filter(len, values), pa.array([], self.types[name]))

            return {name: first_values(name) for name in names if self.schema.get_field_index(name) >= 0}

    @contextmanager
    def _reading(self) -> Iterator[ReadColumn]:
        with self._open() as file:

            def read(name: str) -> pa.ChunkedArray:
                stored = self._stored.get(name, name)
                return file.read(columns=[stored], use_threads=False).column(stored)

            yield read

    @contextmanager
    def _open(self, **options: Any) -> Iterator[pq.ParquetFile]:
        with (
            _damage_as_problem(self.source),
            pq.ParquetFile(
                self._path, metadata=self.footer, page_checksum_verification=True, pre_buffer=False, **options
            ) as file,
        ):
            yield file


class Slice(Table):
    """Some rows of a file, in memory."""

    def __init__(self, whole: Table, batch: pa.RecordBatch, first_row: int) -> None:
        super().__init__(whole.source, whole.schema, batch.num_rows, whole.folders)
        self._batch, self.first_row = batch, first_row

    def examples(self, names: list[str]) -> dict[str, pa.Array]:
        return {name: self.column(name).drop_null().combine_chunks() for name in names}

    @contextmanager
    def _reading(self) -> Iterator[ReadColumn]:
        yield lambda name: pa.chunked_array([self._batch.column(name)])


def with_rows(tables: list[AnyTable]) -> list[AnyTable]:
    """Drops the files without rows, which Spark and Dask write for empty partitions."""
    if tables and not any(table.rows for table in tables):
        message = f"There are no rows in {table_names(tables)}."
        raise Problem("BAD_DATA", message, "Check the query or filter that made the data.")
    return [table for table in tables if table.rows]


def table_names(tables: Sequence[Table]) -> str:
    return listing((table.name for table in tables), 3)


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)


def is_number_list(kind: pa.DataType) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests) and is_number(kind.value_type)


def is_text(kind: pa.DataType) -> bool:
    return bool(kind == pa.large_string())


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without the differences that only storage makes."""
    if pa.types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_type(kind.storage_type)
    if pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.float32() if pa.types.is_float16(kind) else kind


def _partition_value(text: str | None) -> pa.Scalar:
    if text is not None and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return pa.scalar(int(text))
    return pa.scalar(text, pa.large_string())


@contextmanager
def _damage_as_problem(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # Arrow's messages name the scratch file, and may go on for lines.
        reason = str(error).replace(str(source.path), source.name).partition("\n")[0]
        message = f"{source.name} is a damaged or incomplete Parquet file: {reason}"
        raise Problem("BAD_DATA", message, "Export or upload the file again.") from error
