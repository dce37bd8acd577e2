"""What the report and the console draw of a `sample` job, besides the figures of metrics.json."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from catherd.imagery.legend import Colour
from catherd.results.charts import LEFT, RIGHT, PeriodAxis
from catherd.results.map_points import Plotted
from catherd.results.samples import MAX_DRAWN
from catherd.sampling.job import Job
from catherd.sampling.labels import Fate, Fates
from catherd.tables.geometry import LON_LAT
from catherd.tables.table import is_number

MAX_CHARTED_SERIES = 16
# Of samples without classes.
PLAIN_COLOUR = "#0072b2"


def drawn(job: Job, fates: Fates, summary: dict[str, Any]) -> dict[str, Any]:
    composite = job.composite
    medians = [dict(zip(composite.features, one["values"], strict=True)) for one in summary["medians"]]
    # Indices first, since their curves are those that people know.
    names = sorted(composite.series, key=lambda name: name not in (job.recipe.indices or {}))
    timed = names[:MAX_CHARTED_SERIES] if len(composite.periods) > 1 else []

    def curve(own: dict[str, float | None], features: list[str]) -> list[tuple[int, float]]:
        return [(place, value) for place, name in enumerate(features) if (value := own[name]) is not None]

    colours = dict(zip(job.labels.classes, summary["colors"], strict=True))
    untimed = job.recipe.layer_names if timed else composite.features
    return {
        "facts": [fact for fact in job.summary.facts() if fact[0] not in ("to read", "compositing")],
        "curves": {name: [curve(own, composite.series[name]) for own in medians] for name in timed},
        "median_colours": [colours.get(one["label"], PLAIN_COLOUR) for one in summary["medians"]],
        "time_axis": timed and PeriodAxis([one["first"] for one in summary["periods"]], LEFT, RIGHT),
        "uncharted": len(names) - len(timed) if timed else 0,
        "untimed": {name: [own[name] for own in medians] for name in untimed},
        "sites": _sites(job, fates),
    }


def plotted_samples(job: Job, has_data: NDArray[np.bool_], colours: list[Colour]) -> Plotted:
    labels, pixels, grid = job.labels, job.choice.pixels.take(has_data), job.composite.grid
    to_degrees = Transformer.from_crs(CRS.from_user_input(grid.crs), LON_LAT, always_xy=True)
    lon, lat = to_degrees.transform(*pixels.centres(grid), inplace=True)
    targets = None
    if labels.classes and labels.codes is not None:
        targets = labels.codes[pixels.labels]
    elif job.spec.target and is_number((column := labels.columns[job.spec.target]).type):
        targets = column.cast(pa.float64(), safe=False).to_numpy()[pixels.labels]
    return Plotted((lon, lat), labels.tables, pixels.labels, targets, None, labels.classes, colours)


def _sites(job: Job, fates: Fates) -> list[tuple[float, float, int]]:
    """Longitude, latitude, and 1 for a label that gave samples, or else 0."""
    files = job.labels.files
    starts = np.cumsum([0, *(len(file.shapes) for file in files)])
    rows = np.concatenate([start + file.row_of_box for start, file in zip(starts, files, strict=False)])
    some = np.random.RandomState(0).permutation(len(rows))[:MAX_DRAWN]
    boxes = np.concatenate([file.boxes for file in files])[some]
    lon, lat = (boxes[:, :2] + boxes[:, 2:]).T / 2
    # Labels on both sides of the antimeridian are drawn side by side.
    east = min(lon, lon % 360, key=lambda values: round(np.ptp(values), 6))
    gave = (fates[rows[some]] == Fate.SAMPLED).astype(int)
    return list(zip(east.tolist(), lat.tolist(), gave.tolist(), strict=True))
