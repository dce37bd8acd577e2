"""Sorts out the reference's rows, and refuses what can be told from them alone."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from catherd.assessing.matching import Matcher, key_of
from catherd.assessing.points_file import checksum
from catherd.assessing.reference import Reference
from catherd.assessing.tally import Tally
from catherd.feedback import Feedback, counted, listing
from catherd.problem import Problem
from catherd.results.ground import M2_PER_HECTARE
from catherd.tables.sites import DEGREE_DECIMALS

DRAW_ONE = "Draw a sample with `draw: {points: 600}` in the place of `reference`, and label that."
# Of a drawn sample, however small.
MAX_LOST_SHARE = 0.1
# Of the map. Two grids seldom end on just the same line.
MAX_UNSAMPLED_SHARE = 0.005


def check_shapes(name: str, is_extended: NDArray[np.bool_], feedback: Feedback) -> None:
    if count := int(is_extended.sum()):
        cause = (
            f"{name} has polygons or lines in {counted(count, 'row')}. Fields that were outlined "
            "are no probability sample: they favour what is large, pure and easy to tell."
        )
        plots = "If each is a small plot around a random point, accept this: its middle then counts."
        feedback.refuse("NOT_POINTS", cause, f"{DRAW_ONE} {plots}")


def without_copies(reference: Reference, matcher: Matcher, feedback: Feedback) -> Reference:
    """A place counts once. A copy with a label goes before one without."""
    rows_at = defaultdict(list)
    for index, place in enumerate(np.round(reference.lon + 1j * reference.lat, DEGREE_DECIMALS).tolist()):
        rows_at[place].append(index)
    is_kept = np.ones(len(reference), bool)
    for rows in (rows for rows in rows_at.values() if rows[1:]):
        labelled = [row for row in rows if not matcher.is_blank(reference.labels[row])]
        if len({key_of(reference.labels[row]) for row in labelled}) > 1:
            where = reference.examples(np.isin(np.arange(len(reference)), labelled))
            message = f"{reference.name} has different labels for one place: {where}."
            remedy = "Keep one label for each point. If the coordinates were rounded, give all their digits."
            raise Problem("BAD_DATA", message, remedy)
        is_kept[rows] = False
        is_kept[(labelled or rows)[0]] = True
    if copies := int((~is_kept).sum()):
        feedback.say(f"Left out {counted(copies, 'row')} whose place and label another row has too.")
    return reference.take(is_kept)


def no_labels(name: str) -> Problem:
    message = f"UNLABELLED_POINTS: No point of {name} has a label."
    return Problem("BAD_DATA", message, "Fill in the column that assess.target names, and save the file.")


def labelled_rows(reference: Reference, matcher: Matcher, feedback: Feedback) -> NDArray[np.bool_]:
    is_blank = np.array([matcher.is_blank(label) for label in reference.labels], bool)
    if is_blank.all():
        raise no_labels(reference.name)
    if count := int(is_blank.sum()):
        cause = (
            f"There is no label for {count:,} of {counted(len(reference), 'point')}: "
            f"{reference.examples(is_blank)}. Points that are hard to label are often those that the map "
            "gets wrong, so without them it looks better than it is."
        )
        feedback.refuse("UNLABELLED_POINTS", cause, "Give each point the likeliest class.")
    return ~is_blank


def check_additions(reference: Reference, feedback: Feedback) -> None:
    """To a drawn sample."""
    is_stamped = reference.is_stamped
    is_added = ~is_stamped & np.isin(reference.files, reference.files[is_stamped])
    if is_added.any():
        cause = (
            f"The drawn sample has gained {counted(is_added.sum(), 'point')} that the draw did not give: "
            f"{reference.examples(is_added)}. Points that somebody chose have no known chance."
        )
        feedback.refuse("NOT_A_PROBABILITY_SAMPLE", cause, "Remove them, or draw a larger sample.")


def check_completeness(reference: Reference, feedback: Feedback) -> None:
    """Of a drawn sample. It is shuffled, so its first points are a sample too."""
    numbers = defaultdict(set)
    for stamp in reference.stamps[reference.is_stamped & np.isfinite(reference.lon + reference.lat)]:
        numbers[stamp.total].add(stamp.number)
    for total, present in numbers.items():
        if not (gaps := sorted(set(range(1, max(present))) - present)):
            if len(present) < total:
                feedback.say(
                    f"These are the first {len(present):,} of {total:,} drawn points: a smaller sample."
                )
            continue
        _judge_loss(gaps, max(present), "", "Put the rows back, and label them.", feedback)


def check_strays(given: Reference, on_map: Reference, strata: Tally, feedback: Feedback) -> None:
    """A drawn point can lie off a map that was cut since. Off the whole map, its coordinates have changed."""
    area_m2 = strata.hectares.sum() * M2_PER_HECTARE
    is_placed = given.is_stamped & np.isfinite(given.lon + given.lat)
    drawn = {stamp for stamp in given.stamps[is_placed] if abs(stamp.area_m2 - area_m2) < 1 + 1e-6 * area_m2}
    if strays := sorted(stamp.number for stamp in drawn - set(on_map.stamps)):
        how = ", now off the map that it was drawn from"
        remedy = "Copy their coordinates from points.gpkg again. A spreadsheet may have changed them."
        _judge_loss(strays, len(drawn), how, remedy, feedback)


def _judge_loss(ids: list[int], total: int, how: str, remedy: str, feedback: Feedback) -> None:
    cause = (
        f"The drawn sample lacks {counted(len(ids), 'point')}{how}: id {listing(map(str, ids), 5)}. The "
        "estimates hold only if their loss had nothing to do with their class, or with how hard it is to "
        "tell."
    )
    # A share's standard error is at most half of 1/√n. So many points could move it by as much.
    if len(ids) > min(math.sqrt(total) / 2, MAX_LOST_SHARE * total):
        feedback.refuse("MISSING_POINTS", cause, remedy)
    else:
        feedback.warn("MISSING_POINTS", cause)


def lie_elsewhere(reference: Reference, strata: Tally, of_points: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The points that were drawn in another stratum than they are in."""
    pairs = zip(reference.stamps, of_points, strict=True)
    return np.array([bool(one) and one.checksum != checksum(one.number, strata, at) for one, at in pairs])


def is_as_drawn(
    reference: Reference, strata: Tally, of_points: NDArray[np.int64], feedback: Feedback
) -> bool:
    """Whether catherd drew all of these points, and from these strata."""
    is_stamped, is_elsewhere = reference.is_stamped, lie_elsewhere(reference, strata, of_points)
    drawn_ha = max((stamp.area_m2 / M2_PER_HECTARE for stamp in reference.stamps[is_stamped]), default=np.inf)
    if is_elsewhere.any():
        cause = (
            f"The sample was not drawn from the classes of {strata.map.name}, or its points were moved or "
            f"rounded: {is_elsewhere.sum():,} of {len(reference):,} lie in another class than they were "
            f"drawn in ({reference.examples(is_elsewhere)}). They would get the wrong weights."
        )
        remedy = "Set assess.strata to the map that they were drawn from, and leave each point where it was."
        feedback.refuse("OTHER_STRATA", cause, remedy)
    elif (hectares := strata.hectares.sum()) > drawn_ha * (1 + MAX_UNSAMPLED_SHARE) + 1e-4:
        cause = f"The sample was drawn from {drawn_ha:,.0f} ha, and {strata.map.name} has {hectares:,.0f}."
        feedback.refuse("UNSAMPLED_AREA", cause, f"Cut the map to the area that was sampled. Or: {DRAW_ONE}")
    return bool(is_stamped.all() and not is_elsewhere.any())
