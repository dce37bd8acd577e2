"""A large job in parts. Each reads the features of some of the chosen pixels, and judges nothing.

The join chooses the pixels again and puts the parts' values in their places, so it writes just what one
container would.
"""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import union

from catherd.contract import CONTRACT, Document
from catherd.entry import Context
from catherd.parts.folder import Folder
from catherd.parts.sizing import (
    MIN_SPLIT_SECONDS,
    PART_SECONDS,
    check_count,
    footprints_of,
    needs_plan,
    places_of,
    seconds_for,
)
from catherd.parts.steps import PARALLEL_READS, Division, Inputs
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.sampling.job import Job, Patches, composite_of, prepare
from catherd.sampling.kind import Sample
from catherd.sampling.pixels import Pixels
from catherd.sampling.reading import read_records
from catherd.sampling.runs import Whole
from catherd.sampling.store import Store
from catherd.scenes.pinning import restored, stored
from catherd.scenes.scene import Imagery
from catherd.scenes.transfer import transfer_price
from catherd.split import PlannedPart

_SETTLED, _SCENES, _RECORDS = "settled.json", "imagery.json", "records"


class _Settled(Document, frozen=True):
    recipe: Recipe
    extent: tuple[int, int, int, int]
    pixels: str
    """A hash of all that were chosen."""
    area: str
    """As WKT, a point in each scene: enough to find the scenes again, where their URLs need signatures."""


def _settled(job: Job) -> _Settled:
    digest = hashlib.sha256()
    for values in vars(job.choice.pixels).values():
        digest.update(values.data)
    footprints = shapely.from_wkt(sorted({scene.footprint for scene in job.imagery.scenes}))
    area = shapely.geometrycollections(shapely.point_on_surface(footprints)).wkt
    return _Settled(job.recipe, job.composite.extent, digest.hexdigest(), area)


class Parts(NamedTuple):
    patches: Patches
    starts: list[int]
    """For each part, the first of its patches."""
    seconds: list[float]
    transfers_usd: list[float]


def parts_of(job: Job, context: Context) -> Parts:
    """Just one, for a small job."""
    seconds_of = partial(seconds_for, vcpus=context.spec.resources.vcpus)
    if side := job.spec.part_pixels:
        patches = job.patches((side, side))
        check_count(len(patches.windows), "sample.partPixels")
        costs, starts = np.array(job.composite.costs(patches.windows)), np.arange(len(patches.windows))
    else:
        patches, costs = job.blocks, np.array(job.summary.costs)
        starts = _starts_for(costs, seconds_of)
    sums = np.add.reduceat(costs, starts)
    seconds = [float(seconds_of(*cost)) for cost in sums]
    transfers = sums[:, 0] * transfer_price(job.imagery, context.env.get("AWS_REGION"))
    return Parts(patches, starts.tolist(), seconds, transfers.tolist())


def _starts_for(costs: NDArray[np.float64], seconds_of: Callable[[float, float], float]) -> Whole:
    """A part takes the next few blocks, which are neighbours and so share their files."""
    if seconds_of(*costs.sum(axis=0)) < MIN_SPLIT_SECONDS:
        return np.zeros(1, np.int64)
    each = np.array([seconds_of(*cost) for cost in costs]) - seconds_of(0, 0)
    per_part = max(PART_SECONDS, each.sum() / CONTRACT.parts.max_parts)
    return np.unique((each.cumsum() - each) // per_part, return_index=True)[1]


def divide(job: Job, context: Context) -> Division | None:
    """None where one container will do."""
    (windows, patch_of_pixel), starts, seconds, transfers = parts_of(job, context)
    if not needs_plan(len(starts), sum(transfers)):
        return None
    boxes = [union(windows[start:end]) for start, end in pairwise([*starts, len(windows)])]
    parts = list(
        map(PlannedPart, range(len(starts)), places_of(boxes, job.composite.grid), seconds, transfers)
    )
    settled, scenes = _settled(job), stored(job.imagery)
    files: dict[str, bytes | Path] = {_SETTLED: msgspec.json.encode(settled), _SCENES: scenes}
    part_of_pixel = np.searchsorted(starts, patch_of_pixel, side="right") - 1
    by_part = np.split(np.argsort(part_of_pixel, kind="stable"), np.bincount(part_of_pixel).cumsum()[:-1])
    for number, places in enumerate(by_part):
        own = np.array([places, *vars(job.choice.pixels.take(places)).values()], "<i4")
        files[f"pixels-{number}"] = own.tobytes()
    identity = [settled, hashlib.sha256(scenes).hexdigest(), job.spec.part_pixels, starts]
    return Division(identity, parts, footprints_of(boxes, job.composite.grid), files, job.imagery.files())


def do_part(context: Context, shared: Folder, number: int, own: Folder) -> Inputs:
    settled = shared.read(_SETTLED, _Settled)
    places, *fields = np.fromfile(shared.fetch(f"pixels-{number}"), "<i4").reshape(4, -1)
    imagery = _scenes(shared, shapely.from_wkt(settled.area), context)
    composite = composite_of(settled.recipe, imagery, None, context, settled.extent)
    path = context.scratch / _RECORDS
    with path.open("wb") as file:
        for records in read_records(composite, Pixels(*fields), context.feedback):
            records["place"] = places[records["place"]]
            file.write(records.tobytes())
    own.write(_RECORDS, path)
    return imagery.files()


def planned_job(context: Context, shared: Folder) -> Job:
    warnings = list(context.feedback.warnings)
    job = prepare(context, lambda area: _scenes(shared, area, context))
    # Those of the planning are there already.
    context.feedback.warnings[:] = warnings
    if _settled(job) != shared.read(_SETTLED, _Settled):
        message = f"{job.labels.name} changed while the job's parts ran."
        raise Problem("BAD_DATA", message, "Run it again, with labels that stay as they are until it ends.")
    return job


def gather(parts: list[Folder], store: Store, context: Context) -> None:
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        for start in range(0, len(parts), PARALLEL_READS):
            context.feedback.progress("joining", iteration=start, iterations=len(parts))
            for path in pool.map(lambda part: part.fetch(_RECORDS), parts[start : start + PARALLEL_READS]):
                store.add_file(path)
                # A download, as opposed to the part's own file in a local folder.
                if path.is_relative_to(context.scratch):
                    path.unlink()


def _scenes(shared: Folder, area: Any, context: Context) -> Imagery:
    content = shared.fetch(_SCENES).read_bytes()
    return restored(content, context.block(Sample).imagery, area, context.folder, context.fetcher)
