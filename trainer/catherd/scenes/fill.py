"""Finds fill: what stands in a file where there is no measurement, though nothing declares it as nodata."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.feedback import counted, listing, quoted
from catherd.imagery.band_names import is_index, is_reflectance, words_of
from catherd.imagery.fill_values import USUAL_FILL
from catherd.scenes.draft import DraftAsset
from catherd.scenes.glances import MIDDLE_AND_CORNERS, glances, has_value, is_seen_at_once
from catherd.storage.sources import Fetcher

# A band with fewer is taken for classes or flags, among which 0 is one like any other.
MIN_DISTINCT_VALUES = 16
# 0 is far from a band's values if none is smaller than this share of their median.
MIN_GAP = 0.25
# Values that come within this share of their median reach down to 0, whatever the other blocks hold.
NO_GAP = 0.05


@dataclass(frozen=True)
class _Seen:
    has_blank_area: bool
    """Whether it has zeros that lie together, and not here and there."""
    is_far_from_zero: bool | None
    """None where it holds nothing but zeros."""


def add_fill(assets: list[tuple[str, DraftAsset]], layers: set[str], fetcher: Fetcher) -> None:
    """Gives nodata to those that have none, each by the files of its band and place."""
    blank, unsure = [], defaultdict(list)
    for name, asset in assets:
        if asset.nodata is None and not (asset.opened.raster.has_own_mask or asset.opened.raster.alpha):
            dtype = asset.opened.dtype
            asset.add_nodata(*never_values(dtype))
            # Sentinel-2 and Landsat keep 0 for fill. b1 is what any unnamed band is called.
            if dtype == np.uint16 and is_reflectance(name) and not re.fullmatch(r"b\d+", name):
                blank.append((name, asset))
            elif name not in layers or _is_light(name) or "elevation" in words_of(name):
                unsure[name, asset.placed].append(asset)
    chosen = {asset: name for (name, _), files in unsure.items() for asset in _worth_a_look(files)}
    found = fetcher.map_files(lambda asset: _look(chosen[asset], asset), chosen)
    seen = dict(zip(chosen, found, strict=True))
    for (name, _), files in unsure.items():
        if _is_zero_fill(name, [seen[asset] for asset in files if asset in seen]):
            blank += [(name, asset) for asset in files]
    for _, asset in blank:
        asset.add_nodata(0)
    if blank:
        names = listing(map(quoted, dict.fromkeys(name for name, _ in blank)))
        files_count = counted(len({asset.location for _, asset in blank}), "file")
        fetcher.feedback.say(f"0 is read as nodata in {files_count} of {names}, which declare none.")


def _worth_a_look(files: list[DraftAsset]) -> list[DraftAsset]:
    """Fill takes next to no room, so of large files without overviews the smallest two stand for all."""
    smallest = sorted(files, key=lambda asset: asset.opened.raster.source.size_bytes)
    return smallest[:2] + [asset for asset in smallest[2:] if is_seen_at_once(asset)]


def never_values(dtype: np.dtype[Any]) -> list[float]:
    if dtype.kind == "f":
        # Floats are often copies of 16-bit numbers, among which 32767 may be a value.
        return [value for value in USUAL_FILL if value != 32767]
    ends = np.iinfo(dtype)
    return [value for value in USUAL_FILL if value == ends.max or ends.min <= value < 0]


def _look(name: str, asset: DraftAsset) -> _Seen:
    parts = []
    for part in glances(asset, MIDDLE_AND_CORNERS):
        parts.append(part)
        if _settles(name, asset, part):
            break
    sizes = np.concatenate([_sizes_in(part, asset) for part in parts])
    is_far = None
    if sizes.size:
        is_far = bool(
            sizes.min() >= MIN_GAP * np.median(sizes) and len(np.unique(sizes)) >= MIN_DISTINCT_VALUES
        )
    return _Seen(any(map(_has_blank_area, parts)), is_far)


def _settles(name: str, asset: DraftAsset, stored: NDArray[Any]) -> bool:
    """Whether this much shows if 0 is fill."""
    if _is_light(name):
        return _has_blank_area(stored)
    sizes = _sizes_in(stored, asset)
    return bool(sizes.size and sizes.min() <= NO_GAP * np.median(sizes))


def _sizes_in(stored: NDArray[Any], asset: DraftAsset) -> NDArray[np.float64]:
    return np.abs(stored[has_value(asset, stored)].astype(np.float64))


def _has_blank_area(stored: NDArray[Any]) -> bool:
    zero = stored == 0
    inner = zero[:-1, :-1] & zero[1:, :-1] & zero[:-1, 1:] & zero[1:, 1:]
    is_side_blank = any(side.size > 1 and side.all() for side in (zero[0], zero[-1], zero[:, 0], zero[:, -1]))
    return is_side_blank or bool(inner.any() and inner.sum() >= zero.sum() / 4)


def _is_zero_fill(name: str, files: list[_Seen]) -> bool:
    """Rain, snow and tree cover are truly 0 over whole areas. Light and its ratios never are."""
    gaps = [seen.is_far_from_zero for seen in files if seen.is_far_from_zero is not None]
    return any(seen.has_blank_area for seen in files) and (_is_light(name) or (bool(gaps) and all(gaps)))


def _is_light(name: str) -> bool:
    return is_index(name) or (is_reflectance(name) and name != "b1")
