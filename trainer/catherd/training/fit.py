"""One CatBoost fit on this machine, on CPUs or GPUs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from catboost import CatBoostClassifier, CatBoostError, Pool

from catherd.problem import Problem
from catherd.training.fit_log import FitLog
from catherd.training.job import Job
from catherd.training.params import INCIDENTAL, bad_params
from catherd.training.spec import TrainSpec

# A lost machine then costs at most five minutes, and writing the state of millions of rows stays
# a small share of the time.
DEFAULT_SNAPSHOT_SECONDS = 300


def fit(job: Job, training: Pool, validation: Pool | None) -> CatBoostClassifier:
    run = partial(_fit, job, training, validation)
    try:
        if job.snapshot_uri:
            return _with_snapshots(run, job, job.snapshot_uri)
        return run({"allow_writing_files": False})
    except CatBoostError as error:
        raise explain(error) from error


def device_params(spec: TrainSpec) -> dict[str, Any]:
    if not spec.gpus:
        return {"thread_count": spec.threads}
    # The container sees only the GPUs that Batch gave it, numbered from 0.
    return {"thread_count": spec.threads, "task_type": "GPU", "devices": ":".join(map(str, range(spec.gpus)))}


def explain(error: CatBoostError) -> Problem:
    """The data has passed our own checks by now, so what CatBoost still refuses is a parameter."""
    reason = re.sub(r"\S+\.(?:cpp|h|cu|cuh):\d+: ", "", str(error)).strip()
    if "No space left on device" in reason:
        return Problem("DISK_FULL", f"CatBoost ran out of disk: {reason}", "Give the job more disk.")
    if "bad_alloc" in reason:
        return Problem("OUT_OF_MEMORY", "CatBoost ran out of memory.", "Raise resources.memoryMiB.")
    if re.search(r"out of memory|not enough memory", reason, re.IGNORECASE):
        remedy = "Lower depth or border_count, or train on more GPUs."
        return Problem("BAD_PARAMS", f"The training does not fit the GPU's memory: {reason}", remedy)
    if "CUDA" in reason:
        remedy = "Run on a machine with an NVIDIA GPU and its driver, or set resources.gpus to 0."
        return Problem("MISSING_LIBRARY", f"CatBoost cannot use a GPU here: {reason}", remedy)
    return bad_params(f"CatBoost refused to train: {reason}")


def _with_snapshots(
    run: Callable[[dict[str, Any]], CatBoostClassifier], job: Job, folder_uri: str
) -> CatBoostClassifier:
    # Imported here because it loads boto3.
    from catherd.training import snapshots

    uri = f"{folder_uri.removesuffix('/')}/{snapshots.snapshot_key(job)}"
    path = job.scratch / "snapshot"
    options = {
        "save_snapshot": True,
        "snapshot_file": str(path),
        "snapshot_interval": job.params.get("snapshot_interval", DEFAULT_SNAPSHOT_SECONDS),
    }
    resumed = snapshots.restore(uri, path, job.console)
    with snapshots.uploading(path, uri, job.console):
        try:
            return run(options)
        except CatBoostError as error:
            if not resumed:
                raise
            job.console.say(f"Starting again without the snapshot: {error}")
            path.unlink()
        return run(options)


def _fit(job: Job, training: Pool, validation: Pool | None, options: dict[str, Any]) -> CatBoostClassifier:
    params = {name: value for name, value in job.params.items() if name not in INCIDENTAL}
    params |= device_params(job.spec) | options | {"train_dir": str(job.scratch / "catboost")}
    if job.params.get("logging_level", "Silent") != "Silent":
        params["logging_level"] = job.params["logging_level"]
    log = FitLog(job.params, job.console)
    try:
        return CatBoostClassifier(**params).fit(training, eval_set=validation, log_cout=log)
    except (TypeError, ValueError, AttributeError) as error:
        # CatBoost's Python layer trips over some values of the wrong type before it checks them.
        raise bad_params(f"A parameter has a value of the wrong type: {error}") from error
