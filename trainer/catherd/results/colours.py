"""The colour of each class: the one that the spec gives, or one that fits its name, or any distinct one."""

import colorsys
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, islice

import numpy as np

from catherd.feedback import listing, quoted
from catherd.imagery.legend import Colour
from catherd.problem import Problem
from catherd.tasks.labels import Label

# Shades of a cover, and the words for it, in the singular and without accents. The first that fits counts,
# so a flooded forest is a wetland, and water melons are a crop.
_COVERS = {
    "00a884 5fd4b4 007a63": "mangrove manglar mangue",
    "e75480 ff8fab": "melon watermelon",
    "7fd6d0 4fb0a8 b5ebe6": "rice paddy riz arroz reis",
    "3aa6a0 80cdc1 1f7872": "wetland marsh swamp bog peatland fen flooded humedal marais feuchtgebiet",
    "8e4585 b877b0 5e2a59": "vineyard vine grape vigne vinedo",
    "a3751f c99a45 74520f": "orchard fruit olive verger",
    "1b7837 4ca64c 0b4a22 7cc47f 3f6f1f 2e9470": (
        "forest forested woodland wood tree rainforest foret wald laubwald nadelwald mischwald bosque "
        "floresta bosco"
    ),
    "1f6fd0 5aa9f0 0d3f8f 9cccf7 3d8fb0": (
        "water waterbody waterbodies lake river sea ocean pond reservoir eau wasser gewasser agua acqua"
    ),
    "d7301f f4796b 8f1a10 c2527a f7b0a5": (
        "urban built builtup building settlement residential industrial commercial developed impervious "
        "artificial city urbain urbano bati siedlung"
    ),
    "555555 858585": "road highway",
    "d5e8f2 b3cbdb": "snow ice glacier neige schnee nieve",
    "d0d0d0 a8a8b0": "cloud",
    "3b2a26 6b4a40": "burnt burned",
    "9a9440 c2bb6a 6e6a25": "shrub shrubland scrub bush heath heathland savanna savannah cerrado matorral",
    "2f8f46 145c2c 63b36a": "conifer coniferous deciduous broadleaf broadleaved needleleaf evergreen",
    "b5dd6b d5eda0 8fbf3f": (
        "grass grassland pasture meadow herbaceous rangeland prairie grunland pastizal pastagem"
    ),
    "f2c200 ffe066 c79a00": "maize corn mais maiz milho",
    "d9a066 f0c896 b5793c": "wheat barley cereal rye oat ble weizen trigo",
    "f7ee3b d6cf20": "rapeseed canola colza raps sunflower",
    "f09a37 f7c173 c9731a fadfa8": (
        "crop cropland farmland agriculture agricultural arable cultivated acker ackerland cultivo"
    ),
    "bfa98a e0d3b8 8c7a62 a39e99": "bare barren bareland soil sand desert rock fallow",
}
# The word after one of these tells what a class is not, as in "non-forest" and "non-irrigated arable land".
_NEGATED = re.compile(r"\b(no|non|not|without|kein|nicht|sin|sans) \w+")
# Okabe and Ito's colours, which colour-blind people tell apart, and then some of Paul Tol's.
_DISTINCT = "009e73 e69f00 0072b2 f0e442 d55e00 56b4e9 cc79a7 332288 999933 882255"
# Distances in red, green and blue. A class that is no known cover keeps well away from those that are.
MIN_DISTANCE, MIN_DISTANCE_FROM_COVERS = 30, 90
MAX_TRIES = 40


def class_colours(classes: list[Label], chosen: Mapping[str, str]) -> list[Colour]:
    """`chosen` is the spec's `colors`."""
    colours = _chosen(classes, chosen)
    for index, label in enumerate(classes):
        shades = () if index in colours else _shades_for(str(label))
        if shade := next(
            (one for one in shades if _distance(one, [*colours.values()]) >= MIN_DISTANCE), None
        ):
            colours[index] = shade
    meaningful, spare = [*colours.values()], _spare_colours()
    for index in range(len(classes)):
        if index not in colours:
            tried = islice(spare, MAX_TRIES)
            apart = (one for one in tried if _distance(one, meaningful) >= MIN_DISTANCE_FROM_COVERS)
            colours[index] = next(chain(apart, spare))
    return [colours[index] for index in range(len(classes))]


def colours_around(labels: Sequence[Label], learnt: Iterable[Label]) -> list[Colour]:
    """For each label. Those that are `learnt` get the colours of a map whose model knows just them."""
    known = sorted(learnt)
    kept = dict(zip(known, class_colours(known, {}), strict=True))
    taken = set(kept.values())
    spare = (one for one in _spare_colours() if one not in taken)
    kept |= zip([label for label in labels if label not in kept], spare, strict=False)
    return [kept[label] for label in labels]


def hex_code(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def _chosen(classes: list[Label], chosen: Mapping[str, str]) -> dict[int, Colour]:
    """By the index of the class."""
    if chosen and not classes:
        raise Problem(
            "BAD_PARAMS", "The model has no classes to give colours to.", "Leave out predict.colors."
        )
    exact = {str(label): index for index, label in enumerate(classes)}
    loose = [_loosely(str(label)) for label in classes] if chosen else []
    colours = {}
    for name, code in chosen.items():
        if name not in exact and loose.count(_loosely(name)) != 1:
            message = f"predict.colors names {quoted(name)}, which is not one of the model's classes."
            raise Problem("BAD_PARAMS", message, f"Use these names: {listing(map(quoted, exact), 40)}.")
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", code):
            message = f"predict.colors gives {quoted(name)} the colour {quoted(code)}."
            raise Problem("BAD_PARAMS", message, "Write a colour as '#e6b800'.")
        colours[exact[name] if name in exact else loose.index(_loosely(name))] = _colour(code[1:])
    return colours


def _loosely(name: str) -> str | float:
    """A key in YAML is always text, so `1` must find the class 1.0, and `true` the class True."""
    with suppress(ValueError):
        return float(name)
    return unicodedata.normalize("NFC", name).strip().casefold()


def _shades_for(name: str) -> Iterator[Colour]:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    # Words end at any other character, and where a capital follows a small letter.
    spaced = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", plain)).lower()
    words = {word.removesuffix(end) for word in _NEGATED.sub("", spaced).split() for end in ("", "s", "es")}
    shades = next((shades for shades, known in _COVERS.items() if words.intersection(known.split())), "")
    yield from map(_colour, shades.split())
    # Further classes of one cover get the same hue, in any lightness that is still free.
    for hue, _, saturation in (colorsys.rgb_to_hls(*np.divide(_colour(one), 255)) for one in shades.split()):
        yield from (_bytes(colorsys.hls_to_rgb(hue, step / 10, saturation)) for step in range(1, 10))


def _spare_colours() -> Iterator[Colour]:
    # Steps of the golden ratio keep any number of hues apart.
    hues = (colorsys.hsv_to_rgb(n * 0.618 % 1, 0.45 + n % 3 / 5, 0.85) for n in count())
    return chain(map(_colour, _DISTINCT.split()), map(_bytes, hues))


def _distance(colour: Colour, others: list[Colour]) -> float:
    """To the nearest."""
    return float(np.linalg.norm(np.subtract(others, colour), axis=1).min()) if others else np.inf


def _colour(code: str) -> Colour:
    return tuple(bytes.fromhex(code))


def _bytes(shares: tuple[float, ...]) -> Colour:
    return tuple(round(255 * share) for share in shares)
