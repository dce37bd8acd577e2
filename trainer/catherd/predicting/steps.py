"""The steps of a `predict` job, around whichever kind of input it has."""

import base64
import json
from typing import Any

from catherd.contract import CONTRACT
from catherd.entry import Context
from catherd.feedback import Feedback, counted
from catherd.parts.folder import Folder
from catherd.parts.steps import Division, Inputs, run_step
from catherd.predicting.job import Input, Predicted
from catherd.predicting.kind import Predict
from catherd.predicting.model import Model, ModelFacts
from catherd.predicting.preview import as_png, draw_cells, with_legend
from catherd.problem import Problem
from catherd.results.colours import class_colours
from catherd.results.files import as_json
from catherd.results.report import heading_of, render_report
from catherd.results.summary import describe_source
from catherd.storage.locations import list_files
from catherd.storage.sources import Source

_MODEL, _DESCRIBED = "model.cbm", "described.json"
# Accepted, these findings change which pixels are predicted.
_SHAPING_FINDINGS = {"MISSING_VALUES", "UNSEEN_CATEGORY"}


def fetch_model(context: Context) -> Source:
    files = list_files([context.block(Predict).model], context.folder)
    if len(files) > 1:
        message = f"predict.model is a folder of {len(files):,} files."
        raise Problem("BAD_DATA", message, "Name the .cbm file.")
    return context.fetcher.fetch(files)[0]


def open_input(facts: ModelFacts, context: Context) -> Input:
    """Imports only what this kind of input needs: GDAL takes a while to load."""
    spec = context.block(Predict)
    if spec.probabilities and not facts.classes:
        raise Problem(
            "BAD_PARAMS",
            "The model has no classes to give probabilities for.",
            "Leave out predict.probabilities.",
        )
    class_colours(facts.classes or [], spec.colors)
    given: Input
    if spec.data:
        from catherd.predicting.on_tables import Tables

        given = Tables(facts, spec, context)
    else:
        from catherd.predicting.maps import Map

        given = Map(facts, spec, context)
    described = given.describe()
    context.feedback.say(f"Features are matched by {described['matchedBy']}:")
    for name, origin in described["pairing"].items():
        context.feedback.say(f"  {name} <- {origin}")
    return given


def describe(given: Input, facts: ModelFacts) -> dict[str, Any]:
    """What is known before the prediction."""
    return {
        "task": "classification" if facts.classes else "regression",
        "target": facts.target,
        **({"classes": facts.classes} if facts.classes else {}),
        "features": facts.features,
        "categorical": facts.categorical,
        "inputs": given.files(),
        **given.describe(),
    }


def _say_what_is_left_out(predicted: Predicted, feedback: Feedback) -> None:
    unit = "pixel" if "pixels" in predicted.metrics else "row"
    nodata, incomplete = (predicted.details[f"{kind}{unit.title()}s"] for kind in ("nodata", "incomplete"))
    if nodata:
        feedback.say(
            f"Nothing is predicted for {counted(nodata, unit)}. {incomplete:,} had some data, but not all "
            "that the model was trained with."
        )


def predict(context: Context) -> None:
    run_step(context, _begin, _do_part, _join)


def _begin(context: Context) -> Division | None:
    spec, source = context.block(Predict), fetch_model(context)
    model = Model(source)
    given = open_input(model.facts, context)
    outcome = given.predict(model)
    described = {"model": describe_source("model", source), **describe(given, model.facts)}
    if isinstance(outcome, Predicted):
        _deliver(outcome, model, described, context)
        return None
    accepted = sorted(_SHAPING_FINDINGS.intersection(context.spec.accept))
    return Division(
        [outcome.identity, source.sha256, spec.probabilities, accepted],
        outcome.parts,
        outcome.footprints,
        {**outcome.files, _MODEL: source.path.read_bytes(), _DESCRIBED: json.dumps(described).encode()},
        outcome.inputs,
    )


def _do_part(context: Context, shared: Folder, number: int, own: Folder) -> Inputs:
    from catherd.predicting.map_parts import map_part

    return map_part(_planned_model(shared, _MODEL), context, shared, number, own)


def _join(context: Context, shared: Folder, parts: list[Folder]) -> None:
    from catherd.predicting.map_parts import join_parts

    described = shared.read(_DESCRIBED, dict[str, Any])
    model = _planned_model(shared, described["model"]["location"])
    _deliver(join_parts(model, context, shared, parts), model, described, context)


def _planned_model(shared: Folder, location: str) -> Model:
    """The planning's own copy, since the file that the spec names may have changed by now."""
    return Model(Source(_MODEL, location, shared.fetch(_MODEL), "", 0, {}, {}))


def _deliver(predicted: Predicted, model: Model, described: dict[str, Any], context: Context) -> None:
    feedback = context.feedback
    _say_what_is_left_out(predicted, feedback)
    feedback.progress("saving")
    summary = {
        "format": 1,
        **predicted.metrics,
        "warnings": feedback.warnings,
        **described,
        "prediction": predicted.distribution.describe() | predicted.details,
    }
    classes = model.facts.classes
    colours = class_colours(classes or [], context.block(Predict).colors)
    page = heading_of(context) | {"preview": None, "colours": [bytes(colour).hex() for colour in colours]}
    if predicted.picture is not None:
        counts = predicted.distribution.describe().get("counts", [])
        picture, legend = draw_cells(predicted.picture, classes, colours, counts)
        context.write(CONTRACT.output_files.preview, as_png(with_legend(picture, legend)), "image/png")
        # A legend that is part of a picture would shrink with it.
        page["preview"] = base64.b64encode(as_png(picture)).decode()
        page["legend"] = [(bytes(colour).hex(), text) for colour, text in legend]
    context.write(CONTRACT.output_files.metrics, as_json(summary), "application/json")
    context.write("report.html", render_report("prediction", summary | page), "text/html; charset=utf-8")
    for name, (content, media_type) in predicted.files.items():
        location = context.write(name, content, media_type)
    feedback.say(
        f"Wrote {location} "
        f"({counted(predicted.distribution.total, 'row' if context.block(Predict).data else 'pixel')})."
    )
