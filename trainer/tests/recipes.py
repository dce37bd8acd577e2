"""A plain NumPy reading of the recipe, which shares no code with catherd's, and imagery to try it on."""

import warnings
from datetime import date

import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.windows import Window

from catherd.composites.composite import Composite
from catherd.composites.features import Features
from catherd.feedback import Feedback
from catherd.recipe import Recipe
from catherd.scenes import finding, transfer
from catherd.scenes.finding import find_scenes
from catherd.scenes.scene import Asset
from catherd.storage.locations import Access
from catherd.storage.sources import Fetcher


def nearest(path, grid, band=1, scale=1, offset=0, nodata=()):
    """The value under each pixel's centre, or NaN."""
    rows, columns = np.indices((grid.height, grid.width)) + 0.5
    with rasterio.open(path) as file:
        stored, points = file.read(band, masked=True), grid.transform @ (columns, rows)
        if file.crs != grid.crs:
            points = pyproj.Transformer.from_crs(grid.crs, file.crs, always_xy=True).transform(*points)
        columns, rows = np.floor(np.array(~file.transform @ points) + 1e-6).astype(int)
    values = np.where(np.isin(stored.data, nodata), np.nan, stored.astype(float).filled(np.nan))
    is_inside = (rows >= 0) & (rows < len(values)) & (columns >= 0) & (columns < values.shape[1])
    return np.where(is_inside, values[rows * is_inside, columns * is_inside], np.nan) * scale + offset


def plain_composite(scenes, period_of, periods):
    """`scenes` are each a day, its bands and where it is clear. Gives values by band, period and pixel."""
    days = {}
    for day, bands, is_clear in scenes:
        observed = np.where(is_clear & np.isfinite(bands).all(axis=0), bands, np.nan)
        days[day] = np.where(np.isnan(days.get(day, np.nan)), observed, days.get(day, np.nan))
    nothing = np.full_like(observed, np.nan)
    stacks = [[nothing, *(days[day] for day in days if period_of(day) == one)] for one in range(periods)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        medians = np.stack([np.nanmedian(stack, axis=0) for stack in stacks], axis=1)
    clear = np.array([np.isfinite(stack)[:, 0].sum(axis=0) for stack in stacks])
    for row, column in zip(*np.nonzero(clear.any(axis=0) & ~clear.all(axis=0)), strict=True):
        known = np.flatnonzero(clear[:, row, column])
        for series in medians[:, :, row, column]:
            series[:] = np.interp(np.arange(periods), known, series[known])
    return medians, clear


def ratio(first, second):
    with np.errstate(all="ignore"):
        return np.where(first + second == 0, np.nan, (first - second) / (first + second))


def as_features(*arrays):
    return np.concatenate([one.reshape(-1, one.shape[-2] * one.shape[-1]) for one in arrays]).astype(
        np.float32
    )


def day_in(path):
    return date.fromisoformat(path.stem.rpartition("_")[2])


def everything(composite, window=None):
    """Row by row."""
    window = window or Window(0, 0, composite.grid.width, composite.grid.height)

    def numbered(piece, features):
        rows, columns = np.mgrid[piece.toslices()]
        return ((rows - window.row_off) * window.width + columns - window.col_off).ravel(), features

    return _in_order(composite.scan([window], numbered))


def at_pixels(composite, rows, columns):
    return _in_order(composite.scan_pixels(rows, columns, lambda *piece: piece))


def _in_order(results):
    """Of pieces that each come with their pixels' numbers."""
    numbers, pieces = zip(*(piece for _, own in results for piece in own), strict=True)
    order = np.argsort(np.concatenate(numbers))
    fields = zip(*(vars(piece).values() for piece in pieces), strict=True)
    return Features(*(np.concatenate(arrays, axis=-1)[..., order] for arrays in fields))


@pytest.fixture
def fetcher(tmp_path_factory):
    return Fetcher(tmp_path_factory.mktemp("scratch"), True, Feedback())


@pytest.fixture
def compose(tmp_path, fetcher):
    """Keywords are fields of the recipe."""

    def composite(recipe=None, area=None, **fields):
        recipe = recipe or Recipe(**fields)
        return Composite(recipe, find_scenes(recipe, area, tmp_path, fetcher), area, fetcher, threads=2)

    return composite


@pytest.fixture
def paid_scenes(monkeypatch):
    """Scenes lie in us-west-2, and their reader pays so much that small ones count. Gives the price."""
    access = Access(requester_pays=True, region="us-west-2")
    monkeypatch.setattr(finding, "Asset", lambda **told: Asset(**told | {"access": access}))
    monkeypatch.setattr(transfer, "USD_PER_BYTE_BETWEEN_REGIONS", 0.001)
    return 0.001
