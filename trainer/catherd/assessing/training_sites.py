"""Finds where the map's model was trained, and refuses a reference that was taken from there.

A map names the job that trained its model, and that job's outputs hold the locations: see
results/sites_file.py. A probability sample meets the training data now and then, and that is as it should be.
So the reference is refused only where it meets them more often than chance allows.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import bdtrc

from catherd.assessing.beside import fetch_beside, json_of
from catherd.assessing.class_map import ClassMap
from catherd.assessing.kind import Assess
from catherd.assessing.point_checks import DRAW_ONE
from catherd.assessing.reference import Reference, open_located, shapes_in_degrees
from catherd.assessing.spread import CONTROLS_PER_POINT, Controls
from catherd.contract import CONTRACT, VARIABLES
from catherd.entry import Context
from catherd.feedback import Feedback, counted
from catherd.results.ground import Cells, in_space
from catherd.results.sites_file import MODEL_TAG, SITES_NAME
from catherd.tables.shapes import Shapes
from catherd.tables.sites import lon_lat
from catherd.tables.table import ParquetTable

# How seldom a random sample is refused.
MAX_CHANCE = 1e-6
SAME_PLACE_M = 0.02
SAMPLES_NAME = "samples.parquet"
_WHY = "A model knows its own training data best, so the map would look better than it is."


class _Input(msgspec.Struct):
    location: str = ""
    sha256: str = ""
    role: str = ""


class _Facts(msgspec.Struct):
    """What is needed of a job's metrics.json."""

    inputs: list[_Input] = []


class _MapFacts(msgspec.Struct):
    model: _Input


@dataclass
class TrainingSites:
    digests: set[str] = field(default_factory=set)
    """The SHA-256 of each file of labels."""
    points: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """Longitudes and latitudes."""
    polygons: Shapes = field(default_factory=lambda: np.empty(0, object))

    @property
    def is_located(self) -> bool:
        return bool(len(self.points) or len(self.polygons))

    def add(self, shapes: Shapes) -> None:
        is_polygon = shapely.get_dimensions(shapes) == 2
        self.points = np.concatenate([self.points, shapely.get_coordinates(shapes[~is_polygon])])
        self.polygons = np.concatenate([self.polygons, shapes[is_polygon]])


def find_training_sites(mapped: ClassMap, context: Context) -> TrainingSites:
    sites = TrainingSites()
    if model := _model_location(mapped, context):
        _follow(model, sites, mapped, context)
    for table in open_located(context.block(Assess).trained_on, context):
        sites.digests.add(table.source.sha256)
        sites.add(shapes_in_degrees(table, mapped.ground, context))
    sites.points = sites.points[np.isfinite(sites.points).all(axis=1)]
    if not sites.is_located:
        context.feedback.say(
            "It is not known where the map's model was trained, so the reference is taken to be independent. "
            "To have that checked, name the training labels in assess.trainedOn."
        )
    return sites


def _model_location(mapped: ClassMap, context: Context) -> str | None:
    """A map from elsewhere cannot lead the job beyond its own plane's outputs and uploads."""
    bucket = re.match(r"s3://[^/]+/", context.env[VARIABLES.output_uri])
    if bucket and (tagged := re.fullmatch(r"([\w-]+)/(\d+)", mapped.first.tags.get(MODEL_TAG, ""))):
        outputs = CONTRACT.keys.outputs.format(job=tagged[1], attempt=tagged[2])
        return f"{bucket[0]}{outputs}{CONTRACT.output_files.model}"
    facts = _facts_beside(mapped.first.source.location, _MapFacts, context)
    return facts.model.location if facts and _is_near(facts.model.location, context) else None


def _is_near(location: str, context: Context) -> bool:
    bucket = re.match(r"s3://[^/]+/", context.env[VARIABLES.output_uri])
    return location.startswith(bucket[0]) if bucket else "://" not in location


def _facts_beside(location: str, kind: Any, context: Context) -> Any:
    try:
        return msgspec.convert(
            json_of(fetch_beside(location, CONTRACT.output_files.metrics, context.fetcher)), kind
        )
    except msgspec.ValidationError:
        return None


def _inputs_of(artifact: str, context: Context) -> list[_Input]:
    facts: _Facts = _facts_beside(artifact, _Facts, context) or _Facts()
    return [one for one in facts.inputs if one.role != "validation"]


def _follow(model: str, sites: TrainingSites, mapped: ClassMap, context: Context) -> None:
    """To the training's rows, and from there to the polygons that a `sample` job took them from."""
    if file := fetch_beside(model, SITES_NAME, context.fetcher):
        sites.points = np.column_stack(lon_lat([ParquetTable(file, file.path)], None))
    for one in _inputs_of(model, context):
        sites.digests.add(one.sha256)
        if one.location.endswith(f"/{SAMPLES_NAME}") and _is_near(one.location, context):
            sites.digests |= {labels.sha256 for labels in _inputs_of(one.location, context)}
            if file := fetch_beside(one.location, SITES_NAME, context.fetcher):
                shapes = shapes_in_degrees(ParquetTable(file, file.path), mapped.ground, context)
                sites.add(shapes[_hold_any(shapes, sites.points, mapped.ground.pixel_m)])


def _hold_any(shapes: Shapes, points: NDArray[Any], pixel_m: float) -> NDArray[np.int64]:
    """The shapes that the training rows came from. Those held out for validation are not among them."""
    # A row lies at its pixel's centre, which may be just outside a point or a tiny polygon.
    reach = pixel_m / 111_000 / max(np.cos(np.radians(np.abs(points[:, 1]).max(initial=0))), 0.1)
    tree, step = shapely.STRtree(shapes), 100_000
    found = [
        np.unique(tree.query_nearest(shapely.points(points[start : start + step]), reach)[1])
        for start in range(0, len(points), step)
    ]
    return np.unique(np.concatenate([np.empty(0, np.int64), *found]))


def check_files(reference: Reference, sites: TrainingSites, feedback: Feedback) -> bool:
    """Whether a file of the reference is one that the model was trained on."""
    same = [table.name for table in reference.tables if table.source.sha256 in sites.digests]
    if same:
        feedback.refuse("TRAINED_ON", f"The map's model was trained on {same[0]}. {_WHY}", DRAW_ONE)
    return bool(same)


def check_places(
    reference: Reference, controls: Controls, sites: TrainingSites, mapped: ClassMap, feedback: Feedback
) -> int:
    """Gives the number of points that lie on the training data."""
    ground, width = mapped.ground, mapped.grid.width
    own, others = ground.cells_at(reference.lon, reference.lat), ground.cells_at(controls.lon, controls.lat)
    rows, columns = ground.cells_at(*sites.points.T)
    trained_pixels, tree = (
        (rows * width + columns)[(columns >= 0) & (columns < width)],
        shapely.STRtree(sites.polygons),
    )

    def in_pixels(cells: Cells) -> NDArray[np.bool_]:
        return np.isin(cells[0] * width + cells[1], trained_pixels)

    def in_polygons(cells: Cells) -> NDArray[np.bool_]:
        inside = tree.query(shapely.points(*ground.lon_lat(cells)), "intersects")[0]
        return np.isin(np.arange(len(cells[0])), inside)

    per_control = (controls.sizes / np.bincount(controls.strata, minlength=len(controls.sizes)).clip(1))[
        controls.strata
    ]
    is_met = np.zeros(len(reference), bool)
    for meets, where in (in_pixels, "in pixels"), (in_polygons, "in polygons"):
        is_met |= (is_in := meets(own))
        found, expected = int(is_in[controls.judged].sum()), float(per_control @ meets(others))
        # Of all that meet the training data, points and controls together, each is a point with this chance.
        trials, chance = found + round(expected * CONTROLS_PER_POINT), 1 / (1 + CONTROLS_PER_POINT)
        if found and bdtrc(found - 1, trials, chance) < MAX_CHANCE:
            usual = expected * len(reference) / len(controls.judged)
            _refuse(
                reference,
                is_in,
                f"{where} that the model was trained on, and by chance about {usual:,.0f} would",
                feedback,
            )
            return int(is_met.sum())
    if (is_same := _are_at(reference, sites.points, in_space(*ground.lon_lat(own)), is_met)).any():
        _refuse(reference, is_same, "just where a training point does", feedback)
    elif is_met.any():
        feedback.say(f"Chance explains the {counted(is_met.sum(), 'point')} on the training data.")
    return int(is_met.sum())


def _are_at(
    reference: Reference, points: NDArray[Any], centres: NDArray[Any], is_met: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Two samples may share a pixel, and so its centre. Any other place they share only if one is a copy."""
    if not is_met.any() or not len(points):
        return np.zeros(len(reference), bool)
    places = in_space(reference.lon, reference.lat)
    is_same = KDTree(in_space(*points.T)).query(places, distance_upper_bound=SAME_PLACE_M)[0] < np.inf
    return np.asarray(is_same & (np.linalg.norm(places - centres, axis=1) > 5 * SAME_PLACE_M))


def _refuse(reference: Reference, is_met: NDArray[np.bool_], where: str, feedback: Feedback) -> None:
    cause = (
        f"Of {counted(len(reference), 'reference point')}, {is_met.sum():,} lie {where}: "
        f"{reference.examples(is_met)}. {_WHY}"
    )
    feedback.refuse(
        "TRAINED_ON", cause, f"Train the model without them, and make the map again. Or: {DRAW_ONE}"
    )
