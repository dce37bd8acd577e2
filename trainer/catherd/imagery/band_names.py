"""How people and their tools spell the names of bands, and what the usual sensors' band numbers mean."""

import calendar
import re
import unicodedata
from functools import lru_cache

# For each family of sensors, its bands' common names, which are those of STAC.
SENSORS = {
    "Sentinel-2": {
        **{"b1": "coastal", "b2": "blue", "b3": "green", "b4": "red"},
        **{"b5": "rededge1", "b6": "rededge2", "b7": "rededge3", "b8": "nir", "b8a": "nir8", "b9": "nir9"},
        **{"b10": "cirrus", "b11": "swir16", "b12": "swir22"},
    },
    "Landsat 8 and 9": {
        **{"b1": "coastal", "b2": "blue", "b3": "green", "b4": "red", "b5": "nir", "nir8": "nir"},
        **{"b6": "swir16", "b7": "swir22", "b8": "pan", "b9": "cirrus", "b10": "lwir11", "b11": "lwir12"},
    },
    "Landsat 4 to 7": {
        **{"b1": "blue", "b2": "green", "b3": "red", "b4": "nir", "nir8": "nir"},
        **{"b5": "swir16", "b6": "lwir", "b7": "swir22", "b8": "pan"},
    },
}
_SYNONYMS = {"swir1": "swir16", "swir2": "swir22", "re1": "rededge1", "re2": "rededge2", "re3": "rededge3"}
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_SYNONYMS |= {month: month[:3] for month in _MONTHS} | {
    "dem": "elevation",
    "elev": "elevation",
    "stddev": "std",
}
POLARISATIONS = frozenset({"vv", "vh", "hh", "hv"})
# Names with different words of one of these sets are not of one band.
RIVAL_WORDS = [
    POLARISATIONS
    | {"ndvi", "evi", "savi", "ndwi", "ndmi", "ndbi", "ndre", "nbr", "lai", "elevation", "slope", "aspect"},
    frozenset({"mean", "std", "min", "max", "sum"}),
    frozenset(month[:3] for month in _MONTHS),
]
_LETTERS = {"r": "red", "g": "green", "b": "blue", "n": "nir"}
SPECTRAL = frozenset(word for table in SENSORS.values() for pair in table.items() for word in pair)

# A day or a month, with or without separators.
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(0[1-9]|1[0-2])(?:\2([0-3]\d))?(?:t\d{6})?(?!\d)")
_JOINED_DATE = re.compile(r"(19|20)\d\d(\d\d){1,2}")

_INDICES = frozenset({"ndvi", "evi", "savi", "ndwi", "mndwi", "ndmi", "ndbi", "ndre", "nbr"})
# Words that tell a band's product or time. With others, as in `B04_std` or `green_cover`, it is no band.
_QUALIFIER = re.compile(
    r"[a-z]{0,2}\d+[am]?|sr|toa|boa|optical|sentinel2?|landsat\d?|mean|median|spring|summer|autumn|winter|"
    + "|".join(month[:3] for month in _MONTHS)
)

Words = tuple[str, ...]


@lru_cache(4096)
def words_of(name: str) -> Words:
    """Alike for `B04_2023-03-15`, `band 4 20230315` and R's `X20230315.b4`, but for their order."""
    text = unicodedata.normalize("NFKC", name).casefold()
    # R puts an X before a name that starts with a digit.
    text = _DATE.sub(r" \1\3\4 ", re.sub(r"^x(?=\d)", "", text))
    text = re.sub(r"(?<![^\W_])(?:band|b)[\W_]*(?=\d{1,3}(?!\d))", "b", text)
    text = re.sub(
        r"(red[\W_]*edge|swir)[\W_]*(?=[123](?!\d))", lambda found: re.sub(r"[\W_]", "", found[1]), text
    )
    words = [re.sub(r"(?<!\d)0+(?=\d)", "", word) for word in re.findall(r"[^\W_]+", text)]
    return tuple((_SYNONYMS | _LETTERS if len(words) == 1 else _SYNONYMS).get(word, word) for word in words)


def is_reflectance(name: str) -> bool:
    """Whether it is named as a spectral band, such as `B04`, `nir_2023-04` or `SR_B5`."""
    return _is_one_of(name, SPECTRAL | {"swir"})


def is_index(name: str) -> bool:
    """Whether it is named as a spectral index, such as `ndvi_3`."""
    return _is_one_of(name, _INDICES)


def _is_one_of(name: str, kinds: frozenset[str]) -> bool:
    words = set(words_of(name))
    return bool(words & kinds) and all(map(_QUALIFIER.fullmatch, words - kinds))


def is_date(word: str) -> bool:
    return bool(_JOINED_DATE.fullmatch(word))


def numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,30}", name)]


def pattern_of(name: str) -> str:
    """Equal for the names of a series, which differ only in their numbers."""
    return re.sub(r"\d+", "#", name)


def natural_order(name: str) -> list[tuple[str, int]]:
    """A key that sorts b2 before b10, and B8A between B08 and B09."""
    name = re.sub(r"(?i)(?<=b8)a", "~", name)
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,30})", name)]
