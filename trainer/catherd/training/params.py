"""From the spec's `params` to what CatBoost is given, whichever engine runs it."""

import difflib
import inspect
from typing import Any

from catboost import CatBoostClassifier

from catherd.problem import Problem
from catherd.training.console import listing, quoted
from catherd.training.labels import Label
from catherd.training.spec import TrainSpec

# The control plane refuses the same names at submission, from lib/core/catboost-params.json.
_REFUSED_BY_REASON = {
    "it names a file, and a job has no files of its own": (
        "input_borders output_borders train_dir snapshot_file"
    ),
    "catherd keeps snapshots itself; snapshot_interval sets how often": "save_snapshot allow_writing_files",
    "threads follow resources.vcpus": "thread_count",
    "resources.gpus selects the GPUs": "task_type devices device_config",
    "use train.categorical": "cat_features",
    "use train.validation.fraction": "eval_fraction",
    "the classes are the distinct values of the target column": (
        "class_names classes_count target_border allow_const_label"
    ),
    "text and embedding features need a command job": (
        "text_features tokenizers dictionaries feature_calcers text_processing embedding_features"
    ),
    "it takes Python code, which needs a command job": "callback",
}
REFUSED = {name: reason for reason, names in _REFUSED_BY_REASON.items() for name in names.split()}
ACCEPTED = sorted(inspect.signature(CatBoostClassifier).parameters.keys() - REFUSED.keys())

SYNONYMS = {
    "objective": "loss_function",
    "n_estimators": "iterations",
    "num_boost_round": "iterations",
    "num_trees": "iterations",
    "eta": "learning_rate",
    "max_depth": "depth",
    "random_state": "random_seed",
    "reg_lambda": "l2_leaf_reg",
    "max_bin": "border_count",
    "colsample_bylevel": "rsm",
    "custom_loss": "custom_metric",
    "num_leaves": "max_leaves",
    "min_child_samples": "min_data_in_leaf",
}
LOSSES = ("MultiClass", "MultiClassOneVsAll", "Logloss")
DEFAULT_ITERATIONS = 1000
# These change what is logged or saved along the way, never the model.
INCIDENTAL = ("verbose", "silent", "logging_level", "snapshot_interval")


def resolve_params(spec: TrainSpec) -> dict[str, Any]:
    """Checks what can be checked without the data, and gives each parameter its main name."""
    params: dict[str, Any] = {}
    for name, value in spec.params.items():
        _check_name(name)
        main_name = SYNONYMS.get(name, name)
        if main_name in params:
            raise bad_params(f"train.params sets {main_name} twice, under different names.")
        if value is not None:
            params[main_name] = value

    params = {"loss_function": "MultiClass", "iterations": DEFAULT_ITERATIONS} | params
    if str(params["loss_function"]).partition(":")[0] not in LOSSES:
        raise bad_params(f"loss_function {quoted(params['loss_function'])} is not one of {listing(LOSSES)}.")
    # CatBoost never sees `verbose`, so it cannot check it.
    if not isinstance(params.get("verbose", 0), int):
        raise bad_params(f"verbose is {quoted(params['verbose'])}, not a boolean or a number of iterations.")
    if spec.balanced:
        if clash := params.keys() & {"class_weights", "auto_class_weights", "scale_pos_weight"}:
            raise bad_params(
                f"train.weights is balanced, so train.params cannot set {listing(sorted(clash))}."
            )
        params["auto_class_weights"] = "Balanced"

    stopping = [name for name in ("early_stopping_rounds", "od_wait", "od_pval") if params.get(name)]
    stopping += ["od_type"] if params.get("od_type") == "Iter" else []
    if spec.validation is None and (stopping or params.get("use_best_model")):
        message = f"{(stopping or ['use_best_model'])[0]} needs validation data, and the spec has none."
        raise Problem("BAD_PARAMS", message, "Add train.validation, such as {fraction: 0.2}.")
    # CatBoost would otherwise cut the model where it suits the validation rows, flattering its score.
    return {"use_best_model": bool(stopping)} | params


def fit_to_classes(params: dict[str, Any], classes: list[Label]) -> dict[str, Any]:
    """CatBoost sees class indices, so weights given by label become a list in the classes' order."""
    if str(params["loss_function"]).startswith("Logloss") and len(classes) != 2:
        raise bad_params(f"Logloss is for two classes, and the data has {len(classes)}. Use MultiClass.")
    weights = params.get("class_weights")
    if not isinstance(weights, dict):
        return params
    keys = [_as_key(label) for label in classes]
    if set(keys) != weights.keys():
        raise bad_params(
            f"class_weights names {listing(map(quoted, weights))}, "
            f"but the classes are {listing(map(quoted, keys))}."
        )
    return params | {"class_weights": [weights[key] for key in keys]}


def bad_params(message: str) -> Problem:
    remedy = "Correct train.params: see https://catboost.ai/docs/en/references/training-parameters/"
    return Problem("BAD_PARAMS", message, remedy)


def _as_key(label: Label) -> str:
    """The label as the key of a JSON object that JavaScript wrote."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _check_name(name: str) -> None:
    if name in REFUSED:
        raise bad_params(f"train.params cannot set {name}: {REFUSED[name]}.")
    if name not in ACCEPTED:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, ACCEPTED, n=1))
        raise bad_params(f"CatBoost has no parameter {quoted(name)}.{hint}")
