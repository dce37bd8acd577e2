"""Carries out the recipe for the pixels of one place.

All arithmetic is in float64, pixel by pixel, and is rounded to float32 once at the end. Scenes that a place
skips, and the type in which it sorts, change nothing of that. So a pixel is the same in any place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.composites.decoded import Decoded
from catherd.composites.files import OpenScene, Reading
from catherd.composites.indices import Index
from catherd.composites.medians import fill_gaps, middle_two
from catherd.composites.resampling import Place

Day = list[OpenScene]
"""The scenes of one solar day. The first that has an observation of a pixel gives it."""


@dataclass(frozen=True)
class Features:
    values: NDArray[np.float32]
    """By feature and pixel. NaN at a pixel without data, and where an index has no value."""
    has_data: NDArray[np.bool_]
    clear: NDArray[np.uint16]
    """The number of observations, by period and pixel."""


@dataclass(frozen=True)
class Ingredients:
    """What lies under a window."""

    periods: list[list[Day]]
    layers: dict[str, list[OpenScene]]

    def scenes(self) -> Iterator[OpenScene]:
        for scenes in (*(day for days in self.periods for day in days), *self.layers.values()):
            yield from scenes


@dataclass(frozen=True)
class Compositor:
    bands: list[str]
    indices: list[Index]
    decoded: Decoded

    def features(self, place: Place, ingredients: Ingredients) -> Features:
        periods = len(ingredients.periods)
        bands = np.empty((len(self.bands), periods, place.size))
        layers = np.empty((len(ingredients.layers), place.size))
        clear = np.zeros((periods, place.size), np.uint16)
        # Pixels without an observation hold whatever was in memory, until they are set to NaN.
        with np.errstate(all="ignore"):
            for period, days in enumerate(ingredients.periods):
                clear[period] = self._median(place, days, bands[:, period])
            has_data = np.asarray(clear.any(axis=0)) if periods else np.ones(place.size, bool)
            for number, tiles in enumerate(ingredients.layers.values()):
                has_data &= self._median(place, [tiles] if tiles else [], layers[number : number + 1]) > 0
            fill_gaps(bands, clear > 0)
            named = dict(zip([*self.bands, *ingredients.layers], [*bands, *layers], strict=True))
            values = self._rounded(bands, layers, named)
        if not has_data.all():
            np.copyto(values, np.nan, where=~has_data)
        return Features(values, has_data, clear)

    def _rounded(
        self, bands: NDArray[Any], layers: NDArray[Any], named: dict[str, Any]
    ) -> NDArray[np.float32]:
        """With the indices between the bands and the layers."""
        periods, pixels = max(bands.shape[1], 1), bands.shape[2]
        count = (len(bands) + len(self.indices)) * periods
        values = np.empty((count + len(layers), pixels), np.float32)
        series = values[:count].reshape(-1, periods, pixels)
        if len(bands):
            series[: len(bands)] = bands
        values[count:] = layers
        for index, out in zip(self.indices, series[len(bands) :], strict=True):
            out[:] = named[index.name] = index.of(named)
            np.copyto(out, np.nan, where=np.isinf(out))
        return values

    def _median(self, place: Place, days: list[Day], out: NDArray[np.float64]) -> NDArray[np.uint16]:
        """Into `out`, by band and pixel. Gives the number of observations.

        Where all scenes have the same units, their stored numbers are sorted, and just the middle two scaled.
        """
        scenes = [scene for day in days for scene in day]
        units = {tuple((band.scale, band.offset) for band in scene.bands) for scene in scenes}
        dtypes = {band.dtype for scene in scenes for band in scene.bands}
        dtype = np.result_type(*dtypes) if len(units) == 1 else None
        observed = [found for day in days if (found := self._observation(place, day, dtype))]
        counts = np.zeros(place.size, np.uint16)
        if not observed:
            return counts
        observations, is_valid = map(list, zip(*observed, strict=True))
        for valid in is_valid:
            counts += valid
        lower, upper = middle_two(observations, is_valid)
        other = np.empty(place.size)
        for band, (scale, offset) in enumerate(units.pop() if dtype else [(1, 0)] * len(out)):
            _scale(lower[band], scale, offset, out[band])
            if lower is not upper:
                out[band] += _scale(upper[band], scale, offset, other)
                out[band] *= 0.5
        return counts

    def _observation(
        self, place: Place, day: Day, dtype: np.dtype[Any] | None
    ) -> tuple[NDArray[Any], NDArray[np.bool_]] | None:
        """Its bands, and where it counts. They are as stored, or without a `dtype` in their units."""
        found = None
        for scene in day:
            is_valid = ~found[1] if found else np.ones(place.size, bool)
            if scene.mask and is_valid.any():
                is_valid &= self.clear_pixels(place, scene.mask)
            if not is_valid.any():
                continue
            values = np.empty((len(scene.bands), place.size), dtype or np.float64)
            for band, out in zip(scene.bands, values, strict=True):
                self._gather(place, band, out, is_valid)
                if not dtype:
                    _scale(out, band.scale, band.offset, out)
            if found:
                np.copyto(found[0], values, where=is_valid)
                found = found[0], found[1] | is_valid
            elif is_valid.any():
                found = values, is_valid
        return found

    def clear_pixels(self, place: Place, mask: Reading) -> NDArray[np.bool_]:
        is_clear, picks = np.zeros(place.size, bool), place.picks(mask.file.layout)
        for part in picks.parts:
            picks.copy(part, self.decoded.plane(mask.file, part.block, mask.plane).values, is_clear)
        return is_clear

    def _gather(self, place: Place, band: Reading, out: NDArray[Any], is_valid: NDArray[np.bool_]) -> None:
        """Also takes the pixels that have no value out of `is_valid`."""
        picks = place.picks(band.file.layout)
        is_valid &= picks.is_inside
        for part in picks.parts:
            plane = self.decoded.plane(band.file, part.block, band.plane)
            picks.copy(part, plane.values, out)
            if plane.has_value is not None:
                has_value = np.ones(place.size, bool)
                picks.copy(part, plane.has_value, has_value)
                is_valid &= has_value


def _scale(stored: NDArray[Any], scale: float, offset: float, out: NDArray[Any]) -> NDArray[Any]:
    np.multiply(stored, scale, out=out, dtype=np.float64)
    # Also an offset of 0, which turns -0.0 into 0.0. Sorting could give either.
    out += offset
    return out
