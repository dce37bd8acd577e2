"""A recipe: which imagery to read, and how to turn it into features. It is a spec's `imagery` block."""

from collections.abc import Iterable

from msgspec import structs

from catherd.contract import Document
from catherd.names import glob_matches

ByName = float | dict[str, float] | None
"""One number for all, or numbers by names and globs."""
Region = str | tuple[float, float, float, float]
"""The location of a file of polygons, or west, south, east and north in degrees."""

_UNITS = ("scale", "offset", "nodata")


class Mask(Document, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    band: str
    keep: list[int] | None = None
    """The values of clear pixels."""
    bits: list[int] | None = None
    """A pixel with any of these bits set is not clear."""


class Lattice(Document, frozen=True, forbid_unknown_fields=True):
    """The pixels that a recipe was read on. They continue without end in each direction."""

    crs: str
    transform: tuple[float, float, float, float, float, float]
    """As in STAC's `proj:transform`."""
    bounds: tuple[float, float, float, float]
    """Of what was read, in the lattice's own coordinates. A job that reaches into them keeps the lattice."""


class Recipe(Document, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """None is what the spec leaves unsaid, so that a prediction can replace a part of its model's recipe."""

    stac: list[str] | None = None
    collection: str | None = None
    files: list[str] | None = None
    layers: dict[str, str] | None = None
    dates: tuple[str, str] | None = None
    bands: list[str] | None = None
    scale: ByName = None
    offset: ByName = None
    nodata: ByName = None
    mask: Mask | bool | None = None
    every: str | None = None
    indices: dict[str, str] | None = None
    crs: str | None = None
    resolution: float | None = None
    lattice: Lattice | None = None
    """No spec has this or those below. They complete the recipe that samples and models carry."""
    empty_periods: list[int] | None = None
    """The numbers, from 1, of the periods in which the samples had no scene."""
    days_of_year: list[int] | None = None
    """Without `every`: those of the samples' scenes, from 1. They tell the season, as `dates` may not."""
    layer_features: list[str] | None = None
    """What the layers gave, where a file with several bands gave a feature for each."""

    @property
    def layer_names(self) -> list[str]:
        return self.layer_features or list(self.layers or {})

    def replaced_by(self, other: "Recipe") -> "Recipe":
        """With what the other says, and without what was true only of that which it replaces."""
        own = structs.asdict(self)
        said = {name: value for name, value in structs.asdict(other).items() if value is not None}
        changed = {name for name, value in said.items() if value != own[name]}
        outdated = {"lattice"} if changed & {"stac", "collection", "files", "crs", "resolution"} else set()
        if self.stac and other.files:
            outdated |= {"stac", "collection"}
        if other.stac:
            outdated |= {"files"}
        # Other files are taken to be like the first, whereas a catalogue says what is true of its own.
        if "collection" in changed or outdated & {name for name in ("stac", "files") if own[name]}:
            outdated |= {*_UNITS, "mask"}
        if other.layers:
            said["layers"] = (self.layers or {}) | other.layers
        merged = own | dict.fromkeys(outdated) | said
        for unit in _UNITS:
            merged[unit] = self._with_layers(own[unit], merged[unit])
        return Recipe(**merged)

    def _with_layers(self, old: ByName, new: ByName) -> ByName:
        """What was said of a layer holds until something else is said of that layer."""
        if not isinstance(old, dict) or new is old or (new is not None and not self.bands):
            return new
        by_name = dict.fromkeys(self.bands or (), new) if isinstance(new, int | float) else new or {}
        kept = {
            layer: old[max(keys, key=lambda key: (key == layer, len(key)))]
            for layer in self.layer_names
            if (keys := self._matching(layer, old)) and not self._matching(layer, by_name)
        }
        return by_name | kept if kept else new

    def _matching(self, layer: str, keys: Iterable[str]) -> list[str]:
        names = [*(self.bands or ()), *self.layer_names]
        return [key for key in keys if layer in ([key] if key in names else glob_matches(key, names))]
