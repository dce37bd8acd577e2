"""One node's part in one attempt, from the manifest to the report."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from catherd.problem import Problem
from catherd.runner.activity import Activity, measure_usage
from catherd.runner.claim import LOST_CLAIM_EXIT_CODE, holds_claim
from catherd.runner.console import Console
from catherd.runner.documents import write_document, write_text
from catherd.runner.driver import (
    Workspace,
    cannot_start,
    driver_argv,
    driver_environment,
    read_problem,
    read_progress,
)
from catherd.runner.evidence import collect_evidence
from catherd.runner.files import fetch_files
from catherd.runner.manifest import Assignment, read_assignment
from catherd.runner.periodic import Periodic, beat_interval_seconds
from catherd.runner.processes import ProcessTree, exit_code_of
from catherd.runner.python_dump import with_hook
from catherd.runner.report import Report
from catherd.runner.stop import STOPPED_EXIT_CODE, Stopped, StopSignal


def run_attempt(manifest_uri: str, stop: StopSignal) -> int:
    console = Console()
    try:
        with stop.interrupting():
            assignment = read_assignment(manifest_uri, os.environ)
            if not holds_claim(assignment):
                console.say("This attempt was canceled, or another Batch job runs it.")
                return LOST_CLAIM_EXIT_CODE
    except Stopped:
        return STOPPED_EXIT_CODE
    except Problem as problem:
        console.say(f"{problem}\n{problem.remedy}")
        return 1
    root = Path(tempfile.mkdtemp(prefix="catherd-")).resolve()
    try:
        return run(assignment, Workspace(root), console, stop)
    finally:
        shutil.rmtree(root, ignore_errors=True)


def run(assignment: Assignment, space: Workspace, console: Console, stop: StopSignal) -> int:
    spec = assignment.spec
    tree = ProcessTree(console)
    activity = Activity()
    report = Report()
    last = None

    def beat() -> None:
        nonlocal last
        usage = measure_usage()
        activity.observe_cpu(usage.cpu_seconds)
        progress = read_progress(space.progress_file)
        if progress != last:
            activity.touch()
        last = progress
        document = {
            "idleSeconds": round(activity.idle_seconds, 1),
            "cpuSeconds": round(usage.cpu_seconds, 1),
            "memoryMiB": round(usage.memory_mib),
        }
        write_document(
            assignment.uri("heartbeats", ".json"), document | ({"progress": progress} if progress else {})
        )

    def sink(data: bytes) -> None:
        activity.touch()
        console.write_driver(data)

    heartbeat = Periodic("heartbeat", beat, lambda s: beat_interval_seconds(s, spec.stall_seconds), console)
    code = 1
    try:
        with stop.interrupting():
            space.cwd.mkdir()
            space.spec_file.write_text(json.dumps(spec.document))
            fetch_files(spec.files, space.cwd)
            env = with_hook(
                driver_environment(
                    spec,
                    assignment.driver_variables()
                    | {
                        "CATHERD_PROGRESS_FILE": str(space.progress_file),
                        "CATHERD_PROBLEM_FILE": str(space.problem_file),
                    },
                ),
                space.stacks_file,
            )
            argv = driver_argv(spec, space.spec_file)
            try:
                driver = tree.start(argv, env, space.cwd, sink)
            except (OSError, ValueError) as error:
                raise cannot_start(argv, error) from error
            activity.touch()
            while driver.returncode is None:
                tree.wait(1)
            code = exit_code_of(driver.returncode)
            report.problem = read_problem(space.problem_file) if code else None
    except Problem as problem:
        report.problem = problem
        console.say(f"{problem}\n{problem.remedy}")
    except Stopped:
        evidence = collect_evidence(space.stacks_file, frozenset())
        report.threads = evidence.holders
        write_text(assignment.uri("outputs", "/diagnostics/threads.txt"), evidence.threads)
        write_text(assignment.uri("outputs", "/diagnostics/processes.txt"), evidence.processes)
    tree.end()
    console.drain(2)
    heartbeat.stop()
    report.tail = console.tail
    write_document(assignment.uri("reports", ".json"), report.to_json())
    return STOPPED_EXIT_CODE if stop.received else code
