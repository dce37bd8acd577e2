"""The steps of an `assess` job: to draw a sample, or to estimate from one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.assessing import figures
from catherd.assessing.estimator import estimate
from catherd.assessing.kind import AREAS_NAME, POINTS_NAME, Assess, Draw
from catherd.assessing.picture import colours_of, draw_picture, plotted_reference
from catherd.assessing.points_file import MEDIA_TYPE, write_points
from catherd.assessing.sample import open_maps, take_sample
from catherd.assessing.sizing import class_sizes
from catherd.assessing.tally import Tally
from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.feedback import counted
from catherd.results.files import as_json
from catherd.results.map_points import Plotted, write_map_points
from catherd.results.report import heading_of, render_report


def assess(context: Context) -> None:
    if draw := context.block(Assess).draw:
        _draw(draw, context)
    else:
        _estimate(context)


def plan_draw(draw: Draw, context: Context) -> tuple[Tally, NDArray[np.int64], dict[str, Any]]:
    """The strata, how many points each gets, and the same for metrics.json."""
    mapped, stratified = open_maps(context)
    strata = Tally(stratified, context, within=mapped) if stratified else Tally(mapped, context)
    sizes = class_sizes(draw, strata, context.feedback)
    design = {"seed": draw.seed, "strata": figures.describe_strata(strata, sizes)}
    return strata, sizes, {"points": int(sizes.sum()), "map": figures.describe_map(strata), "design": design}


def _draw(draw: Draw, context: Context) -> None:
    (strata, sizes, facts), target = plan_draw(draw, context), context.block(Assess).target
    random = np.random.default_rng(draw.seed)
    (rows, columns), classes = strata.pick(sizes, random)
    order = random.permutation(len(classes))
    context.feedback.progress("saving")
    cells = rows[order], columns[order]
    path = write_points(cells, classes[order], strata, target, context.scratch)
    # Only their places: whoever labels them must not learn the map's class.
    write_map_points(context, Plotted(strata.host.ground.lon_lat(cells)))
    _write_report("draw", facts, {}, context)
    location = context.write(POINTS_NAME, path, MEDIA_TYPE)
    context.feedback.say(f"Wrote {location} ({counted(len(order), 'point')}). Fill in its column {target}.")


def _estimate(context: Context) -> None:
    sample = take_sample(context)
    estimates = estimate(
        sample.design, sample.mapped, sample.actual, len(sample.classes), len(sample.tally.labels)
    )
    accuracy, rows = estimates.accuracy, figures.by_class(sample, estimates)
    narrow = figures.narrow_margins(sample, estimates)
    figures.warn_of_bounds(accuracy, rows, narrow, context.feedback)

    context.feedback.progress("saving")
    matrix = {
        "labels": sample.classes,
        "counts": estimates.counts.tolist(),
        "shares": estimates.shares.tolist(),
    }
    facts = {"accuracy": accuracy.value, "accuracyMargin": accuracy.margin} | figures.describe_sample(sample)
    colours = colours_of(sample)
    page = {
        "isAccuracyBound": accuracy.is_bound,
        "narrow": narrow,
        "colours": [bytes(colour).hex() for colour in colours],
        "picture": draw_picture(sample, colours),
    }
    _write_report("assessment", facts | {"classes": rows, "errorMatrix": matrix}, page, context)
    write_map_points(context, plotted_reference(sample, colours))
    location = context.write(AREAS_NAME, figures.areas_csv(rows), "text/csv; charset=utf-8")
    context.feedback.say(
        f"Wrote {location}. Overall accuracy is {accuracy.value:.1%} ± {accuracy.margin or 0:.1%}, from "
        f"{counted(len(sample.reference), 'point')}."
    )


def _write_report(template: str, facts: dict[str, Any], page: dict[str, Any], context: Context) -> None:
    summary = {
        "format": 1,
        **facts,
        "target": context.block(Assess).target,
        "warnings": context.feedback.warnings,
    }
    context.write(CONTRACT.output_files.metrics, as_json(summary), "application/json")
    report = render_report(template, summary | heading_of(context) | page)
    context.write("report.html", report, "text/html; charset=utf-8")
