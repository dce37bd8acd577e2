"""The map and the points on it, for the report's picture and for the console."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from catherd.assessing.sample import Sample
from catherd.imagery.legend import Colour
from catherd.results.colours import class_colours
from catherd.results.map_points import Plotted

WIDTH, MAX_HEIGHT = 720, 640
MAX_DRAWN = 3000


def colours_of(sample: Sample) -> list[Colour]:
    """The map's own, where it has any."""
    tally, colours = sample.tally, class_colours(sample.classes, {})
    own = [
        tally.map.first.palette.get(tally.values_of(index)[0].item()) for index in range(len(tally.labels))
    ]
    # Some programs write a palette of greys into any file.
    if all(own) and any(len(set(one[:3])) > 1 for one in own if one):
        colours[: len(own)] = [one[:3] for one in own if one]
    return colours


def plotted_reference(sample: Sample, colours: list[Colour]) -> Plotted:
    points = sample.reference
    starts = np.cumsum([0, *(table.rows for table in points.tables)])
    rows = starts[points.files] + points.rows
    return Plotted(
        (points.lon, points.lat), points.tables, rows, sample.actual, sample.mapped, sample.classes, colours
    )


def draw_picture(sample: Sample, colours: list[Colour]) -> dict[str, Any]:
    """With north up. Each point is its x, its y, and whether the map is right there."""
    tally, grid = sample.tally, sample.tally.map.grid
    cells = tally.thumbnail.values
    pixels = np.zeros((*cells.shape, 4), np.uint8)
    for index in range(len(tally.labels)):
        pixels[np.isin(cells, tally.values_of(index).astype(np.float32))] = (*colours[index], 255)
    is_south_up, is_east_left = grid.transform.e > 0, grid.transform.a < 0
    buffer = io.BytesIO()
    Image.fromarray(pixels[:: -1 if is_south_up else 1, :: -1 if is_east_left else 1]).save(buffer, "PNG")

    aspect = grid.height / grid.width * tally.map.ground.pixel_aspect
    width = min(WIDTH, MAX_HEIGHT / aspect)
    some = np.random.default_rng(0).permutation(len(sample.reference))[:MAX_DRAWN]
    rows, columns = tally.map.ground.cells_at(sample.reference.lon[some], sample.reference.lat[some])
    x, y = (columns + 0.5) / grid.width, (rows + 0.5) / grid.height
    x, y = (1 - x if is_east_left else x) * width, (1 - y if is_south_up else y) * width * aspect
    is_right = (sample.mapped == sample.actual)[some]
    return {
        "png": base64.b64encode(buffer.getvalue()).decode(),
        "width": round(width, 1),
        "height": round(width * aspect, 1),
        "points": list(zip(x.round(1).tolist(), y.round(1).tolist(), is_right.tolist(), strict=True)),
    }
