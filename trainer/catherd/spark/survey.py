"""The first pass over the files, on executors: all that the driver needs to plan, and no feature value."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import pyarrow as pa

from catherd.console import Console
from catherd.problem import Problem
from catherd.reading.extent import wgs84_extent
from catherd.reading.sources import Fetcher, Part
from catherd.reading.tables import ReadColumn, Table, is_text, open_table
from catherd.spec import Train


class SurveyedTable(Table):
    """A file that stays on the executors, but for its schema and its label, weight and split columns."""

    def __init__(self, part: Part, table: Table, spec: Train) -> None:
        super().__init__(table.source, table.schema, table.rows)
        self.part = part
        self.box = wgs84_extent([table])
        names = {spec.target, spec.weight_column, spec.validation.column}
        self._columns = {name: _compact(table.column(name)) for name in table.types if name in names}

    def _reading(self) -> AbstractContextManager[ReadColumn]:
        return nullcontext(self._columns.__getitem__)


@contextmanager
def opened(part: Part, allow_private: bool) -> Iterator[Table]:
    """A download lasts as long as the block, so a node's disk need hold only one file at a time."""
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as scratch:
        yield open_table(Fetcher(Path(scratch), allow_private, Console()).fetch_part(part))


def survey(part: Part, spec: Train, allow_private: bool) -> SurveyedTable | Problem:
    """A problem is returned, because Spark would retry a raised one and then flatten it into text."""
    try:
        with opened(part, allow_private) as table:
            return SurveyedTable(part, table, spec)
    except Problem as problem:
        return problem


def _compact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.dictionary_encode() if is_text(column.type) else column
