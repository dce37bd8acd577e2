"""The three steps of a job that is too large for one container: plan its parts, do one, and join them."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import msgspec

from catherd.contract import CONTRACT, Document
from catherd.entry import Context
from catherd.feedback import counted
from catherd.parts.folder import RUN_AGAIN, Folder
from catherd.problem import Problem
from catherd.split import Footprint, Plan, PlannedPart, Split
from catherd.storage.locations import Location
from catherd.storage.side_by_side import in_order

PARALLEL_READS = 16
_PLANNED, _DONE = "planned.json", "done.json"

Inputs = Mapping[str, Location]
"""Files that parts read by range, by keys that are the same in each step and hold no secret."""
_Readers = dict[tuple[str, str], list[int]]
"""By an input's key and version, the parts that read it."""


@dataclass(frozen=True)
class Division:
    """A job's work in parts."""

    identity: object
    """All that decides what the parts write, as JSON can hold it. Only parts with the same one are reused."""
    parts: list[PlannedPart]
    """In the order in which they are joined."""
    footprints: list[Footprint]
    """Of each part."""
    files: Mapping[str, bytes | Path]
    """By name, what the parts and the join need to know."""
    inputs: Inputs
    """Too many to open for `identity`. So each part notes the versions that it read, and those must agree."""


Begin = Callable[[Context], Division | None]
"""Does the whole work, or divides it. It may divide it only where `context.split` is set."""
DoPart = Callable[[Context, Folder, int, Folder], Inputs]
"""Takes the division's files, the part's number, and the folder for its own files. Gives its inputs."""
Join = Callable[[Context, Folder, list[Folder]], None]
"""Takes the division's files and those of each part, and writes the job's results."""


class _Planned(Document, frozen=True):
    numbers: list[int]
    warnings: list[dict[str, str]]
    versions: dict[str, str]


class _Done(Document, frozen=True):
    """A part writes this last."""

    began_at: float
    files: list[str]
    versions: dict[str, str]


def run_step(context: Context, begin: Begin, do_part: DoPart, join: Join) -> None:
    """The step that the control plane asks for. Warnings from the planning reach the join."""
    split = context.split
    if split is None or split.step == "plan":
        if (division := begin(context)) and split:
            _plan(context, split, division, join)
        return
    shared = _folder_of(split.plan, split, context)
    if split.part is not None:
        own, began_at = shared / str(split.part), time.time()
        inputs = do_part(context, shared, split.part, own)
        own.write_document(_DONE, _Done(began_at, list(own.written), _opened(inputs, context)))
        return
    planned = shared.read(_PLANNED, _Planned)
    done, readers = _done_parts(shared, planned.numbers, since=0)
    if missing := set(planned.numbers) - done:
        message = f"The files of {counted(len(missing), 'part')} are missing, first of part {min(missing)}."
        raise Problem("INPUT_UNREACHABLE", message, RUN_AGAIN)
    _check_unchanged(readers, planned.versions)
    context.feedback.warnings.extend(planned.warnings)
    _join(context, shared, planned.numbers, join)


def _plan(context: Context, split: Split, division: Division, join: Join) -> None:
    name = hashlib.sha256(msgspec.json.encode(division.identity, order="sorted")).hexdigest()[:32]
    shared, numbers = _folder_of(name, split, context), [part.number for part in division.parts]
    done, readers = _done_parts(shared, numbers, since=time.time() - CONTRACT.parts.reused_days * 86_400)
    versions = _opened(division.inputs, context)
    done -= _outdated(readers, division.inputs, versions, context)
    # Also where they are there already, so that they do not expire before the join.
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        list(pool.map(shared.write, division.files, division.files.values()))
    shared.write_document(_PLANNED, _Planned(numbers, context.feedback.warnings, versions))
    reused = f", of which an earlier run has done {len(done):,}" if done else ""
    context.feedback.say(f"The job is split into {counted(len(numbers), 'part')}{reused}.")
    if left := [part for part in division.parts if part.number not in done]:
        _write_footprints(context, division, done)
        plan = Plan(name=name, parts=left, reused=len(done))
        Folder(split.folder.removesuffix("/"), context.scratch).write_document(split.plan_file, plan)
    else:
        _join(context, shared, numbers, join)


def _write_footprints(context: Context, division: Division, reused: set[int]) -> None:
    """For the console's map. `parts` are in the plan's order, which is that of their group's jobs."""
    by_number = {part.number: one for part, one in zip(division.parts, division.footprints, strict=True)}
    document = {
        "format": 1,
        "parts": [one for number, one in by_number.items() if number not in reused],
        "reused": [one for number, one in by_number.items() if number in reused],
    }
    context.write(CONTRACT.output_files.footprints, msgspec.json.encode(document), "application/json")


def _join(context: Context, shared: Folder, numbers: list[int], join: Join) -> None:
    context.feedback.progress("joining")
    join(context, shared, [shared / str(number) for number in numbers])


def _folder_of(plan: str, split: Split, context: Context) -> Folder:
    return Folder(split.folder.removesuffix("/"), context.scratch) / plan


def _opened(inputs: Inputs, context: Context) -> dict[str, str]:
    """The versions of those that this step has read."""
    # Imported here because it loads GDAL, which a prediction on tables does without.
    from catherd.imagery.rasters import opened_versions

    return opened_versions(inputs, context.fetcher)


def _outdated(readers: _Readers, inputs: Inputs, known: dict[str, str], context: Context) -> set[int]:
    """The parts that read a file which has changed since. `known` has some of the present versions."""
    fetcher = context.fetcher
    files = {key: inputs[key] for key, _ in readers if key in inputs and key not in known}
    versions = fetcher.map_files(lambda file: fetcher.open(file).version, files.values())
    present = known | dict(zip(files, versions, strict=True))
    return {one for (key, version), own in readers.items() if present.get(key) != version for one in own}


def _check_unchanged(readers: _Readers, planned: dict[str, str]) -> None:
    first = dict(planned)
    for key, version in readers:
        if first.setdefault(key, version) != version:
            message = f"{Location(key).name} changed while the job ran, so its parts do not fit together."
            remedy = "Run it again with `catherd rerun`, which repeats the parts that read the old file."
            raise Problem("INPUT_UNREACHABLE", message, remedy)


def _done_parts(shared: Folder, numbers: list[int], since: float) -> tuple[set[int], _Readers]:
    """Those that began after that time, ran to their end, and still have all of their files."""
    names = shared.names()

    def if_whole(number: int) -> _Done | None:
        try:
            done = (shared / str(number)).read(_DONE, _Done)
        except Problem as problem:
            if problem.transient:
                raise
            return None
        is_whole = done.began_at >= since and all(f"{number}/{name}" in names for name in done.files)
        return done if is_whole else None

    ended = [number for number in numbers if f"{number}/{_DONE}" in names]
    whole: set[int] = set()
    readers: _Readers = defaultdict(list)
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        for number, done in zip(ended, in_order(pool, if_whole, ended, PARALLEL_READS), strict=True):
            if done:
                whole.add(number)
                for read in done.versions.items():
                    readers[read].append(number)
    return whole, readers
