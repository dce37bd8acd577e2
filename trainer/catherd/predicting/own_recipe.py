"""The recipe that a map is made by: the model's own, with what `predict.imagery` replaces.

A model knows a feature only by its name. So whatever would give that name another meaning is refused here.
"""

import calendar
import re
from datetime import date

import numpy as np
from msgspec.structs import replace

from catherd.composites.names import feature_names
from catherd.composites.periods import Period, periods_of
from catherd.entry import Context
from catherd.feedback import Feedback, counted, listing, quoted
from catherd.predicting.kind import Predict
from catherd.predicting.model import ModelFacts
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.scenes.known import product_of
from catherd.scenes.secrets import WITHHELD, without_secrets
from catherd.seasons import is_one_season, season_text
from catherd.storage.locations import is_url

DAYS_PER_YEAR = 365.25
# Dates may move within the year by half a period, within these bounds. Seasons vary by as much themselves.
MIN_SHIFT_DAYS, MAX_SHIFT_DAYS = 16, 31
_TRAIN_AGAIN = "or sample and train again with the new imagery"


def trained_recipe(facts: ModelFacts) -> Recipe:
    if not (recipe := facts.read_recipe()):
        message = (
            "The model carries no recipe for its imagery, since it was not trained on the samples of a "
            "`sample` job."
        )
        remedy = "Give predict.rasters or predict.data, or train on `job:NAME` of a `sample` job."
        raise Problem("BAD_PARAMS", message, remedy)
    given = set(feature_names(recipe))
    if lacking := [name for name in facts.features if name not in given]:
        message = (
            f"The model was also trained on {listing(map(quoted, lacking))}, which its imagery does not give."
        )
        remedy = "Train without those, or add them to the `sample` job as imagery.layers."
        raise Problem("BAD_DATA", message, remedy)
    return recipe


def recipe_for(trained: Recipe, spec: Predict) -> Recipe:
    for field in ("scale", "offset", "nodata"):
        if getattr(spec, field) is not None:
            message = (
                f"predict.{field} is for `data` and `rasters`, and this job reads the model's own imagery."
            )
            raise Problem("BAD_PARAMS", message, f"Move it to predict.imagery.{field}, which goes by band.")
    if not (said := spec.imagery):
        return trained
    product = product_of(trained.collection)
    if product and product is product_of(said.collection) and trained.stac and not said.files:
        # Both mean the same in each collection of one product, whereas an offset is its provider's.
        mask, scale = trained.mask if said.mask is None else said.mask, said.scale or trained.scale
        said = replace(said, mask=mask, scale=scale)
    return _given_again(trained, said).replaced_by(said)


def _given_again(trained: Recipe, said: Recipe) -> Recipe:
    """A source that comes again for its signatures is the same one: its mask, units and grid still hold."""
    bare = without_secrets(said)
    was_withheld = any(one.startswith(WITHHELD) for one in trained.stac or ())
    if said.stac and (bare.stac == trained.stac or (was_withheld and not all(map(is_url, said.stac)))):
        return replace(trained, stac=said.stac)
    return replace(trained, files=said.files) if bare.files == trained.files else trained


def check_locations(trained: Recipe, recipe: Recipe, context: Context) -> None:
    """Anyone may have written the model. Under a plane, it does not get to name the container's own files."""
    for field, location in locations_of(recipe):
        if location.startswith(WITHHELD):
            message = (
                f"The model does not say where {quoted(location.removeprefix(WITHHELD))} of its imagery is, "
                "since that would lead to the signed links in a STAC file."
            )
            raise Problem("INPUT_UNREACHABLE", message, f"Give it again, in predict.imagery.{field}.")
        if context.split and "://" not in location and (field, location) in locations_of(trained):
            message = f"The model's imagery lies at {quoted(location)}, on the machine that sampled it."
            raise Problem(
                "INPUT_UNREACHABLE", message, f"Name it in predict.imagery.{field}, which uploads it."
            )


def locations_of(recipe: Recipe) -> list[tuple[str, str]]:
    """Each with its field."""
    fields = {"stac": recipe.stac, "files": recipe.files, "layers": list((recipe.layers or {}).values())}
    return [(field, location) for field, locations in fields.items() for location in locations or []]


def check_same_features(trained: Recipe, recipe: Recipe, feedback: Feedback) -> None:
    ours, theirs = periods_of(recipe), periods_of(trained)
    if recipe.every != trained.every:
        had = f"periods of {trained.every}" if trained.every else "one period"
        raise _other(
            f"has periods of {recipe.every}, and the model was trained on {had}", "Leave out `every`"
        )
    if trained.every and len(ours) != len(theirs):
        fault = (
            f"has {counted(len(ours), 'period')} of {recipe.every}, from {_whole(ours)}. The model was "
            f"trained on {len(theirs):,}, from {_whole(theirs)}"
        )
        raise _other(fault, f"Give the same season, {_same_season(ours, theirs)}")
    check_same_names(trained, recipe)
    for name, formula in (trained.indices or {}).items():
        if _bare(given := (recipe.indices or {}).get(name, "")) != _bare(formula):
            fault = f"has {quoted(given)} for {quoted(name)}, and the model was trained on {quoted(formula)}"
            raise _other(fault, "Leave out `indices`")
    if ours and theirs:
        _check_season(ours, theirs, feedback)


def check_same_names(trained: Recipe, recipe: Recipe) -> None:
    """Those of a layer with several bands are known only once its file is open."""
    new, old = feature_names(recipe), feature_names(trained)
    changes = {"lacks": _not_in(new, old), "adds": _not_in(old, new)}
    if told := [f"{verb} {listing(map(quoted, names), 6)}" for verb, names in changes.items() if names]:
        fault = f"must give the features that the model's samples had, but it {' and '.join(told)}"
        raise _other(fault, "Keep the model's `bands`, `indices` and names of `layers`")


def check_mask(trained: Recipe, spec: Predict, is_masked: bool) -> None:
    """The mask of one source does not carry over to another, which may have none by default."""
    said = spec.imagery or Recipe()
    had_default = product_of(trained.collection) or (trained.stac and said.files)
    was_masked = bool(trained.mask or (trained.mask is None and had_default))
    if was_masked and not is_masked and said.mask is None:
        message = (
            "The model's imagery had its clouds masked, and nothing says which band masks the new imagery."
        )
        remedy = (
            "Give predict.imagery.mask, such as `mask: {band: scl, keep: [4, 5, 6]}`. If the imagery is free "
            "of clouds, say `mask: false`."
        )
        raise Problem("BAD_PARAMS", message, remedy)


def check_scene_days(trained: Recipe, spec: Predict, days: list[int], feedback: Feedback) -> None:
    """Takes days of the year. A single period is the median of whichever scenes there are."""
    is_part_of_own = not spec.imagery and set(days) <= set(trained.days_of_year or ())
    is_told = any(warning["code"] == "SHIFTED_SEASON" for warning in feedback.warnings)
    if not (is_part_of_own or is_told or is_one_season(days, trained.days_of_year)):
        cause = (
            f"The scenes are of {season_text(days)}, and those that the model was trained on of "
            f"{season_text(trained.days_of_year)}. Each feature would show another season."
        )
        remedy = (
            "Give scenes from the start to the end of the model's season, and leave out others with "
            "predict.imagery.dates, unless the seasons differ by as much where you map."
        )
        feedback.refuse("SHIFTED_SEASON", cause, remedy)


def _check_season(ours: list[Period], theirs: list[Period], feedback: Feedback) -> None:
    new, old = _whole(ours), _whole(theirs)
    days = [(one.last - one.first).days + 1 for one in (new, old)]
    # A median of whole years is the same wherever they begin.
    if len(theirs) == 1 and min(days) >= 365:
        return
    same = _moved(old, _years_between(new, old))
    shifts = {"begin": (new.first - same.first).days, "end": (new.last - same.last).days}
    verb, shift = max(shifts.items(), key=lambda pair: abs(pair[1]))
    if abs(shift) > np.clip(days[1] / len(theirs) / 2, MIN_SHIFT_DAYS, MAX_SHIFT_DAYS):
        cause = (
            f"The dates, {new}, {verb} {abs(shift)} days {'later' if shift > 0 else 'earlier'} in the "
            f"year than those that the model was trained on, {old}. Each feature would show another season."
        )
        remedy = f"Give {_same_season(ours, theirs)}, unless the seasons differ by as much where you map."
        feedback.refuse("SHIFTED_SEASON", cause, remedy)


def _same_season(ours: list[Period], theirs: list[Period]) -> str:
    """The line for the spec that has the model's dates in the year that is asked for."""
    new, old = _whole(ours), _whole(theirs)
    years = new.first.year - old.first.year if new.first.year == new.last.year else _years_between(new, old)
    return "`dates: [{}, {}]`".format(*_moved(old, years))


def _moved(period: Period, years: int) -> Period:
    def moved(day: date) -> date:
        year = int(np.clip(day.year + years, date.min.year, date.max.year))
        return date(year, day.month, min(day.day, calendar.monthrange(year, day.month)[1]))

    return Period(*map(moved, period))


def _years_between(new: Period, old: Period) -> int:
    return round((new.first - old.first).days / DAYS_PER_YEAR)


def _whole(periods: list[Period]) -> Period:
    return Period(periods[0].first, periods[-1].last)


def _not_in(known: list[str], names: list[str]) -> list[str]:
    return sorted(set(names) - set(known))


def _bare(formula: str) -> str:
    return re.sub(r"\s", "", formula)


def _other(fault: str, remedy: str) -> Problem:
    return Problem("BAD_PARAMS", f"predict.imagery {fault}.", f"{remedy}, {_TRAIN_AGAIN}.")
