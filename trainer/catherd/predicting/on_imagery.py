"""The imagery that a model's recipe names, as the source of a map."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np
from rasterio.windows import Window

from catherd.composites.composite import Composite
from catherd.composites.coverage import boxes_of
from catherd.composites.features import Features
from catherd.composites.summary import Summary
from catherd.contract import SNAPSHOT_URI_VARIABLE, Document
from catherd.entry import Context
from catherd.feedback import listing
from catherd.imagery.pixels import Pixels, shared_by
from catherd.parts.folder import decoded
from catherd.predicting import own_recipe
from catherd.predicting.imagery_verdict import Band, judge_imagery
from catherd.predicting.kind import Predict
from catherd.predicting.model import ModelFacts
from catherd.predicting.preparing import Preparer
from catherd.predicting.reader import Cost, Patch, Reader, Survey
from catherd.predicting.sample import Sample
from catherd.predicting.scaling import Scaling, scalings_for
from catherd.predicting.stack import Stack
from catherd.problem import Problem
from catherd.recipe import Recipe
from catherd.scenes import listing as scene_list
from catherd.scenes.pinning import pinned_scenes, sign
from catherd.scenes.places import Placement, footprint_of
from catherd.scenes.scene import Imagery
from catherd.scenes.secrets import without_secrets
from catherd.scenes.transfer import transfer_price
from catherd.storage.locations import Location

T = TypeVar("T")

# Of a composite's summary. The map's own figures count its region and its model too.
_TOLD_BY_THE_MAP = ("grid", "features", "to read", "compositing", "bytesToRead", "cpuSeconds")


class _Settled(Document, frozen=True):
    recipe: Recipe
    extent: tuple[int, int, int, int]
    placement: Placement
    imagery: Imagery


class OwnImagery:
    def __init__(self, facts: ModelFacts, spec: Predict, area: Any, context: Context) -> None:
        """`area` is in degrees, or None for all of the files."""
        self._facts, self._feedback = facts, context.feedback
        self._trained = trained = own_recipe.trained_recipe(facts)
        recipe = own_recipe.recipe_for(trained, spec)
        own_recipe.check_same_features(trained, recipe, context.feedback)
        own_recipe.check_locations(trained, recipe, context)
        imagery = _found(recipe, area, spec, context)
        own_recipe.check_mask(trained, spec, is_masked=imagery.mask is not None)
        self._composite = composite = _composite(recipe, imagery, area, context)
        self._stored_recipe = without_secrets(composite.recipe, imagery.signed_catalogues)
        own_recipe.check_same_names(trained, composite.recipe)
        own_recipe.check_scene_days(trained, spec, composite.days_of_year, context.feedback)
        self.grid, self.block_shape = composite.grid, composite.block_shape
        self.block_corner = composite.block_origin
        self.transfer_price = transfer_price(imagery, context.env.get("AWS_REGION"))
        self.reader: Reader = _CompositeReader(composite, facts, spec, context)

    def survey(self, patches: list[Patch]) -> Survey:
        composite = self._composite
        summary = Summary(composite, [window for _, window in patches])
        summary.check(is_for_model=True)
        origins = {name: f"layer {name}" for name in composite.imagery.layers}
        for name, features in composite.series.items():
            formula = (composite.recipe.indices or {}).get(name)
            periods = [f", {period}" if self._dates else "" for period in composite.periods] or [""]
            origins |= {
                feature: f"{formula or f'median of {name}'}{period}"
                for feature, period in zip(features, periods, strict=True)
            }
        described = {
            "matchedBy": "recipe",
            "pairing": {name: origins[name] for name in self._facts.features},
            "recipe": msgspec.to_builtins(self._stored_recipe),
            "imagery": {
                name: value for name, value in summary.to_json().items() if name not in _TOLD_BY_THE_MAP
            },
        }
        facts = [("imagery", _names_of(self._stored_recipe)), *summary.facts()]
        results = {scene_list.FILE_NAME: scene_list.scenes_json(composite.imagery)}
        return Survey(
            described, [fact for fact in facts if fact[0] not in _TOLD_BY_THE_MAP], results, self._dates
        )

    def files(self) -> list[dict[str, Any]]:
        """They are in scenes.json."""
        return []

    def costs(self, patches: list[Patch]) -> list[Cost]:
        return [Cost(*one) for one in self._composite.costs([window for _, window in patches])]

    def judge(self, samples: list[Sample]) -> None:
        composite, imagery, recipe = self._composite, self._composite.imagery, self._composite.recipe
        bands = [Band.of(name, [name], tiles) for name, tiles in imagery.layers.items()]
        # A catalogue says what its numbers mean, and each scene was checked against its pixels.
        is_settled = recipe.stac and all(
            getattr(recipe, field) == getattr(self._trained, field)
            for field in ("stac", "collection", "scale", "offset")
        )
        for name in [] if is_settled else imagery.bands:
            bands.append(Band.of(name, composite.series[name], [one.assets[name] for one in imagery.scenes]))
        judge_imagery(samples[0], bands, recipe, self._feedback)

    def settled(self) -> bytes:
        composite = self._composite
        recipe, placement = self._stored_recipe, Placement.of(self.grid)
        return msgspec.json.encode(_Settled(recipe, composite.extent, placement, composite.imagery))

    @cached_property
    def _dates(self) -> tuple[str, str] | None:
        composite = self._composite
        if not any(scene.day for scene in composite.imagery.scenes):
            return None
        return str(composite.periods[0].first), str(composite.periods[-1].last)


def reader_for_part(content: bytes, place: Window, facts: ModelFacts, context: Context) -> Reader:
    """With only the scenes that reach into the part."""
    spec, settled = context.block(Predict), decoded(content, _Settled, "The list of scenes")
    # Footprints cut the corners of curved edges. A scene too many costs nothing, as it is never opened.
    margin_pixels = 2 + max(place.width, place.height) / 50
    area = footprint_of(Placement.of(settled.placement.grid.at(place)), margin_pixels)
    signed = own_recipe.recipe_for(own_recipe.trained_recipe(facts), spec)
    imagery = sign(settled.imagery.within(area), signed, area, context.folder, context.fetcher)
    composite = _composite(settled.recipe, imagery, area, context, settled.extent)
    return _CompositeReader(composite, facts, spec, context)


class _CompositeReader:
    threads_each = 1

    def __init__(self, composite: Composite, facts: ModelFacts, spec: Predict, context: Context) -> None:
        self._composite, grid, (top, left) = composite, composite.grid, composite.block_origin
        self._rows = [composite.features.index(name) for name in facts.features]
        self.inputs: Mapping[str, Location] = composite.imagery.files()
        self._blocks = composite.blocks()
        self._boxes = boxes_of(self._blocks)
        scalings = scalings_for(dict.fromkeys(facts.features, Scaling()), spec, facts)
        preparer = Preparer(facts, [scalings[name] for name in facts.numeric], [], context.feedback.accepted)
        place = Window(left, top, grid.width - left, grid.height - top)
        self.stacks = [Stack(place, composite.piece_shape, scalings, preparer)]

    def patches(self, within: Window) -> list[Patch]:
        [box], composite = boxes_of([within]), self._composite
        is_near = ((self._boxes[:, :2] <= box[2:]) & (self._boxes[:, 2:] >= box[:2])).all(axis=1)
        windows = [shared_by(self._blocks[index], within) for index in np.flatnonzero(is_near)]
        has_data = composite.contents.may_have_data(composite.in_lattice(boxes_of(windows)))
        return [Patch(self.stacks[0], window) for window, has in zip(windows, has_data, strict=True) if has]

    def read(
        self, patches: list[Patch], consume: Callable[[Stack, Window, Pixels], T]
    ) -> Generator[list[T], None, None]:
        def take(piece: Window, features: Features) -> T:
            values = [features.values[row] for row in self._rows]
            return consume(self.stacks[0], piece, Pixels(values, [None] * len(values)))

        with closing(self._composite.scan([window for _, window in patches], take)) as results:
            yield from (pieces for _, pieces in results)


def _found(recipe: Recipe, area: Any, spec: Predict, context: Context) -> Imagery:
    context.feedback.say(f"The imagery is {_names_of(recipe)}.")
    try:
        return pinned_scenes(
            recipe, area, context.folder, context.fetcher, context.env.get(SNAPSHOT_URI_VARIABLE)
        )
    except Problem as problem:
        said = spec.imagery or Recipe()
        if problem.transient or said.stac or said.files:
            raise
        remedy = f"{problem.remedy} This is the model's own imagery: predict.imagery replaces parts of it."
        raise Problem(problem.code, problem.message, remedy) from problem


def _composite(
    recipe: Recipe, imagery: Imagery, area: Any, context: Context, extent: Any = None
) -> Composite:
    memory_mib = context.spec.resources.memory_mib
    return Composite(recipe, imagery, area, context.fetcher, context.threads, memory_mib, extent)


def _names_of(recipe: Recipe) -> str:
    names = listing((Location(location).name for _, location in own_recipe.locations_of(recipe)), 6)
    return f"{recipe.collection} in {names}" if recipe.collection else names
