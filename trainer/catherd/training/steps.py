"""The steps of a `train` job, around whichever engine fits the model."""

import hashlib
import time
from functools import partial
from pathlib import Path

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.features.profile import Profiles
from catherd.feedback import counted
from catherd.fitting.fit import Fitted
from catherd.fitting.params import resolve_params, without_left_out
from catherd.fitting.plan import Plan, make_plan
from catherd.results.files import PARQUET, as_json
from catherd.results.map_points import write_map_points
from catherd.results.model import export_model
from catherd.results.onnx_model import ONNX_NAME, NoOnnx, draft_onnx, finish_onnx
from catherd.results.report import heading_of, render_report
from catherd.results.samples import drawn_samples, locations_of, plotted_samples, validation_file
from catherd.results.sites_file import write_trained_sites
from catherd.results.stac import ARCHIVE_NAME, model_archive, stac_item
from catherd.results.summary import summarize
from catherd.results.trials import params_yaml, trials_csv
from catherd.tasks.task import Params
from catherd.training.engine import Engine
from catherd.training.kind import Train


def prepare(engine: Engine, context: Context) -> tuple[Plan, Params, Profiles]:
    """Reads and checks everything, and fits nothing. Also gives the profile of each feature."""
    spec, feedback = context.block(Train), context.feedback
    params = resolve_params(spec)
    feedback.progress("downloading")
    inputs = engine.open(spec, context)

    feedback.progress("reading")
    plan, profiles = make_plan(spec, inputs, partial(engine.load, spec, inputs), feedback)
    params = plan.task.adapt(without_left_out(params, plan.columns.left_out))
    engine.assign(plan, params)
    return plan, params, profiles


def _export(plan: Plan, fitted: Fitted, profiles: Profiles, context: Context) -> tuple[bytes, bytes | str]:
    """The model as .cbm, and as ONNX or else the reason why not."""
    draft: Path | str
    try:
        draft = draft_onnx(fitted.model, plan, context.scratch)
    except NoOnnx as reason:
        draft = f"There is no {ONNX_NAME}, because {reason}."
        context.feedback.say(draft)
    plan.task.finish(fitted.model)
    model = export_model(fitted.model, plan, profiles, context.scratch)
    return model, draft if isinstance(draft, str) else finish_onnx(
        draft, fitted.model, fitted.params["loss_function"]
    )


def train(engine: Engine, context: Context) -> None:
    plan, params, profiles = prepare(engine, context)
    feedback, gpus = context.feedback, context.spec.resources.gpus
    # Before the fit, so that reading the geometry does not add to the peak of memory.
    box, locations = engine.extent(plan), locations_of(plan)
    devices = counted(gpus, "GPU") if gpus else counted(context.threads, "thread")
    validated = f"{plan.split.validated.sum():,}" if plan.split.validated.any() else "none"
    feedback.say(
        f"Training on {counted(plan.split.trained.sum(), 'row')} with {devices}, validating on {validated}."
    )
    feedback.progress("training")
    started_at = time.monotonic()
    fitted = engine.fit(plan, params)
    seconds = time.monotonic() - started_at

    feedback.progress("saving")
    model, onnx = _export(plan, fitted, profiles, context)
    sha256 = hashlib.sha256(model).hexdigest()
    summary = summarize(plan, fitted, context, sha256, seconds)
    summary["model"] |= {"noOnnx": onnx} if isinstance(onnx, str) else {}
    page = heading_of(context) | drawn_samples(plan, fitted, locations)
    item = stac_item(page["job_id"] or sha256, page["title"], summary, box, page["date"])
    context.write(CONTRACT.output_files.metrics, as_json(summary), "application/json")
    context.write("report.html", render_report(plan.task.name, summary | page), "text/html; charset=utf-8")
    if fitted.predictions is not None:
        context.write("validation.parquet", validation_file(plan, fitted.predictions, params), PARQUET)
    if locations:
        write_trained_sites(context, locations, plan.split.trained)
        write_map_points(context, plotted_samples(plan, fitted, locations))
    if fitted.search:
        context.write("trials.csv", trials_csv(fitted.search), "text/csv; charset=utf-8")
        context.write("best-params.yaml", params_yaml(fitted.search), "application/yaml")
    if isinstance(onnx, bytes):
        context.write(ONNX_NAME, onnx, "application/octet-stream")
    context.write("ml_model_metadata.json", as_json(item), "application/geo+json")
    context.write(ARCHIVE_NAME, model_archive(model), "application/gzip")
    # Last, because the model's arrival ends the job, and the rest must be there by then.
    location = context.write(CONTRACT.output_files.model, model, "application/octet-stream")
    feedback.say(f"Wrote {location} ({counted(fitted.model.tree_count_, 'tree')}).")
