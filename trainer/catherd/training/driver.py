"""The steps of a `train` job, around whichever engine fits the model."""

import errno
import json
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from catherd.problem import Problem
from catherd.training.checks import check_features
from catherd.training.console import Console, counted, replace_file
from catherd.training.dataset import plan_dataset
from catherd.training.job import Engine, Job
from catherd.training.model import export_model
from catherd.training.params import fit_to_classes, resolve_params
from catherd.training.results import write_results
from catherd.training.sources import Fetcher
from catherd.training.spec import TrainSpec, load_spec
from catherd.training.summary import summarize
from catherd.training.tables import table_names

USAGE = "Usage: CATHERD_OUTPUT_URI=FOLDER_OR_S3_PREFIX python -m catherd.training SPEC_FILE"


def main(engine: Engine, argv: list[str], env: Mapping[str, str] = os.environ) -> int:
    """Gives the exit code. An expected failure is printed as a problem; only a bug gets a traceback."""
    if len(argv) != 1 or not env.get("CATHERD_OUTPUT_URI"):
        print(USAGE, file=sys.stderr)
        return 2
    progress_file = env.get("CATHERD_PROGRESS_FILE")
    console = Console(Path(progress_file) if progress_file else None)
    try:
        # In the working directory, which is the one place that a job is sure to be able to write.
        with tempfile.TemporaryDirectory(prefix=".catherd-", dir=Path.cwd()) as scratch:
            job = _prepare(engine, load_spec(Path(argv[0])), Path(scratch), env, console)
            _train(engine, job, env)
        return 0
    except Problem as expected:
        problem = expected
    except MemoryError:
        problem = Problem("OUT_OF_MEMORY", "The trainer ran out of memory.", "Raise resources.memoryMiB.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        problem = Problem(
            "DISK_FULL", "The job's disk is full.", "Use smaller inputs, or give jobs more disk."
        )
    console.say(str(problem))
    console.say(problem.remedy)
    if problem_file := env.get("CATHERD_PROBLEM_FILE"):
        replace_file(Path(problem_file), json.dumps(problem.to_json()).encode())
    return 1


def _prepare(engine: Engine, spec: TrainSpec, scratch: Path, env: Mapping[str, str], console: Console) -> Job:
    params = resolve_params(spec)
    console.progress("downloading")
    inputs = engine.open(spec, Fetcher(scratch, env.get("CATHERD_ALLOW_PRIVATE_URLS") == "1", console))

    console.progress("reading")
    dataset = plan_dataset(spec, inputs, console)
    params = fit_to_classes(params, dataset.classes)
    job = Job(spec, inputs, dataset, params, console, scratch, env.get("CATHERD_SNAPSHOT_URI"))
    check_features(engine.read(job), dataset.columns, table_names(inputs.data), console)
    return job


def _train(engine: Engine, job: Job, env: Mapping[str, str]) -> None:
    spec, dataset, console = job.spec, job.dataset, job.console
    # Before the fit, so that reading the geometry does not add to the peak of memory.
    box = engine.extent(job)
    rows = counted(len(dataset.training_labels), "row")
    devices = counted(spec.gpus, "GPU") if spec.gpus else counted(spec.threads, "thread")
    held_out = "none" if dataset.validation_labels is None else f"{len(dataset.validation_labels):,}"
    console.say(f"Training on {rows} with {devices}, validating on {held_out}.")
    console.progress("training")
    started_at = time.monotonic()
    model = engine.fit(job)
    seconds = time.monotonic() - started_at

    console.progress("saving")
    summary = summarize(job, model, engine.predict(job, model), seconds)
    if scores := summary.scores:
        console.say(f"Validation accuracy {scores.accuracy:.4f}, macro F1 {scores.macro_f1:.4f}.")
    content = export_model(model, dataset, spec.nodata, job.scratch, console)
    location = write_results(env["CATHERD_OUTPUT_URI"], env.get("CATHERD_JOB_ID"), summary, box, content)
    console.say(f"Wrote {location} ({counted(summary.trees, 'tree')}).")
