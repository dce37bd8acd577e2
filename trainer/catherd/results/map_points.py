"""map-points.json: a job's samples or reference points, as many as the console's map can draw.

Like sites.parquet it stays among the job's outputs, and is no part of a model or a map.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.feedback import printable
from catherd.imagery.legend import Colour
from catherd.results.colours import hex_code
from catherd.tables.geometry import Points
from catherd.tables.table import Table
from catherd.tasks.labels import Label

MAX_POINTS = 20_000
# Besides those that chance took. They are drawn only without the right ones, so as not to skew the view.
MAX_MORE_WRONG = 10_000
# A rare class gets about so many, though chance would give it fewer.
MIN_PER_CLASS = 10
# Of a regression's scored rows, this share with the largest errors counts as wrong.
LARGE_ERRORS = 0.1
# About a decimetre.
DEGREE_DECIMALS = 6

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Plotted:
    """Each array has an entry for each point."""

    lon_lat: Points
    """NaN for a point without a location."""
    files: Sequence[Table] = ()
    rows: NDArray[Any] | None = None
    """Its row in `files`, counted from 0 through all of them."""
    labels: NDArray[Any] | None = None
    """An index into `classes`, or without those a measurement."""
    predicted: NDArray[Any] | None = None
    """In the same terms. NaN for a point that was not scored."""
    classes: Sequence[Label] = ()
    colours: Sequence[Colour] = ()


def write_map_points(context: Context, points: Plotted) -> None:
    """Writes nothing where no point has a location."""
    lon, lat = points.lon_lat
    # 0, 0 stands for an unknown location.
    located = np.flatnonzero(np.isfinite(lon + lat) & ((lon != 0) | (lat != 0)))
    if not len(located):
        return
    is_scored, is_wrong, large_error = _judged(points)
    random = np.random.default_rng(0)
    fair = _fair_share(located, points, random)
    is_left = is_wrong.copy()
    is_left[fair] = False
    more = random.permutation(located[is_left[located]])[:MAX_MORE_WRONG]
    drawn = np.concatenate([fair, more])

    def column(values: NDArray[Any] | None) -> Any:
        return None if values is None else values[drawn].tolist()

    document = {
        "format": 1,
        "counts": {
            "points": len(lon),
            "located": len(located),
            "scored": int(is_scored.sum()),
            "wrong": int(is_wrong.sum()),
        },
        "classes": _classes(points, is_scored, is_wrong),
        "largeError": large_error,
        "files": [{"name": printable(table.name), "rows": table.rows} for table in points.files],
        "fair": len(fair),
        "longitude": lon[drawn].round(DEGREE_DECIMALS).tolist(),
        "latitude": lat[drawn].round(DEGREE_DECIMALS).tolist(),
        "row": column(points.rows),
        "label": column(points.labels),
        "predicted": column(points.predicted),
    }
    # msgspec writes NaN as null.
    context.write(CONTRACT.output_files.points, msgspec.json.encode(document), "application/json")


def _judged(points: Plotted) -> tuple[NDArray[np.bool_], NDArray[np.bool_], float | None]:
    """Which were scored, which are wrong, and for measurements the error above which they are."""
    if points.labels is None or points.predicted is None:
        none = np.zeros(len(points.lon_lat[0]), np.bool_)
        return none, none, None
    errors = np.abs(points.predicted - points.labels)
    is_scored = np.isfinite(errors)
    if points.classes or not is_scored.any():
        return is_scored, errors > 0, None
    large = float(np.quantile(errors[is_scored], 1 - LARGE_ERRORS))
    return is_scored, is_scored & (errors > large), large


def _fair_share(located: Rows, points: Plotted, random: np.random.Generator) -> Rows:
    """Taken by chance, whether they are right or wrong."""
    if len(located) <= MAX_POINTS:
        return located
    lots = random.random(len(located), np.float32)
    if points.classes and points.labels is not None:
        labels = points.labels[located]
        expected = np.bincount(labels) * MAX_POINTS / len(located)
        lots *= np.minimum(expected / MIN_PER_CLASS, 1).astype(np.float32)[labels]
    return located[np.sort(np.argpartition(lots, MAX_POINTS)[:MAX_POINTS])]


def _classes(points: Plotted, *marks: NDArray[np.bool_]) -> list[dict[str, Any]]:
    if not points.classes or points.labels is None:
        return []
    labels, size = points.labels, len(points.classes)
    counts = [np.bincount(own, minlength=size).tolist() for own in (labels, *(labels[one] for one in marks))]
    return [
        {"label": _as_text(label), "color": hex_code(colour), "points": own, "scored": scored, "wrong": wrong}
        for label, colour, own, scored, wrong in zip(points.classes, points.colours, *counts, strict=True)
    ]


def _as_text(label: Label) -> str:
    """JavaScript would round a long code."""
    if isinstance(label, str):
        return printable(label)
    return json.dumps(int(label) if isinstance(label, float) and label.is_integer() else label)
