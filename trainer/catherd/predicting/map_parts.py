"""What the planning of a split map tells its parts, the work of one part, and their join."""

import hashlib
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import msgspec
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.windows import Window

from catherd.contract import Document
from catherd.entry import Context
from catherd.imagery.cog import within
from catherd.imagery.grid import Grid
from catherd.parts.folder import Folder
from catherd.parts.sizing import footprints_of, places_of
from catherd.parts.steps import Division, Inputs
from catherd.predicting.drawing import Drawing
from catherd.predicting.estimate import Part
from catherd.predicting.job import Predicted
from catherd.predicting.joining import join_map
from catherd.predicting.kind import Predict
from catherd.predicting.model import Model
from catherd.predicting.reader import MapSource, Reader, Survey
from catherd.predicting.scan import Scan
from catherd.problem import Problem
from catherd.split import PlannedPart

if TYPE_CHECKING:
    from catherd.predicting.outline import Outline

_WHOLE, _SOURCE, _INCOMPLETE = "map.json", "source.json", "incomplete-pixels.json"


class WholeMap(Document, frozen=True):
    frame: tuple[int, int, int, int]
    """Its column, row, width and height in the source's grid."""
    crs: str | None
    transform: tuple[float, float, float, float, float, float]
    control_points: list[tuple[float, float, float, float, float | None]]
    rpcs: dict[str, Any] | None
    dates: tuple[str, str] | None
    results: dict[str, bytes]

    @staticmethod
    def of(grid: Grid, frame: Window, survey: Survey) -> "WholeMap":
        return WholeMap(
            frame.flatten(),
            grid.crs.to_wkt(version="WKT2_2019") if grid.crs else None,
            grid.transform[:6],
            [(one.row, one.col, one.x, one.y, one.z) for one in grid.control_points],
            grid.rpcs and grid.rpcs.to_dict(),
            survey.dates,
            survey.results,
        )

    @property
    def grid(self) -> Grid:
        points = tuple(GroundControlPoint(*one) for one in self.control_points)
        crs, rpcs = self.crs and CRS.from_wkt(self.crs), self.rpcs and RPC(**self.rpcs)
        return Grid(self.frame[2], self.frame[3], crs, Affine(*self.transform), points, rpcs)


class _Assignment(Document, frozen=True):
    place: tuple[int, int, int, int]
    """In the source's grid."""
    outline: list[bytes] | None


def divided(
    whole: WholeMap, parts: list[Part], seconds: list[float], outline: "Outline | None", source: MapSource
) -> Division:
    """`seconds` has each part's. The files are all that its parts know of the input."""
    files = {_WHOLE: msgspec.json.encode(whole), _SOURCE: source.settled()}
    for number, place in enumerate(part.place for part in parts):
        assignment = _Assignment(place.flatten(), outline.stored(place) if outline else None)
        files[_assignment_file(number)] = msgspec.json.encode(assignment)
    windows = [within(part.place, Window(*whole.frame)) for part in parts]
    places = places_of(windows, whole.grid)
    identity = [hashlib.sha256(content).hexdigest() for content in files.values()]
    transfers = [part.cost.size_bytes * source.transfer_price for part in parts]
    planned = list(map(PlannedPart, range(len(places)), places, seconds, transfers))
    return Division(identity, planned, footprints_of(windows, whole.grid), files, source.reader.inputs)


def map_part(model: Model, context: Context, shared: Folder, number: int, own: Folder) -> Inputs:
    whole, assignment = shared.read(_WHOLE, WholeMap), shared.read(_assignment_file(number), _Assignment)
    place, outline = Window(*assignment.place), None
    if assignment.outline is not None:
        from catherd.predicting.outline import Outline

        outline = Outline.restored(assignment.outline)
    source = import_module(context.block(Predict).input_module)
    settled = shared.fetch(_SOURCE).read_bytes()
    reader: Reader = source.reader_for_part(settled, place, model.facts, context)
    scan = Scan(reader, place, outline, is_sampled=False)
    drawing = Drawing(model, scan, whole.grid, Window(*whole.frame), place, context)
    for name, (path, media_type) in drawing.run().items():
        own.write(name, path, media_type)
    own.write_document(_INCOMPLETE, drawing.incomplete_pixels)
    return reader.inputs


def join_parts(model: Model, context: Context, shared: Folder, parts: list[Folder]) -> Predicted:
    whole = shared.read(_WHOLE, WholeMap)
    incomplete = sum(context.fetcher.map(lambda part: part.read(_INCOMPLETE, int), parts))
    predicted = joined_map(model, whole.grid, whole, [part.uri for part in parts], context)
    return replace(predicted, details=predicted.details | {"incompletePixels": incomplete})


def joined_map(model: Model, grid: Grid, whole: WholeMap, folders: list[str], context: Context) -> Predicted:
    predicted = join_map(model, context.block(Predict), grid, folders, context, whole.dates)
    if not predicted.distribution.total:
        raise Problem("BAD_DATA", "No pixel could be predicted.", "Check the input, and its nodata.")
    results = {name: (content, "application/json") for name, content in whole.results.items()}
    return replace(predicted, files={**results, **predicted.files})


def _assignment_file(number: int) -> str:
    return f"assignment-{number}.json"
