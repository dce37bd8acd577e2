"""Decides each scene's offset of reflectance by itself, and checks it against the scene's pixels."""

import math

import numpy as np

from catherd.feedback import Feedback, counted, listing, quoted
from catherd.scenes import baselines
from catherd.scenes.baselines import ADDED, FIRST_BASELINE, darkest_band, is_dark, levels_of
from catherd.scenes.draft import Draft, Series, each_scene
from catherd.scenes.glances import values_of
from catherd.scenes.known import SENTINEL_2, SENTINEL_SCALE
from catherd.storage.sources import Fetcher

# Even over water, half of a scene is not darker than this.
MIN_MEDIAN_REFLECTANCE = -0.04
# A larger scale gives something else than reflectance.
MAX_SCALE = 0.001


def settle_sentinel_offsets(series: Series, is_given: bool, fetcher: Fetcher) -> None:
    """`is_given` says that the recipe has an offset, which will replace them all."""
    light, feedback = series.reflectance_bands, fetcher.feedback
    darkest = darkest_band(light)
    scenes = [scene for scene in series.scenes if scene.assets[darkest].is_stored_whole]
    told = [scene for scene in scenes if _is_told(scene, darkest, series)]
    is_due = each_scene(lambda scene: _is_due(scene, darkest, feedback), told, fetcher)
    untold = [scene for scene in scenes if scene not in is_due and not scene.assets[darkest].offset]
    if series.product is SENTINEL_2:
        shown = baselines.compare(untold, series, fetcher)
        is_due |= {scene: baselines.assume(scene, light) for scene in untold} | shown
    elif not series.product and len(untold) > 1:
        _refuse_mixture(baselines.compare(untold, series, fetcher), _advice(series), feedback)
    if is_given:
        _refuse_mixture(is_due, "Remove `offset`: each scene then gets its own.", feedback)
    elif is_due:
        count = f"{sum(is_due.values()):,} of {counted(len(is_due), 'scene')}"
        feedback.say(f"Sentinel-2's offset of {ADDED} is taken off {count}.")
    for scene, has in is_due.items():
        for asset in (scene.assets[name] for name in light if scene.assets[name].is_stored_whole):
            asset.scale = asset.scale or SENTINEL_SCALE
            asset.offset = tidy(-ADDED * asset.scale) if has else 0


def check_offsets(series: Series, is_given: bool, fetcher: Fetcher) -> None:
    """An offset that is taken off numbers that do not have it leaves much of a scene below 0."""
    darkest = darkest_band(series.reflectance_bands)

    def is_wrong(scene: Draft) -> bool:
        asset = scene.assets[darkest]
        scale, offset = asset.scale or 1, asset.offset or 0
        if math.isclose(offset, -ADDED * scale):
            return is_given and is_dark(levels_of(values_of(asset)), despite_catalogue=True)
        if offset >= 0 or scale > MAX_SCALE or not (values := values_of(asset)).size:
            return False
        return bool(np.median(values) * scale + offset < MIN_MEDIAN_REFLECTANCE)

    if wrong := [scene for scene, is_so in each_scene(is_wrong, series.scenes, fetcher).items() if is_so]:
        cause = (
            f"With an offset of {wrong[0].assets[darkest].offset:g}, much of {quoted(darkest)} is below 0 in "
            f"{counted(len(wrong), 'scene')}: {_ids(wrong)}. No reflectance is."
        )
        remedy = "Remove `offset`." if is_given else "Give the `scale` and `offset` that are true of them."
        fetcher.feedback.refuse("WRONG_OFFSET", cause, remedy)


def tidy(number: float) -> float:
    """Without the last digits that a product of two numbers gets."""
    return float(f"{number:.12g}")


def _is_told(scene: Draft, darkest: str, series: Series) -> bool:
    """Whether its catalogue or its file says if it has Sentinel-2's offset."""
    asset = scene.assets[darkest]
    if series.product is not SENTINEL_2:
        return np.allclose([asset.scale or 1, asset.offset or 0], [SENTINEL_SCALE, -ADDED * SENTINEL_SCALE])
    has_baseline = series.is_catalogued and scene.baseline is not None
    return has_baseline or scene.is_offset_applied is not None or asset.offset is not None


def _is_due(scene: Draft, darkest: str, feedback: Feedback) -> bool:
    asset = scene.assets[darkest]
    is_declared = (scene.baseline or 0) >= FIRST_BASELINE if asset.offset is None else asset.offset != 0
    if scene.is_offset_applied or not is_declared:
        return False
    # Earth Search's "not applied" is often wrong.
    is_doubtful = scene.is_offset_applied is not None
    levels = levels_of(values_of(scene.witness or asset, thoroughly=is_doubtful))
    if is_dark(levels, despite_catalogue=not is_doubtful):
        feedback.say(f"{scene.id} is said to have {ADDED} added, but its pixels show that it has not.")
        return False
    return True


def _advice(series: Series) -> str:
    if series.is_catalogued:
        return "Declare each item's scale and offset in its assets, or use a known collection."
    lines = "`collection: sentinel-2-l2a`" + ("" if series.mask else " and `mask: false`")
    return f"If they are {SENTINEL_2.name}, add {lines}, and give no `offset`: each then gets its own."


def _refuse_mixture(has_offset: dict[Draft, bool], remedy: str, feedback: Feedback) -> None:
    raised, others = ([scene for scene, has in has_offset.items() if has is one] for one in (True, False))
    if raised and others:
        cause = (
            f"The numbers of {counted(len(raised), 'scene')} have {ADDED} added, as Sentinel-2's have from "
            f"baseline 04.00 ({_ids(raised)}). Those of {len(others):,} have not ({_ids(others)})."
        )
        feedback.refuse("MIXED_UNITS", cause, remedy)


def _ids(scenes: list[Draft]) -> str:
    return listing((scene.id for scene in scenes), 3)
