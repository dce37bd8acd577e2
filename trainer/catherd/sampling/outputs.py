"""Judges the samples as a whole, and writes them with their figures and their report."""

from typing import Any

import msgspec
from numpy.typing import NDArray

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.feedback import counted
from catherd.results.colours import colours_around, hex_code
from catherd.results.files import PARQUET, as_json
from catherd.results.map_points import write_map_points
from catherd.results.report import heading_of, render_report
from catherd.results.sites_file import write_sampled_sites
from catherd.results.summary import describe_source
from catherd.sampling.drawing import drawn, plotted_samples
from catherd.sampling.job import Job
from catherd.sampling.kind import SAMPLES_NAME
from catherd.sampling.labels import Fate, Fates
from catherd.sampling.losses import check_losses, described, left_out, left_out_csv
from catherd.sampling.samples_file import write_samples
from catherd.sampling.store import Store
from catherd.sampling.tally import Tally
from catherd.scenes import listing


def describe(job: Job, fates: Fates) -> dict[str, Any]:
    """What a check and the job itself both tell."""
    return {
        "target": job.spec.target,
        "features": job.composite.features,
        "recipe": msgspec.to_builtins(job.recipe),
        "imagery": job.summary.to_json(),
        "leftOut": left_out(fates),
        "inputs": [describe_source("labels", one.source) | {"rows": one.rows} for one in job.labels.tables],
    }


def fates_after(job: Job, with_data: NDArray[Any]) -> Fates:
    """`with_data` picks out the chosen pixels that have data."""
    fates, owners = job.choice.fates.copy(), job.choice.pixels.labels
    fates[owners] = Fate.NOT_OBSERVED
    fates[owners[with_data]] = Fate.SAMPLED
    return fates


def write_outputs(job: Job, store: Store, context: Context) -> None:
    feedback, pixels, fates = context.feedback, job.choice.pixels, fates_after(job, store.has_data)
    feedback.progress("saving")
    check_losses(job.labels, fates, job.coverage, feedback, is_final=True)
    samples, is_sampled = int(store.has_data.sum()), fates == Fate.SAMPLED

    path, tally = context.scratch / SAMPLES_NAME, Tally(job, store.has_data)
    write_samples(
        path, tally.counting(store.drain()), pixels, job.labels.columns, job.composite.grid, job.about
    )
    classes = tally.classes()
    colours = colours_around(job.labels.classes, (one["label"] for one in classes if one["samples"]))
    summary = {
        "format": 1,
        "samples": samples,
        "labels": int(is_sampled.sum()),
        "labelsLeftOut": int((~is_sampled).sum()),
        "warnings": feedback.warnings,
        **describe(job, fates),
        "sampling": {
            "perPolygon": job.spec.per_polygon,
            "unobservedPixels": len(pixels) - samples,
            "contestedPixels": job.choice.contested_pixels,
        },
        "classes": classes,
        "colors": list(map(hex_code, colours)),
        "periods": tally.periods(),
        "medians": tally.medians(),
    }
    page = heading_of(context) | drawn(job, fates, summary)
    context.write(CONTRACT.output_files.metrics, as_json(summary), "application/json")
    context.write("report.html", render_report("samples", summary | page), "text/html; charset=utf-8")
    context.write(listing.FILE_NAME, listing.scenes_json(job.imagery), listing.MEDIA_TYPE)
    if not is_sampled.all():
        feedback.say(f"Labels left out: {described(fates)}. left-out.csv lists them.")
        context.write("left-out.csv", left_out_csv(fates), "text/csv; charset=utf-8")
    if samples < len(pixels):
        feedback.say(f"Left out: {counted(len(pixels) - samples, 'pixel')} without a clear observation.")
    write_sampled_sites(context, job.shapes[is_sampled], job.composite.grid.crs)
    write_map_points(context, plotted_samples(job, store.has_data, colours))
    # Last, because its arrival ends the job, and the rest must be there by then.
    location = context.write(SAMPLES_NAME, path, PARQUET)
    feedback.say(f"Wrote {location} ({counted(samples, 'sample')} of {counted(is_sampled.sum(), 'label')}).")
