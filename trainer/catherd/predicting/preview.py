"""preview.png: a small map with its legend."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from catherd.feedback import printable
from catherd.imagery.legend import Colour
from catherd.imagery.thumbnail import MAX_SIDE
from catherd.results.charts import short_number
from catherd.tasks.labels import Label

# Pillow's own font lacks most accents and alphabets.
FONT = Path(__file__).parent / "font/DejaVuSans.ttf"
MARGIN, LINE, LEGEND_WIDTH = 16, 24, 280
MAX_LEGEND_LINES = 24
MAX_LABEL_CHARACTERS = 22
MIN_POINT_CELLS, MAX_POINT_CELLS = 40, 360
# Five steps of viridis.
_RAMP = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])

Legend = list[tuple[Colour, str]]


def gridded(x: NDArray[Any], y: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float32] | None:
    """Points as the cells of a small raster. Points that lie on a grid get that grid."""
    known = np.isfinite(x + y)
    x, y, values = x[known], y[known], values[known]
    if not len(x) or not (span := max(np.ptp(x), np.ptp(y))):
        return None
    spacing = max(np.diff(np.unique(axis)).min() for axis in (x, y) if np.ptp(axis))
    if span / spacing > MAX_POINT_CELLS:
        spacing = span / np.clip(math.sqrt(len(x)), MIN_POINT_CELLS, MAX_POINT_CELLS)
    rows, columns = (np.rint(offsets / spacing).astype(int) for offsets in (y.max() - y, x - x.min()))
    cells = np.full((rows.max() + 1, columns.max() + 1), np.nan, np.float32)
    cells[rows, columns] = values
    return cells


def draw_cells(
    cells: NDArray[np.float32], classes: list[Label] | None, colours: list[Colour], counts: list[int]
) -> tuple[Image.Image, Legend]:
    """`cells` holds class indices or estimates, and NaN where there is none. Those stay transparent."""
    known = np.isfinite(cells)
    pixels = np.zeros((*cells.shape, 4), np.uint8)
    pixels[known, :3], legend = (
        _by_class(cells[known], classes, colours, counts) if classes else _by_value(cells[known])
    )
    pixels[known, 3] = 255
    zoom = max(MAX_SIDE // max(cells.shape), 1)
    return Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)), legend


def with_legend(picture: Image.Image, legend: Legend) -> Image.Image:
    height = max(picture.height, LINE * len(legend)) + 2 * MARGIN
    page = Image.new("RGB", (picture.width + LEGEND_WIDTH + 2 * MARGIN, height), "white")
    page.paste(picture, (MARGIN, MARGIN), picture)
    pen, left, font = ImageDraw.Draw(page), picture.width + 2 * MARGIN, ImageFont.truetype(FONT, 14)
    for line, (colour, text) in enumerate(legend):
        top = MARGIN + line * LINE
        pen.rectangle((left, top, left + 16, top + 16), fill=colour)
        pen.text((left + LINE, top), text, fill="black", font=font)
    return page


def as_png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()


def _by_class(
    indices: NDArray[Any], classes: list[Label], colours: list[Colour], counts: list[int]
) -> tuple[Any, Legend]:
    commonest = sorted(range(len(classes)), key=lambda index: -counts[index])[:MAX_LEGEND_LINES]
    legend = [
        (
            colours[index],
            f"{printable(str(classes[index]))[:MAX_LABEL_CHARACTERS]}  {counts[index] / sum(counts):.1%}",
        )
        for index in commonest
    ]
    if rest := len(classes) - len(legend):
        legend.append(((255, 255, 255), f"and {rest:,} rarer classes"))
    return np.array(colours)[indices.astype(int)], legend


def _by_value(values: NDArray[Any]) -> tuple[Any, Legend]:
    # A few extremes must not take all the colours.
    low, high = np.quantile(values, [0.02, 0.98]) if len(values) else (0, 0)
    stops = np.linspace(low, high, len(_RAMP))
    ends = [" or less", "", "", "", " or more"]
    legend = [
        (tuple(rgb), short_number(stop) + end)
        for rgb, stop, end in zip(_RAMP.tolist(), stops, ends, strict=True)
    ]
    return np.stack([np.interp(values, stops, part) for part in _RAMP.T], axis=1), legend[::-1]
