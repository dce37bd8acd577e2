"""Tells whether points can be a random sample, by holding them against samples that are.

The controls are pixels drawn from the same strata. Where a rare class lies in one patch, its controls crowd
together too, so a stratified sample is not taken for a clump.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from catherd.assessing.point_checks import DRAW_ONE
from catherd.assessing.tally import Tally
from catherd.feedback import Feedback, quoted
from catherd.results.ground import in_space

CONTROLS_PER_POINT = 10
MAX_JUDGED_POINTS, MIN_JUDGED_POINTS, MAX_PROBES = 3000, 10, 1000
REPLICATES = 12
# Points are refused only for a difference that chance does not give, and that is large too.
MIN_DEVIATIONS = 6
MIN_CROWDING, MIN_EMPTINESS = math.log(1.5), math.log(1.2)
# What the two measures deviate by for one point on a plane. A few replicates can show less by chance.
CROWDING_DEVIATION, EMPTINESS_DEVIATION = 0.85, 0.4
# One far island without a point must not outweigh the rest of the map.
MAX_GAP = math.log(4)


@dataclass(frozen=True)
class Controls:
    judged: NDArray[np.int64]
    """The reference points that they are held against: all, or a random share of very many."""
    lon: NDArray[np.float64]
    lat: NDArray[np.float64]
    strata: NDArray[np.int64]
    sizes: NDArray[np.int64]
    """For each stratum, how many of the judged points lie in it."""


def draw_controls(strata: Tally, of_points: NDArray[Any]) -> Controls:
    random = np.random.default_rng(0)
    judged = np.sort(random.permutation(len(of_points))[:MAX_JUDGED_POINTS])
    sizes = np.bincount(of_points[judged], minlength=len(strata.labels))
    cells, classes = strata.pick(np.minimum(sizes * CONTROLS_PER_POINT, strata.pixels), random)
    return Controls(judged, *strata.host.ground.lon_lat(cells), classes, sizes)


def check_spread(
    places: NDArray[Any], of_points: NDArray[Any], controls: Controls, strata: Tally, feedback: Feedback
) -> None:
    """`places` are the points in space. They are judged all together, and then stratum by stratum."""
    places, of_points = places[controls.judged], of_points[controls.judged]
    pool, random = in_space(controls.lon, controls.lat), np.random.default_rng(0)
    members = [np.flatnonzero(controls.strata == index) for index in range(len(strata.labels))]
    replicates = [
        np.concatenate(
            [random.permutation(own)[:size] for own, size in zip(members, controls.sizes, strict=True)]
        )
        for _ in range(REPLICATES)
    ]
    # The probes are controls too, and each stratum has them by its area.
    weights = (strata.hectares / np.maximum(list(map(len, members)), 1))[controls.strata]
    groups = [("The points", np.ones(len(members), bool))] + [
        (f"The points in {quoted(label)}", np.arange(len(members)) == index)
        for index, label in enumerate(strata.labels)
    ]
    for name, is_in in groups:
        others = [one[is_in[controls.strata[one]]] for one in replicates]
        if len(others[0]) < MIN_JUDGED_POINTS:
            continue
        probes = random.permutation(np.flatnonzero(is_in[controls.strata]))[:MAX_PROBES]
        samples = [places[is_in[of_points]], *(pool[one] for one in others)]
        pixel_m = strata.host.ground.pixel_m
        if fault := _crowding(samples, pixel_m) or _emptiness(
            samples, pool[probes], weights[probes], pixel_m
        ):
            cause = (
                f"{name} {fault}. Pixels of fields, clusters and stops along roads lie so. Their estimates "
                "would be biased, or their intervals too narrow."
            )
            remedy = (
                f"{DRAW_ONE} If it was drawn by other strata, name their raster in assess.strata, and if "
                "from a part of the map, cut the map to that part."
            )
            feedback.refuse("NOT_A_PROBABILITY_SAMPLE", cause, remedy)
            return


def _crowding(samples: list[NDArray[Any]], pixel_m: float) -> str | None:
    """By each point's distance to its nearest neighbour. The first sample is the one in question."""
    spacings = np.array([np.log(KDTree(one).query(one, [2])[0].clip(pixel_m)).mean() for one in samples])
    if not _stands_out(-spacings, CROWDING_DEVIATION / math.sqrt(len(samples[0])), MIN_CROWDING):
        return None
    own, usual = np.exp([spacings[0], spacings[1:].mean()])
    return (
        f"lie in clumps: typically {own:,.0f} m from the next, where a random sample's are {usual:,.0f} m "
        "apart"
    )


def _emptiness(
    samples: list[NDArray[Any]], probes: NDArray[Any], weights: NDArray[Any], pixel_m: float
) -> str | None:
    """By the distance from any place on the map to the nearest point."""
    nearest = np.array([KDTree(one).query(probes, 2)[0] for one in samples])
    # A probe may itself be among a replicate's points.
    distances = np.log(np.where(nearest[..., 0] > 0, nearest[..., 0], nearest[..., 1]).clip(pixel_m))
    usual = distances[1:].mean(axis=0)
    gaps = np.average((distances - usual).clip(-MAX_GAP, MAX_GAP), axis=1, weights=weights)
    if not _stands_out(gaps, EMPTINESS_DEVIATION / math.sqrt(len(samples[0])), MIN_EMPTINESS):
        return None
    own_m, usual_m = np.exp(np.average([distances[0], usual], axis=1, weights=weights))
    return (
        f"leave parts of the map empty: a pixel is typically {own_m:,.0f} m from the nearest, where it is "
        f"{usual_m:,.0f} m from a random sample's"
    )


def _stands_out(measures: NDArray[Any], least_deviation: float, least_difference: float) -> bool:
    deviation = max(measures[1:].std(ddof=1), least_deviation)
    return bool(measures[0] - measures[1:].mean() > max(MIN_DEVIATIONS * deviation, least_difference))
