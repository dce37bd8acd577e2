"""When a job is split, how large its parts are, what they cost, and how a part's place is told."""

from typing import Any

import numpy as np
from rasterio.windows import Window

from catherd.contract import CONTRACT
from catherd.imagery.grid import Grid
from catherd.problem import Problem
from catherd.results.checked import Checked
from catherd.spec import Resources
from catherd.split import Footprint

# Planning, starting containers and joining take minutes, so a job that is shorter than this gains nothing.
MIN_SPLIT_SECONDS = 600
PART_SECONDS = 180
# Assumed of a container: what it reads from S3, and how long it takes to load a job and open its files.
BYTES_PER_SECOND, START_SECONDS = 100e6, 3
MIN_COUNTED_TRANSFER_USD = 0.05


def seconds_for(size_bytes: float, cpu_seconds: float, vcpus: float) -> float:
    """In one container, which fetches while it computes."""
    return START_SECONDS + max(cpu_seconds / vcpus, size_bytes / BYTES_PER_SECOND)


def needs_plan(parts: int, transfer_usd: float) -> bool:
    """Only a plan tells the control plane of a charge for reading, which a budget must count."""
    return parts > 1 or transfer_usd >= MIN_COUNTED_TRANSFER_USD


def check_count(parts: int, field: str) -> None:
    """For parts whose size the spec gives in this field."""
    if parts > (most := CONTRACT.parts.max_parts):
        message = f"{field} would split the job into {parts:,} parts. The most is {most:,}."
        raise Problem("BAD_PARAMS", message, f"Raise {field}, or leave it out.")


def cost_facts(seconds: list[float], size_bytes: float, resources: Resources) -> Checked:
    """What a check shows of a job whose parts take so long. An unsplit job is one part."""
    prices, total = CONTRACT.fargate_usd_per_hour, sum(seconds)
    usd = total / 3600 * (resources.vcpus * prices.vcpu + resources.memory_mib / 1024 * prices.gib)
    size = f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.1f} MB"
    parts = f", in {len(seconds):,} parts of up to {max(seconds):,.0f} s that run side by side"
    vcpus = f"{resources.vcpus:g} vCPU{'s' * (resources.vcpus != 1)}"
    estimate = {"bytes": round(size_bytes), "seconds": round(total), "usd": usd, "parts": len(seconds)}
    return Checked(
        {"estimate": estimate},
        [
            ("to read", size),
            ("likely time", f"{total:,.0f} s on {vcpus}{parts * (len(seconds) > 1)}"),
            ("likely cost", f"{usd:,.2f} USD on Fargate" if usd >= 0.01 else "under 0.01 USD on Fargate"),
        ],
    )


def places_of(windows: list[Window], grid: Grid) -> list[str]:
    """For people: the middle of each in degrees, where the grid lies on Earth, and its pixels."""
    pixels = [
        f"rows {one.row_off} to {one.row_off + one.height - 1}, "
        f"columns {one.col_off} to {one.col_off + one.width - 1}"
        for one in windows
    ]
    middles = [
        grid.transform @ (one.col_off + one.width / 2, one.row_off + one.height / 2) for one in windows
    ]
    degrees = _in_degrees(middles, grid)
    return [
        f"around {abs(lon):.3f} {'EW'[lon < 0]}, {abs(lat):.3f} {'NS'[lat < 0]}: {text}"
        for (lon, lat), text in zip(degrees, pixels, strict=False)
    ] or pixels


def footprints_of(windows: list[Window], grid: Grid) -> list[Footprint]:
    corners = [
        grid.transform @ (one.col_off + across * one.width, one.row_off + down * one.height)
        for one in windows
        for across, down in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    # To about a decimetre.
    rings = np.reshape(_in_degrees(corners, grid), (-1, 4, 2)).round(6)
    return [ring.tolist() if np.isfinite(ring).all() else None for ring in rings] or [None] * len(windows)


def _in_degrees(points: list[tuple[float, float]], grid: Grid) -> list[Any]:
    """Empty where the grid does not lie on Earth."""
    if not (grid.crs and grid.is_placed):
        return []
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return list(Transformer.from_crs(grid.crs.to_wkt(), "OGC:CRS84", always_xy=True).itransform(points))
    except ProjError:
        return []
