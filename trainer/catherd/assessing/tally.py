"""Counts the pixels and hectares of a map's classes, window by window, and picks pixels of them at random."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.assessing.class_map import ClassMap, Read
from catherd.assessing.matching import as_label
from catherd.entry import Context
from catherd.imagery.thumbnail import Thumbnail
from catherd.problem import Problem
from catherd.results.ground import M2_PER_HECTARE, Cells
from catherd.tasks.labels import MAX_CLASSES, Label

BATCH_WINDOWS = 64
MAX_TABLE_LENGTH = 1 << 16

T = TypeVar("T")


@dataclass(frozen=True)
class _Counted:
    """Of one window, for each pixel value in it."""

    values: NDArray[Any]
    pixels: NDArray[np.int64]
    hectares: NDArray[Any]
    largest_pixel_ha: float


class Tally:
    """The classes of `counted`, or with `within` only where that other map has data."""

    def __init__(self, counted: ClassMap, context: Context, within: ClassMap | None = None) -> None:
        self.map, self._within = counted, within
        # Each new thread would open the files and set up the projection again.
        self._pool = ThreadPoolExecutor(context.threads)
        is_finer = within and within.ground.pixel_m < 1.01 * counted.ground.pixel_m
        self.host = within if within and is_finer else counted
        """The one whose pixels are counted: the finer."""
        self._windows = self.host.windows()
        self.thumbnail = Thumbnail(self.host.grid.height, self.host.grid.width)
        found = list(self._scan(context))
        if not any(len(one.values) for one in found):
            where = f" where {within.name} has" if within else ""
            raise Problem(
                "BAD_DATA", f"{counted.name} has no data{where}.", "Check its nodata and its place."
            )
        # An entry for each value in each window.
        values = np.concatenate([one.values for one in found])
        self._values, self._entry_values = np.unique(values, return_inverse=True)
        self._entry_windows = np.repeat(np.arange(len(found)), [len(one.values) for one in found])
        self._entry_pixels = np.concatenate([one.pixels for one in found])
        self._entry_hectares = np.concatenate([one.hectares for one in found])
        self._largest_pixel_ha = max(one.largest_pixel_ha for one in found)
        self._group([counted.label_of(value) for value in self._values])

    def by_value(self) -> "Tally":
        """The same, with each pixel value as a class of its own."""
        split = copy.copy(self)
        split._group([f"{self.map.label_of(value)} ({as_label(value)})" for value in self._values])
        return split

    def _group(self, by_value: list[Label]) -> None:
        self.labels: list[Label] = list(dict.fromkeys(by_value))
        """In the order of their pixel values. Several values may have one label."""
        self._class_of_value = np.array([self.labels.index(label) for label in by_value])
        self._entry_classes = self._class_of_value[self._entry_values]
        self.pixels = np.bincount(self._entry_classes, self._entry_pixels).astype(np.int64)
        self.hectares = np.bincount(self._entry_classes, self._entry_hectares)

    def classes_of(self, read: Read) -> NDArray[np.int64]:
        """Places in `labels`, and -1 where there is none."""
        places = np.searchsorted(self._values, read.values).clip(max=len(self._values) - 1)
        return np.where(
            read.has_data & (self._values[places] == read.values), self._class_of_value[places], -1
        )

    def values_of(self, index: int) -> NDArray[Any]:
        return np.asarray(self._values[self._class_of_value == index])

    def pick(self, sizes: NDArray[Any], random: np.random.Generator) -> tuple[Cells, NDArray[np.int64]]:
        """So many pixels of each class, none twice, each with a chance in proportion to its area.

        Gives them with their classes, class after class, and in a random order within each.
        """
        # Candidates are drawn with equal chances. Each is then kept with a chance that grows with its area.
        kept_shares = self.hectares / self.pixels / self._largest_pixel_ha
        ranks = [
            random.choice(
                pixels, min(math.ceil((1.5 * size + 30 * bool(size)) / kept), pixels), replace=False
            )
            for size, pixels, kept in zip(sizes, self.pixels.tolist(), kept_shares, strict=True)
        ]
        classes = np.repeat(np.arange(len(ranks)), list(map(len, ranks)))
        rows, columns = self._find(classes, ranks)
        hectares = self.host.ground.square_metres(rows, columns) / M2_PER_HECTARE
        is_passed_over = random.random(len(classes)) * self._largest_pixel_ha > hectares
        order = np.lexsort((is_passed_over, classes))
        chosen = order[np.arange(len(order)) - np.searchsorted(classes, classes) < np.asarray(sizes)[classes]]
        return (rows[chosen], columns[chosen]), classes[chosen]

    def _find(self, classes: NDArray[Any], ranks: list[NDArray[Any]]) -> NDArray[np.int64]:
        """The rows and columns of the pixels that have these ranks in their classes."""
        windows, own_ranks = [], []
        for index, wanted in enumerate(ranks):
            entries = self._entry_classes == index
            pixels = np.bincount(self._entry_windows[entries], self._entry_pixels[entries]).astype(np.int64)
            windows.append(np.searchsorted(pixels.cumsum(), wanted, "right"))
            own_ranks.append(wanted - (pixels.cumsum() - pixels)[windows[-1]])
        by_window, within_window = defaultdict(list), np.concatenate(own_ranks)
        for candidate, number in enumerate(np.concatenate(windows).tolist()):
            by_window[number].append(candidate)
        candidates_in = {self._windows[number]: by_window[number] for number in sorted(by_window)}
        found = np.empty((2, len(classes)), np.int64)

        def find_in(window: Window) -> None:
            read, candidates = self._read(window), np.array(candidates_in[window])
            for index in np.unique(classes[candidates]):
                own = candidates[classes[candidates] == index]
                is_of_class = np.logical_or.reduce([read.values == one for one in self.values_of(index)])
                places = np.flatnonzero(is_of_class & read.has_data)[within_window[own]]
                rows, columns = np.divmod(places, window.width)
                found[:, own] = rows + window.row_off, columns + window.col_off

        list(self._for_each(find_in, list(candidates_in)))
        return found

    def _scan(self, context: Context) -> Iterator[_Counted]:
        seen: set[float] = set()
        for done, counted in enumerate(self._for_each(self._count, self._windows)):
            if not done % BATCH_WINDOWS:
                context.feedback.progress("counting", iteration=done, iterations=len(self._windows))
            seen.update(counted.values.tolist())
            if len(seen) > MAX_CLASSES:
                message = f"{self.map.name} has over {MAX_CLASSES:,} different values, as measurements do."
                raise Problem("BAD_DATA", message, "Give a map of classes.")
            yield counted

    def _for_each(self, work: Callable[[Window], T], windows: list[Window]) -> Iterator[T]:
        """On all threads, while the next batch of a remote map is fetched."""
        for start in range(0, len(windows), BATCH_WINDOWS):
            for window in windows[start + BATCH_WINDOWS if start else 0 : start + 2 * BATCH_WINDOWS]:
                self.host.prefetch(window)
            yield from self._pool.map(work, windows[start : start + BATCH_WINDOWS])

    def _read(self, window: Window) -> Read:
        read = self.map.read_onto(self.host, window)
        if not self._within:
            return read
        return Read(read.values, read.has_data & self._within.read_onto(self.host, window).has_data)

    def _count(self, window: Window) -> _Counted:
        values, has_data = self._read(window)
        if not has_data.any():
            return _Counted(np.empty(0, values.dtype), np.empty(0, np.int64), np.empty(0), 0)
        values, hectares = values[has_data], self.host.ground.hectares(window)
        self.thumbnail.paste(window.row_off, window.col_off, has_data, values)
        table, places = _numbered(values)
        pixels = np.bincount(places)
        sums = pixels * hectares if isinstance(hectares, float) else np.bincount(places, hectares[has_data])
        present = np.flatnonzero(pixels)
        return _Counted(table[present], pixels[present], sums[present], float(np.max(hectares)))


def _numbered(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """A table of values, and the place of each of these in it. Small whole numbers need no sorting."""
    lowest, highest = values.min().item(), values.max().item()
    if 0 <= lowest <= highest < MAX_TABLE_LENGTH:
        places = values.astype(np.intp)
        if values.dtype.kind != "f" or (places == values).all():
            return np.arange(int(highest) + 1).astype(values.dtype), places
    table = np.unique(values)
    return table, np.searchsorted(table, values)
