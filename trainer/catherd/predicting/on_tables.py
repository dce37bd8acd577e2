"""Predicts each row of some tables, a batch at a time."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from catherd.console import counted, listing, quoted
from catherd.entry import Context
from catherd.predicting.job import Predicted, Tally
from catherd.predicting.model import Features, Model, ModelFacts
from catherd.predicting.preview import gridded
from catherd.predicting.scaling import Scaling
from catherd.predicting.scoring import Scorer
from catherd.predicting.table_file import TableFile
from catherd.predicting.value_checks import sample_stride
from catherd.problem import Problem
from catherd.reading.columns import default_features
from catherd.reading.formats.opening import open_tables
from catherd.reading.formats.rewriting import Hints
from catherd.reading.geometry import geometry_of, points_in
from catherd.reading.sites import coordinate_pairs
from catherd.reading.sources import Source
from catherd.reading.tables import ParquetTable, Slice, with_rows
from catherd.reading.values import read_categories, read_numbers
from catherd.results.files import PARQUET
from catherd.results.summary import describe_source
from catherd.spec import Predict

VALUES_PER_BATCH = 2_000_000
MAX_DRAWN_POINTS = 200_000


class Tables:
    def __init__(self, sources: list[Source], facts: ModelFacts, spec: Predict, context: Context) -> None:
        self._facts, self._spec, self._context = facts, spec, context
        named = frozenset(name for name in facts.features if not name.endswith("]") and not facts.is_nameless)
        hints = Hints(named, frozenset([facts.target] if facts.classes else []), frozenset(facts.categorical))
        self._tables = with_rows(open_tables(sources, hints, context.scratch))
        self._rows = sum(table.rows for table in self._tables)
        self._columns = dict(zip(facts.features, self._feature_columns(), strict=True))
        self._scaling = Scaling(model_nodata=facts.nodata).overridden_by(spec)
        self.scalings = [self._scaling] * len(facts.numeric)

    def _feature_columns(self) -> list[str]:
        facts, names = self._facts, self._facts.features
        if facts.is_nameless and not set(names) <= self._tables[0].types.keys():
            names = default_features(self._tables, facts.target)
            if len(names) != len(facts.features):
                message = (
                    f"The model has {counted(len(facts.features), 'feature')} without names, so columns "
                    f"are matched by position. {self._tables[0].name} has {len(names)} that could be "
                    f"features: {listing(map(quoted, names))}."
                )
                raise Problem(
                    "BAD_DATA", message, "Name the feature columns 0, 1, 2 and so on, in the model's order."
                )
        for table in self._tables:
            table.require(
                names, "feature", "Give the columns that the model was trained on, under the same names."
            )
        return names

    def describe(self) -> dict[str, Any]:
        scalings = dict.fromkeys(self._facts.numeric, self._scaling)
        return {
            "inputs": [
                describe_source("data", table.source) | {"rows": table.rows} for table in self._tables
            ],
            "matchedBy": "name" if list(self._columns.values()) == self._facts.features else "position",
            "pairing": {
                name: f"column {column}: {scalings.get(name, 'as stored')}"
                for name, column in self._columns.items()
            },
        }

    def sample(self) -> Features:
        TableFile.schema_of(self._tables, list(self._columns.values()))
        stride = sample_stride(self._rows, self._facts)
        return Features.joined([self._features(part).every(stride) for _, part in self._slices()])

    def predict(self, model: Model) -> Predicted:
        context, stride = self._context, sample_stride(self._rows, self._facts)
        tally, scorer, samples, points, blank = Tally(model), Scorer(self._facts), [], [], 0
        drawn = slice(None, None, self._rows // MAX_DRAWN_POINTS | 1)
        with TableFile(
            context.scratch, self._tables, list(self._columns.values()), model, self._spec.probabilities
        ) as file:
            for table, part in self._slices():
                context.console.progress("predicting", iteration=tally.total, iterations=self._rows)
                features = self._features(part)
                prediction = model.predict(features, context.threads)
                file.write(part, prediction)
                tally.add(prediction)
                scorer.add(part, prediction)
                samples.append(features.every(stride))
                points.append(np.vstack([*_points(table, part), prediction.values[0]])[:, drawn].copy())
                blank += 0 if features.others else int(np.isnan(features.numbers).all(axis=1).sum())
        if blank:
            context.console.warn(
                "EMPTY_ROWS",
                f"Every feature is missing in {counted(blank, 'row')}, so the prediction there is a guess.",
            )
        metrics = {"rows": tally.total} | scorer.metrics(context.console)
        files = {file.path.name: (file.path, PARQUET)}
        return Predicted(
            tally,
            Features.joined(samples),
            metrics,
            files,
            gridded(*np.hstack(points)),
            {"scoredRows": scorer.rows},
        )

    def _slices(self) -> Iterator[tuple[ParquetTable, Slice]]:
        for table in self._tables:
            size = max(VALUES_PER_BATCH // max(len(table.types), len(self._columns)), 100)
            yield from ((table, part) for part in table.slices(size))

    def _features(self, part: Slice) -> Features:
        facts, columns = self._facts, self._columns
        stored = read_numbers([part], [columns[name] for name in facts.numeric], None, 1, np.float64)
        numbers = np.empty(stored.shape, np.float32, order="F")
        self._scaling.apply(stored, numbers)
        nodata = facts.nodata if self._spec.nodata is None else self._spec.nodata
        others = {name: read_categories([part], columns[name], nodata) for name in facts.categorical}
        return Features(numbers, others | {name: part.column(columns[name]) for name in facts.embeddings})


def _points(table: ParquetTable, part: Slice) -> Any:
    """The x and y of each row, in the file's own coordinates."""
    # Locations only serve the preview, so no fault in them may cost the job.
    with suppress(Exception):
        if geometry := geometry_of(table):
            return points_in(part.column(geometry.name).combine_chunks())
        if pairs := coordinate_pairs(table.types):
            return read_numbers([part], list(pairs[0]), None, 1, np.float64).T
    return np.full((2, part.rows), np.nan)
