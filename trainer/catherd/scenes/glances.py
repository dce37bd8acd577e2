"""A cheap look at a band's stored numbers: its smallest overview, or a few of its blocks.

What is read depends on the file alone, and never on the job's area, so samples and map see the same.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.imagery.masks import clear_in, nodata_in
from catherd.recipe import Mask
from catherd.scenes.draft import DraftAsset

MIN_PIXELS, MAX_OVERVIEW_PIXELS = 256**2, 1024**2
# As shares of the height and the width: the middle, the corners, and the middle of each side.
_SPOTS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0), (0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1))
MIDDLE_AND_CORNERS = 5
ENOUGH_VALUES = 1000


def glances(asset: DraftAsset, spots: int = len(_SPOTS), skip_empty: bool = False) -> Iterator[NDArray[Any]]:
    """Each is read only when it is asked for. Empty blocks are those that a sparse file leaves out."""
    with _opened(asset) as dataset:
        for window, shape in _windows(asset, dataset, spots):
            is_overview = shape != (window.height, window.width)
            if not skip_empty or is_overview or asset.opened.raster.bytes_in(window, [asset.band_number]):
                yield _read(asset, dataset, window, shape)


def is_seen_at_once(asset: DraftAsset) -> bool:
    with _opened(asset) as dataset:
        return len(list(_windows(asset, dataset))) == 1


def clear_values_of(asset: DraftAsset, mask_asset: DraftAsset, mask: Mask) -> NDArray[Any]:
    """As `values_of`, where a mask of the same ground keeps them."""
    parts, ratio = [], mask_asset.placed.width / asset.placed.width
    whole = Window(0, 0, mask_asset.placed.width, mask_asset.placed.height)
    with _opened(asset) as dataset, _opened(mask_asset) as mask_dataset:
        for window, shape in _windows(asset, dataset):
            stored = _read(asset, dataset, window, shape)
            flags = _read(
                mask_asset,
                mask_dataset,
                Window(*(side * ratio for side in window.flatten())).intersection(whole),
                shape,
            )
            parts.append(stored[clear_in(flags, mask) & has_value(asset, stored)])
            if sum(map(len, parts)) >= ENOUGH_VALUES:
                break
    return np.concatenate(parts)


def values_of(asset: DraftAsset, thoroughly: bool = False) -> NDArray[Any]:
    """Those that are neither nodata nor 0, from as few glances as give enough."""
    parts = [np.empty(0, asset.opened.dtype)]
    for whole in glances(asset, skip_empty=True):
        step = math.ceil(math.sqrt(whole.size / MIN_PIXELS))
        stored = whole[::step, ::step]
        parts.append(stored[has_value(asset, stored)])
        if not thoroughly and sum(map(len, parts)) >= ENOUGH_VALUES:
            break
    return np.concatenate(parts)


def agree(one: DraftAsset, other: DraftAsset) -> bool:
    """Whether two bands are equal wherever both have values, as copies and parts of a scene are."""
    return all(
        ours.shape == theirs.shape
        and not np.any((ours != theirs) & has_value(one, ours) & has_value(other, theirs))
        for ours, theirs in zip(glances(one), glances(other), strict=False)
    )


def _opened(asset: DraftAsset) -> Any:
    with asset.opened.raster.reading():
        return asset.opened.raster.open()


def _windows(
    asset: DraftAsset, dataset: Any, spots: int = len(_SPOTS)
) -> Iterator[tuple[Window, tuple[int, int]]]:
    """Each with the shape that it has in the smallest overview."""
    raster = asset.opened.raster
    with raster.reading():
        factor = max(dataset.overviews(asset.band_number), default=1)
    height, width = raster.grid.height, raster.grid.width
    rows, columns = (side * factor for side in raster.block_shape)
    rows *= math.ceil(MIN_PIXELS * factor**2 / (rows * columns)) if columns >= width else 1
    if factor > 1 and height * width <= MAX_OVERVIEW_PIXELS * factor**2:
        rows, columns = height, width
    corners = (
        (int(down * (height - 1)) // rows * rows, int(across * (width - 1)) // columns * columns)
        for down, across in _SPOTS[:spots]
    )
    for top, left in dict.fromkeys(corners):
        window = Window(left, top, min(columns, width - left), min(rows, height - top))
        yield window, (math.ceil(window.height / factor), math.ceil(window.width / factor))


def _read(asset: DraftAsset, dataset: Any, window: Window, shape: tuple[int, int]) -> NDArray[Any]:
    with asset.opened.raster.reading():
        return np.asarray(dataset.read(asset.band_number, window=window, out_shape=shape))


def has_value(asset: DraftAsset, stored: NDArray[Any]) -> NDArray[np.bool_]:
    return ~nodata_in(stored, [0, *(asset.nodata or ())])
