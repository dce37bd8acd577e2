"""Draws one trial's parameters from the space."""

from typing import TYPE_CHECKING

from catherd.contract import CONTRACT
from catherd.spec import Range, Search
from catherd.tasks.task import Params

# A plain training loads this module too, and should not pay for Optuna.
if TYPE_CHECKING:
    from optuna import Trial

DEFAULT_SPACE: dict[str, Range | list[object]] = {
    "depth": Range(min=3, max=8),
    "learning_rate": Range(min=0.01, max=0.3, log=True),
    "l2_leaf_reg": Range(min=0.5, max=20, log=True),
}


def space_of(search: Search) -> dict[str, Range | list[object]]:
    """With each parameter under its main name."""
    synonyms = CONTRACT.catboost.synonyms
    return {synonyms.get(name, name): values for name, values in (search.space or DEFAULT_SPACE).items()}


def examples(search: Search) -> list[Params]:
    """Each choice, and the top of each range, by itself."""
    return [
        {name: value}
        for name, values in space_of(search).items()
        for value in (
            values
            if isinstance(values, list)
            else [(int if CONTRACT.catboost.ranges[name].whole else float)(values.max)]
        )
    ]


def draw(trial: "Trial", search: Search) -> Params:
    drawn: Params = {}
    for name, values in space_of(search).items():
        if isinstance(values, list):
            # By index, since Optuna takes only plain values, and a choice may be a list or an object.
            drawn[name] = values[trial.suggest_categorical(name, list(range(len(values))))]
        elif CONTRACT.catboost.ranges[name].whole:
            drawn[name] = trial.suggest_int(name, int(values.min), int(values.max), log=values.log)
        else:
            # Rounded before it is tried, so that the number that people copy is the one that was scored.
            rounded = float(f"{trial.suggest_float(name, values.min, values.max, log=values.log):.3g}")
            drawn[name] = min(max(rounded, values.min), values.max)
    return drawn
