"""Makes a fitted model fit to hand out: real labels in, traces of this particular run out."""

import json
from pathlib import Path
from typing import Any

from catboost import CatBoostClassifier

from catherd.training.console import Console
from catherd.training.dataset import Dataset
from catherd.training.labels import Label
from catherd.training.values import MISSING_CATEGORY

_LABEL_TYPES = {bool: "Boolean", int: "Integer", float: "Float", str: "String"}
_RUN_METADATA = ("model_guid", "train_finish_time")
_RUN_PARAMS = (
    "thread_count",
    "train_dir",
    "allow_writing_files",
    "save_snapshot",
    "snapshot_file",
    "snapshot_interval",
    "logging_level",
    "verbose",
)


def export_model(
    model: CatBoostClassifier, dataset: Dataset, nodata: float | None, scratch: Path, console: Console
) -> bytes:
    """The bytes of the .cbm file, which depend only on the data and the parameters."""
    metadata = model.get_metadata()
    classes = _storable(dataset.classes, console)
    class_params = {
        "classes_count": 0,
        "class_names": classes,
        "class_to_label": list(range(len(classes))),
        "class_label_type": _LABEL_TYPES[type(classes[0])],
    }
    # Spelt exactly as CatBoost spells it, since it compares this text before it trains on from a model.
    metadata["class_params"] = json.dumps(class_params, separators=(",", ":"), ensure_ascii=False)
    if "params" in metadata:
        metadata["params"] = json.dumps(
            _lasting_params(json.loads(metadata["params"]), classes), sort_keys=True
        )
    if "output_options" in metadata:
        metadata["output_options"] = json.dumps(_without_run_params(json.loads(metadata["output_options"])))
    if "training" in metadata:
        # The last digits of a loss depend on how many threads summed it.
        history = json.loads(metadata["training"], parse_float=lambda text: float(f"{float(text):.7g}"))
        metadata["training"] = json.dumps(history, sort_keys=True)
    for key in _RUN_METADATA:
        if key in metadata:
            del metadata[key]
    # Whoever predicts must prepare their input as the training did.
    if nodata is not None:
        metadata["catherd.nodata"] = json.dumps(nodata)
    if dataset.columns.categorical:
        metadata["catherd.missing_category"] = json.dumps(MISSING_CATEGORY)
    path = scratch / "model.cbm"
    model.save_model(str(path))
    return path.read_bytes()


def _storable(classes: list[Label], console: Console) -> list[Label]:
    if all(not isinstance(label, int) or -(2**63) <= label < 2**63 for label in classes):
        return classes
    console.warn(
        "LABELS_AS_TEXT",
        "A CatBoost model holds no integer beyond 64 bits, so it gives these labels as text.",
    )
    return [str(label) for label in classes]


def _lasting_params(params: dict[str, Any], classes: list[Label]) -> dict[str, Any]:
    for section in params.keys() & {"flat_params", "system_options"}:
        params[section] = _without_run_params(params[section])
    params.get("data_processing_options", {})["class_names"] = classes
    return _without_run_params(params)


def _without_run_params(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in sorted(options.items()) if name not in _RUN_PARAMS}
