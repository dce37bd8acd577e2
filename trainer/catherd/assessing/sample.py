"""Lays the reference over the map, and checks that it can carry an estimate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.assessing import point_checks as checks
from catherd.assessing.class_map import ClassMap
from catherd.assessing.estimator import MIN_STRATUM_POINTS, Design
from catherd.assessing.kind import Assess
from catherd.assessing.matching import Matcher, match_labels
from catherd.assessing.reference import Reference, read_reference
from catherd.assessing.spread import check_spread, draw_controls
from catherd.assessing.tally import Tally
from catherd.assessing.training_sites import check_files, check_places, find_training_sites
from catherd.entry import Context
from catherd.feedback import Feedback, counted, listing, quoted
from catherd.problem import Problem
from catherd.results.ground import in_space
from catherd.tasks.labels import Label


@dataclass(frozen=True)
class Sample:
    reference: Reference
    """The points that count. The arrays below have an entry for each."""
    tally: Tally
    strata: Tally
    classes: list[Label]
    """Those of `tally`, and then those that only the reference has."""
    mapped: NDArray[np.int64]
    actual: NDArray[np.int64]
    of_points: NDArray[np.int64]
    """Each point's stratum."""
    hectares: float
    """Of the area that the estimates are for."""
    left_out: dict[str, int]
    on_training_data: int | None
    """None where that is not known."""

    @property
    def has_other_strata(self) -> bool:
        ours, theirs = np.sort(self.tally.hectares), np.sort(self.strata.hectares)
        if len(ours) != len(theirs) or not np.allclose(ours, theirs, 1e-4):
            return True
        pairs = len(set(zip(self.mapped.tolist(), self.of_points.tolist(), strict=True)))
        return not pairs == len(set(self.mapped.tolist())) == len(set(self.of_points.tolist()))

    @property
    def design(self) -> Design:
        return Design(self.of_points, self.strata.hectares, self.strata.pixels, self.has_other_strata)


def open_maps(context: Context) -> tuple[ClassMap, ClassMap | None]:
    """The map, and the strata where the spec gives any."""
    spec = context.block(Assess)
    mapped = ClassMap(spec.map, context, spec.classes, spec.nodata)
    return mapped, ClassMap(spec.strata, context) if spec.strata else None


def take_sample(context: Context) -> Sample:
    feedback, (mapped, stratified) = context.feedback, open_maps(context)
    feedback.progress("reading")
    given, sites = read_reference(mapped.ground, context), find_training_sites(mapped, context)
    given = replace(given, labels=np.fromiter(map(mapped.name_of, given.labels), object))
    is_same_file = check_files(given, sites, feedback)
    checks.check_shapes(given.name, given.is_extended, feedback)
    checks.check_completeness(given, feedback)
    # Before the long count, what the points alone can tell.
    on_map, matcher = _on_map(given, mapped, stratified, feedback)
    checks.check_additions(on_map, feedback)
    distinct = checks.without_copies(on_map, matcher, feedback)
    labelled = distinct.take(checks.labelled_rows(distinct, matcher, feedback))

    tally = Tally(mapped, context)
    strata = (
        Tally(stratified, context, within=mapped) if stratified else _own_strata(labelled, tally, feedback)
    )
    checks.check_strays(given, on_map, strata, feedback)
    of_points = _classes_at(labelled, strata)
    points, of_points = labelled.take(of_points >= 0), of_points[of_points >= 0]
    left_out = {
        "offMap": len(given) - len(on_map) + len(labelled) - len(points),
        "unlabelled": len(distinct) - len(labelled),
    }
    in_map = _classes_at(points, tally)
    classes, actual = match_labels(
        points.labels.tolist(), in_map, tally.labels, feedback, mapped.named_classes
    )
    hectares = _sampled_hectares(tally, strata, feedback)

    is_drawn, on_training_data = checks.is_as_drawn(points, strata, of_points, feedback), None
    if sites.is_located or not is_drawn:
        controls = draw_controls(strata, of_points)
        if sites.is_located and not is_same_file:
            on_training_data = check_places(points, controls, sites, mapped, feedback)
        if not is_drawn:
            check_spread(in_space(points.lon, points.lat), of_points, controls, strata, feedback)
    _check_strata(strata, of_points, feedback)
    return Sample(
        points, tally, strata, classes, in_map, actual, of_points, hectares, left_out, on_training_data
    )


def _on_map(
    given: Reference, mapped: ClassMap, stratified: ClassMap | None, feedback: Feedback
) -> tuple[Reference, Matcher]:
    """The points that lie on the map, and the classes that are known before it is counted."""
    values, is_on = mapped.at(mapped.ground.cells_at(given.lon, given.lat))
    if stratified:
        is_on &= stratified.at(stratified.ground.cells_at(given.lon, given.lat)).has_data
    if not is_on.any():
        lon, lat = mapped.ground.lon_lat(
            (np.array([mapped.grid.height // 2]), np.array([mapped.grid.width // 2]))
        )
        message = (
            f"No point of {given.name} lies on {mapped.name}{' and its strata' if stratified else ''}. The "
            f"first is at longitude {given.lon[0]:.4f}, latitude {given.lat[0]:.4f}, and the map around "
            f"{lon[0]:.4f}, {lat[0]:.4f}."
        )
        raise Problem(
            "BAD_DATA", message, "Check the points' coordinate system, and that x and y are not swapped."
        )
    if off := int((~is_on).sum()):
        feedback.say(
            f"Left out {off:,} of {counted(len(given), 'point')}: without a place, off the map, or on its "
            "nodata."
        )
    met = [mapped.label_of(value) for value in np.unique(values[is_on])]
    return given.take(is_on), Matcher(list(dict.fromkeys(met + mapped.named_classes)))


def _own_strata(points: Reference, tally: Tally, feedback: Feedback) -> Tally:
    """Classes may have been joined since the sample was drawn, and their points then weigh differently.

    Where it was drawn by the joined classes, the pixel values are sound strata as well.
    """
    split = tally.by_value()
    if len(split.labels) == len(tally.labels):
        return tally
    of_points = _classes_at(points, split)
    if checks.lie_elsewhere(points, split, of_points).any() or len(_thin(split, of_points)):
        return tally
    feedback.say("Some classes have several pixel values. Each value is a stratum of its own.")
    return split


def _classes_at(points: Reference, tally: Tally) -> NDArray[np.int64]:
    return tally.classes_of(tally.map.at(tally.map.ground.cells_at(points.lon, points.lat)))


def _sampled_hectares(tally: Tally, strata: Tally, feedback: Feedback) -> float:
    whole, sampled = float(tally.hectares.sum()), float(strata.hectares.sum())
    if sampled >= whole * (1 - checks.MAX_UNSAMPLED_SHARE):
        return whole
    cause = (
        f"{strata.map.name} has no stratum for {whole - sampled:,.0f} of the map's {whole:,.0f} ha. No "
        "point could fall there, so the estimates say nothing of that area."
    )
    feedback.refuse(
        "UNSAMPLED_AREA", cause, f"Cut the map to the area that was sampled. Or: {checks.DRAW_ONE}"
    )
    return sampled


def _thin(strata: Tally, of_points: NDArray[Any]) -> NDArray[np.intp]:
    """The strata that have too few points for an interval."""
    counts = np.bincount(of_points, minlength=len(strata.labels))
    return np.flatnonzero(counts < np.minimum(MIN_STRATUM_POINTS, strata.pixels))


def _check_strata(strata: Tally, of_points: NDArray[Any], feedback: Feedback) -> None:
    counts, shares = (
        np.bincount(of_points, minlength=len(strata.labels)),
        strata.hectares / strata.hectares.sum(),
    )
    if len(thin := _thin(strata, of_points)):
        which = listing(
            f"{quoted(strata.labels[i])} has {counted(counts[i], 'point')} for {100 * shares[i]:.2g}% of "
            "the area"
            for i in thin
        )
        cause = (
            f"An interval needs at least {MIN_STRATUM_POINTS} points in each stratum, and in "
            f"{strata.map.name} {which}. Without them, the margins must allow for the worst there."
        )
        remedy = (
            "Label more random points there, or draw a sample with `draw`, which gives each class enough. "
            "If a value stands for no data, name it in assess.nodata."
        )
        feedback.refuse("TOO_FEW_POINTS", cause, remedy)
