"""What `catherd check` and the reports say of a composite, and what it lacks. No pixel is read for it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window

from catherd.composites.composite import Composite
from catherd.composites.coverage import boxes_of
from catherd.composites.periods import UNDATED
from catherd.feedback import counted, listing
from catherd.problem import Problem
from catherd.scenes.places import footprint_of
from catherd.scenes.transfer import transfer_price

# Coverage is judged at about so many points, spread over the area.
PROBES, MAX_PROBED_PARTS = 4096, 1000
# Less of an area than this is put down to the ragged edges of scenes, which also move from date to date.
MIN_SHARE_WITHOUT_DATA, MIN_SHARE_FILLED = 0.01, 0.05


class Summary:
    def __init__(self, composite: Composite, windows: Sequence[Window] | None = None) -> None:
        """`windows` are those that will be read. By default, all."""
        self._composite, self._periods = composite, composite.periods
        self._windows = composite.blocks() if windows is None else windows
        self._scenes = composite.contents.scenes_under(composite.in_lattice(boxes_of(self._windows)))
        self._counts = np.bincount([period for _, period in self._scenes], minlength=len(self._periods))
        self.costs = composite.costs(self._windows)
        """Of each window."""
        self.bytes_to_read = sum(cost.bytes for cost in self.costs)
        self.cpu_seconds = sum(cost.cpu_seconds for cost in self.costs)

    def check(self, is_for_model: bool = False) -> None:
        """Tells of periods and places that have no scene.

        A model that is trained on filled gaps is validated on them too. But one that learnt from observations
        would be misled by a map's imagery that mostly lacks them.
        """
        feedback, (weights, seen, has_layer) = self._composite.feedback, self._coverage
        lacking = [name for name, is_reached in has_layer.items() if not is_reached.any()]
        if not self._windows or (self._periods and not self._scenes):
            what = f"the layer {lacking[0]}" if lacking else "a scene"
            message = f"No part of the area has {what}, so every pixel would be nodata."
            raise Problem("BAD_DATA", message, "Check the imagery's dates, and where it and the area lie.")
        if is_for_model and self._periods:
            self._check_periods(weights, seen)
        if gaps := self._period_gaps():
            feedback.warn("EMPTY_PERIODS", f"{gaps} Values there are filled in from the periods around them.")
        # A sample job counts its labels that have no imagery.
        if is_for_model and (holes := self._holes()):
            feedback.warn("NO_SCENE", f"{holes} Pixels there are nodata.")

    def facts(self) -> list[tuple[str, str]]:
        composite, days = self._composite, {scene.day for scene, _ in self._scenes if scene.day}
        imagery, features = composite.imagery, composite.features
        dated = f" on {counted(len(days), 'day')}, from {min(days)} to {max(days)}" if days else ""
        per_period = listing(map(str, self._counts), 40)
        facts = {
            "scenes": f"{len(self._scenes):,}{dated}" if imagery.bands else "",
            "periods": f"{len(self._periods):,} of {composite.recipe.every}. Scenes in each: {per_period}"
            if composite.recipe.every and self._periods
            else "",
            "mask": self._mask() if imagery.bands else "",
            "layers": listing(imagery.layers),
            "grid": str(composite.grid),
            "features": f"{len(features):,}: {listing(features)}",
            "to read": f"up to about {_size(self.bytes_to_read)}",
            "transfer": self._charge(),
            "compositing": f"about {counted(math.ceil(self.cpu_seconds), 'CPU second')}",
        }
        return [(label, text) for label, text in facts.items() if text]

    def to_json(self) -> dict[str, Any]:
        composite, (weights, seen, _) = self._composite, self._coverage
        grid = composite.grid
        periods = [
            {"scenes": int(count), "shareWithScene": round(float(weights @ own), 4)}
            | ({} if period == UNDATED else {"first": str(period.first), "last": str(period.last)})
            for period, count, own in zip(self._periods, self._counts, seen, strict=True)
        ]
        return {
            "scenes": len(self._scenes),
            "periods": periods,
            "grid": {
                "crs": composite.contents.lattice.crs,
                "transform": list(grid.transform[:6]),
                "width": grid.width,
                "height": grid.height,
            },
            "features": composite.features,
            "bytesToRead": self.bytes_to_read,
            "cpuSeconds": round(self.cpu_seconds, 1),
        }

    def _check_periods(self, weights: NDArray[Any], seen: NDArray[np.bool_]) -> None:
        was_empty = set(self._composite.recipe.empty_periods or ())
        learnt = [number for number in range(len(self._periods)) if number + 1 not in was_empty]
        mapped = weights * seen.any(axis=0)
        is_mostly_filled = (~seen[learnt]).sum(axis=0) > len(learnt) / 2
        if mapped @ is_mostly_filled > mapped.sum() / 2:
            lacking = [number for number in learnt if mapped @ seen[number] < mapped.sum()]
            cause = (
                f"Of the {counted(len(learnt), 'period')} that the model learnt from, most have no scene in "
                f"most of the area, so their values would be made up: {self._named(lacking)}."
            )
            remedy = (
                "Give imagery that covers those dates, or train a model on just the dates that it covers."
            )
            self._composite.feedback.refuse("EMPTY_PERIODS", cause, remedy)

    def _period_gaps(self) -> str:
        weights, seen, _ = self._coverage
        empty = np.flatnonzero(self._counts == 0).tolist()
        shares = (~seen & seen.any(axis=0)) @ weights
        partly = [
            number for number in np.flatnonzero(shares >= MIN_SHARE_FILLED).tolist() if number not in empty
        ]
        sentences = [f"There is no scene in {self._named(empty)}."] if empty else []
        if partly:
            sentences.append(
                f"Up to {shares[partly].max():.0%} of the area has no scene in {self._named(partly)}."
            )
        return " ".join(sentences)

    def _holes(self) -> str:
        (weights, seen, has_layer), (points, _) = self._coverage, self._probes
        reached = {"has no scene": seen.any(axis=0)} if self._periods else {}
        reached |= {f"lacks the layer {name}": own for name, own in has_layer.items()}
        sentences = []
        for lack, is_reached in reached.items():
            if (share := weights @ ~is_reached) >= MIN_SHARE_WITHOUT_DATA:
                box = ", ".join(f"{edge:.4f}" for edge in shapely.total_bounds(points[~is_reached]))
                sentences.append(f"About {min(share, 0.99):.0%} of the area {lack}, within [{box}].")
        return " ".join(sentences)

    def _named(self, numbers: list[int]) -> str:
        names = listing((f"{number + 1} ({self._periods[number]})" for number in numbers), 6)
        return f"period{'s' * (len(numbers) > 1)} {names}"

    def _mask(self) -> str:
        if not (mask := self._composite.imagery.mask):
            return "none"
        kept = [f"is one of {listing(map(str, mask.keep))}"] if mask.keep else []
        unset = [f"has none of the bits {listing(map(str, mask.bits))}"] if mask.bits else []
        return f"clear where {mask.band} {' and '.join(kept + unset)}"

    def _charge(self) -> str:
        if not (usd := self.bytes_to_read * transfer_price(self._composite.imagery, region=None)):
            return ""
        return (
            f"at your account's cost: next to nothing from the bucket's own region, and about "
            f"{usd:,.2f} USD more from another"
        )

    @cached_property
    def _probes(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        area = self._composite.area
        if area is None:
            area = shapely.union_all([footprint_of(one) for one in self._composite.contents.placements])
        return _spread_over(area)

    @cached_property
    def _coverage(self) -> tuple[NDArray[np.float64], NDArray[np.bool_], dict[str, NDArray[np.bool_]]]:
        """Each probe's share of the area, whether it has a scene in each period, and whether each layer."""
        points, weights = self._probes
        tree, seen = shapely.STRtree(points), np.zeros((len(self._periods), len(points)), bool)
        for footprint, period in {(scene.footprint, period) for scene, period in self._scenes}:
            seen[period, tree.query(shapely.from_wkt(footprint), "intersects")] = True
        has_layer = {}
        for name, tiles in self._composite.imagery.layers.items():
            has_layer[name] = np.zeros(len(points), bool)
            for tile in tiles:
                has_layer[name][tree.query(footprint_of(tile.placement), "intersects")] = True
        return weights, seen, has_layer


def _spread_over(area: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Points in it, and the share of it that each stands for. Lone points all count alike."""
    parts = shapely.get_parts(area)
    parts = parts[np.argsort(-shapely.area(parts), kind="stable")]
    rest = parts[MAX_PROBED_PARTS:]
    step = max(len(rest) // MAX_PROBED_PARTS, 1)
    parts = np.concatenate([parts[:MAX_PROBED_PARTS], rest[::step]])
    has_area = bool(shapely.area(parts[0]))
    sizes = shapely.area(parts) if has_area else np.ones(len(parts))
    sizes[MAX_PROBED_PARTS:] *= step
    points, weights = [], []
    for part, share in zip(parts, sizes / sizes.sum(), strict=True):
        (west, south, east, north), count = part.bounds, math.isqrt(int(PROBES * share)) if has_area else 0
        steps = (np.arange(count) + 0.5) / max(count, 1)
        x, y = np.meshgrid(west + (east - west) * steps, south + (north - south) * steps)
        is_inside = shapely.contains_xy(part, x, y)
        own = shapely.points(x[is_inside], y[is_inside]) if is_inside.any() else [part.point_on_surface()]
        points += list(own)
        weights += [share / len(own)] * len(own)
    return np.array(points), np.array(weights)


def _size(size_bytes: int) -> str:
    return (
        f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{math.ceil(size_bytes / 1e5) / 10:,.1f} MB"
    )
