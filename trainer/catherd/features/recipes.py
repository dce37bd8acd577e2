"""The recipe that a training passes from its samples to its model."""

import math
from collections.abc import Iterator
from datetime import date

import msgspec

from catherd.features.inputs import Inputs
from catherd.features.sampled import Sampled, sampled_of
from catherd.feedback import Feedback, listing, quoted
from catherd.recipe import Recipe
from catherd.seasons import is_one_season, season_text
from catherd.tables.table import table_names
from catherd.training.kind import Train

# Leap years move a day of the calendar by one.
MAX_SHIFT_DAYS = 1
PIXEL_TOLERANCE = 0.05


def check_recipes_agree(spec: Train, inputs: Inputs, feedback: Feedback) -> None:
    """Samples may be of other years, places and files. A feature must mean the same in all of them."""
    found = [(table.name, sampled) for table in inputs.sampled if (sampled := sampled_of(table))]
    for name, sampled in found[1:]:
        if differences := list(_differences(found[0][1], sampled, is_chosen=spec.features is not None)):
            feedback.refuse(
                "RECIPES_DIFFER",
                f"{found[0][0]} and {name} were made from imagery in different ways, so their features "
                f"do not mean the same: {'; '.join(differences)}.",
                "Sample them with one `imagery` block, in which only the year and the files may differ.",
            )
            return


def recipe_for(features: list[str], inputs: Inputs, feedback: Feedback) -> Recipe | None:
    """That of the first file to train on that has one."""
    found = [(table, sampled_of(table)) for table in inputs.data]
    if not (made := [(table, sampled) for table, sampled in found if sampled]):
        return None
    table, first = made[0]
    if first.recipe is None:
        feedback.say(f"{table.name} has features that no one recipe gives, so the model carries none.")
        return None
    feedback.say(f"The model carries the recipe of {table.name}.")
    if others := [table for table, sampled in found if not sampled]:
        feedback.say(f"No recipe came with {table_names(others)}, whose features are taken to be made alike.")
    if foreign := [quoted(name) for name in features if name not in first.features]:
        feedback.warn(
            "NOT_FROM_IMAGERY",
            f"The imagery does not give {listing(foreign)}, so the model cannot make a map from its recipe. "
            "It can predict on tables and rasters that have all of its features.",
        )
    return first.recipe


def _differences(first: Sampled, second: Sampled, is_chosen: bool) -> Iterator[str]:
    """`is_chosen`: the spec names the features, so a file may have others too."""
    if not is_chosen and (odd := sorted(set(first.features) ^ set(second.features))):
        yield f"only one has {listing(map(quoted, odd), 4)}"
    if not ((ours := first.recipe) and (theirs := second.recipe)):
        return
    for field in ("collection", "every", "mask", "scale", "offset", "nodata"):
        if _plain(getattr(ours, field)) != _plain(getattr(theirs, field)):
            yield f"{field} is {_shown(getattr(ours, field))} and {_shown(getattr(theirs, field))}"
    if not _have_same_dates(ours.dates, theirs.dates):
        yield f"dates are {_shown(ours.dates)} and {_shown(theirs.dates)}"
    elif not ours.dates and not is_one_season(ours.days_of_year, theirs.days_of_year):
        yield f"the scenes are of {season_text(ours.days_of_year)} and of {season_text(theirs.days_of_year)}"
    for name, formula in (ours.indices or {}).items():
        if "".join(formula.split()) != "".join((other := (theirs.indices or {}).get(name, formula)).split()):
            yield f"{quoted(name)} is {quoted(formula)} and {quoted(other)}"
    sizes = [math.hypot(*one.lattice.transform[::3]) for one in (ours, theirs) if one.lattice]
    if sizes and not math.isclose(min(sizes), max(sizes), rel_tol=PIXEL_TOLERANCE):
        yield f"the pixels' size is {sizes[0]:.6g} and {sizes[1]:.6g}"


def _plain(value: object) -> object:
    """Without the order of a mask's values."""
    plain = msgspec.to_builtins(value)
    if not isinstance(plain, dict):
        return plain
    return {name: sorted(one) if isinstance(one, list) else one for name, one in plain.items()}


def _shown(value: object) -> str:
    return "not set" if value is None else msgspec.json.encode(value).decode()


def _have_same_dates(ours: tuple[str, str] | None, theirs: tuple[str, str] | None) -> bool:
    try:
        (start, end), (other_start, other_end) = (
            map(date.fromisoformat, one or ()) for one in (ours, theirs)
        )
    except ValueError:
        return ours == theirs
    years = round((other_start - start).days / 365.25)
    shifts = ((other_start - start).days, (other_end - end).days)
    return all(abs(shift - years * 365.25) < MAX_SHIFT_DAYS + 1 for shift in shifts)
