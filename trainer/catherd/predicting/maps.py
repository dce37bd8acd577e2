"""Makes a map from any source: in this container, or as a plan for its parts."""

import time
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from rasterio.windows import Window

from catherd.entry import Context
from catherd.feedback import counted
from catherd.parts.sizing import cost_facts, needs_plan
from catherd.parts.steps import Division
from catherd.predicting.drawing import Drawing
from catherd.predicting.estimate import JOINED_SIDE, Estimate, Part
from catherd.predicting.job import Predicted
from catherd.predicting.kind import Predict
from catherd.predicting.map_files import check_map
from catherd.predicting.map_parts import WholeMap, divided, joined_map
from catherd.predicting.model import Model, ModelFacts
from catherd.predicting.preparing import Prepared
from catherd.predicting.reader import Cost, MapSource
from catherd.predicting.scan import Scan
from catherd.problem import Problem
from catherd.results.checked import Checked
from catherd.results.summary import describe_source

if TYPE_CHECKING:
    from catherd.predicting.region import Region

# `catherd check` reads no more than this of a recipe's imagery, so that it answers within seconds.
MAX_CHECKED = Cost(size_bytes=100e6, cpu_seconds=5)
# A shorter sample is mostly the opening of files, and tells little of the speed.
MIN_TIMED_CPU_SECONDS = 2


class Map:
    def __init__(self, facts: ModelFacts, spec: Predict, context: Context) -> None:
        if facts.embeddings:
            message = "The model has embedding features, which no band can hold."
            raise Problem("BAD_DATA", message, "Use predict.data.")
        self._facts, self._spec, self._context = facts, spec, context
        self._region, self._source = _open(facts, spec, context)
        source = self._source
        self._frame = Window(0, 0, source.grid.width, source.grid.height)
        self._outline = self._region.on(source.grid) if self._region else None
        self._scan = Scan(source.reader, self._frame, self._outline, is_sampled=True)
        if not self._scan.patches:
            message = "No pixel of the region has imagery."
            raise Problem("BAD_DATA", message, "Check predict.region, and where the imagery lies.")
        if outline := self._outline:
            if not any(outline.inside(window).any() for _, window in self._scan.patches):
                message = f"The region holds no pixel's centre. The imagery has {source.grid}."
                raise Problem("BAD_DATA", message, "Give a larger region.")
            self._frame = self._on_blocks(outline.trim(self._frame))
        self._grid = source.grid.at(self._frame)
        self._survey = source.survey(self._scan.patches)

    def files(self) -> list[dict[str, Any]]:
        region = self._region.sources if self._region else []
        return [*self._source.files(), *(describe_source("region", one) for one in region)]

    def describe(self) -> dict[str, Any]:
        tiles = len(self._source.reader.stacks)
        return {
            "grid": str(self._grid) + (f", from {counted(tiles, 'tile')}" if tiles > 1 else ""),
            **({"region": self._region.name} if self._region else {}),
            **self._survey.described,
            **({"imageryFacts": dict(self._survey.facts)} if self._survey.facts else {}),
        }

    def check(self) -> Checked:
        estimate, unjudged = self._estimate, None
        parts = estimate.parts(self._frame)
        if not self._spec.rasters and not self._facts.profiles:
            unjudged = "the features' values, since the sample job has yet to read the training's"
        elif not self._judge_quickly():
            unjudged = "the features' values, which take long to read. The job does so before its long work"
        seconds = [estimate.seconds(part.cost) for part in parts]
        found, facts = cost_facts(seconds, estimate.total.size_bytes, self._context.spec.resources)
        return Checked(found, [*self._survey.facts, ("not checked", unjudged), *facts])

    def predict(self, model: Model) -> Predicted | Division:
        context, whole = self._context, WholeMap.of(self._grid, self._frame, self._survey)
        if context.split:
            parts = self._estimate.parts(self._frame)
            if needs_plan(len(parts), self._estimate.total.size_bytes * self._source.transfer_price):
                return self._divide(model, whole, parts)
        drawing = Drawing(model, self._scan, self._grid, self._frame, self._frame, context)
        drawing.run(self._source.judge)
        predicted = joined_map(model, self._grid, whole, [str(context.scratch)], context)
        return replace(predicted, details=predicted.details | {"incompletePixels": drawing.incomplete_pixels})

    @cached_property
    def _estimate(self) -> Estimate:
        return Estimate(self._source, self._scan, self._facts, self._context)

    def _divide(self, model: Model, whole: WholeMap, parts: list[Part]) -> Division:
        """The whole map is judged here, on the sample that an unsplit job takes. No part judges anything."""
        check_map(model, self._spec, self._grid)
        self._context.feedback.progress("planning")
        slowness = self._judge_and_time(model)
        seconds = [self._estimate.seconds(part.cost, slowness) for part in parts]
        return divided(whole, parts, seconds, self._outline, self._source)

    def _judge_and_time(self, model: Model) -> float:
        """Predicts the sample too, and gives the work that this took over the estimated."""
        scan, pixels = self._scan, []

        def predict(_: object, piece: Window, prepared: Prepared) -> None:
            model.predict(prepared.predictable(), scan.reader.threads_each, self._spec.probabilities)
            pixels.append(piece.width * piece.height)

        began = time.process_time()
        with closing(scan.run(predict)) as results:
            samples = scan.take_samples(results)
        spent = time.process_time() - began
        self._source.judge(samples)
        # The threads have gone beyond the sample by now.
        expected = self._estimate.cpu_seconds_of_first(sum(pixels))
        return spent / expected if spent >= MIN_TIMED_CPU_SECONDS else 1

    def _judge_quickly(self) -> bool:
        """As the job would, or not at all."""
        scan = self._scan
        count = len(scan.patches) if self._spec.rasters else self._estimate.count_within(MAX_CHECKED)
        if count < len(scan.sampled):
            return False
        with closing(scan.run(lambda *_: None)) as results:
            samples = scan.take_samples(islice(results, count))
        if scan.has_sample:
            self._source.judge(samples)
        return scan.has_sample

    def _on_blocks(self, frame: Window) -> Window:
        """A large map begins at a corner of the source's blocks, so that its parts share none of them."""
        up, left = (
            (start - corner) % side if side <= JOINED_SIDE and end - start > 2 * JOINED_SIDE else 0
            for (start, end), corner, side in zip(
                frame.toranges(), self._source.block_corner, self._source.block_shape, strict=True
            )
        )
        return Window(frame.col_off - left, frame.row_off - up, frame.width + left, frame.height + up)


def _open(facts: ModelFacts, spec: Predict, context: Context) -> tuple["Region | None", MapSource]:
    """Imports only what this job needs: geometry takes a while to load."""
    region = None
    if spec.region is not None:
        from catherd.predicting.region import read_region

        region = read_region(spec.region, context)
    if spec.rasters:
        from catherd.predicting.on_rasters import Rasters

        return region, Rasters(facts, spec, context)
    from catherd.predicting.on_imagery import OwnImagery

    return region, OwnImagery(facts, spec, region and region.area, context)
