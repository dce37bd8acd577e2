"""What a name tells of its column, and when two spellings name one column or one class."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from catherd.feedback import listing, quoted
from catherd.problem import Problem

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))

# What GIS tools and joins append to a name that two tables share.
_JOINED = r"(?:_(?:x|y|left|right)\d*)?"
# Only ids may be numbered: `index_1` can be a spectral index, and `class_10` a share of land cover.
_COPY = rf"(?:[_.]?\d+)?{_JOINED}"
# A model that learns from these scores well and then fails in use. `_index` is no mark of an index:
# many real features are named like `vegetation_index`.
_PATTERNS_BY_PURPOSE = {
    "id": rf"(?i:(.*[_ .:-])?(id|fid|gid|oid|uid|uuid|objectid){_COPY}|f?id[_ .:-].*)|.*[a-z](Id|ID){_COPY}"
    r"|(?i:(parcel|field|plot|polygon|sample|location|site|point)[_ .]?(id|no|nr|number))",
    "index": rf"(?i:(index|idx|(feature|row|sample|geometry|system)[_:]index|row_?(id|num(ber)?)){_JOINED})"
    r"|(?i:level_\d+|unnamed: [\d.]+)|\.\.\.1|__index_level_\d+__|__null_dask_index__|",
    "label": rf"(?i:(target|class)(_?(code|int|num|encoded))?{_JOINED}|(.*[_ .:-])?labels?([_ .:-].*)?)",
    "weight": r"(?i:(sample_)?weight)",
    "split": r"(?i:split|fold)",
    "geometry": r"(?i:geometry|geom|bbox[_.][xyz](min|max))",
}

# What samples are drawn in. A column of that name may number them, but may also be a flag or a measurement.
SAMPLE_WORDS = "parcel|field|plot|poly(?:gon)?|sample|point|segment"
ID_SUFFIX = "[_ .]?(?:id|no|nr|num|number|code|name|index)"
_PLACE_WORDS = (
    "location|site|station|roi|aoi|(?:grid_?)?cell|farm|holding|paddock|patch|stand|transect|quadrat"
)


def is_named_after_samples(name: str) -> bool:
    return bool(re.fullmatch(rf"(?i)({SAMPLE_WORDS}|{_PLACE_WORDS})({ID_SUFFIX})?", name))


def tidy(text: str) -> str:
    """In Unicode's usual form, with single spaces between its words and none around them."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def label_key(text: str) -> str:
    """Equal for labels that differ only in spaces or Unicode form. A space between digits counts."""
    return re.sub(r"(?<!\d) | (?!\d)", "", tidy(unicodedata.normalize("NFKC", text)))


def name_key(text: str) -> str:
    """Equal for names that differ only in capitals, spaces or Unicode form."""
    return label_key(text).casefold()


def respellings(wanted: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """For each wanted name that is not among `names`: its other spelling there, if just one fits."""
    wanted = dict.fromkeys(wanted)
    if not (absent := [name for name in wanted if name not in names]):
        return {}
    theirs, ours = _by_key(name for name in names if name not in wanted), _by_key(absent)
    return {
        same[0]: theirs[key][0] for key, same in ours.items() if len(same) == len(theirs.get(key, [])) == 1
    }


def glob_matches(glob: str, names: Iterable[str]) -> list[str]:
    """In any capitals, unless some names match as they are."""
    names = list(names)
    exact = [name for name in names if fnmatchcase(name, glob)]
    return exact or [name for name in names if fnmatchcase(tidy(name).casefold(), tidy(glob).casefold())]


def by_name(given: float | dict[str, float] | None, field: str, names: list[str]) -> dict[str, float]:
    """Spells out a spec's field that is one number, or has numbers by names and globs.

    A name beats a glob, and a longer glob a shorter one.
    """
    if not isinstance(given, dict):
        return {} if given is None else dict.fromkeys(names, given)
    chosen: dict[str, str] = {}
    for key in sorted(given, key=lambda key: (key in names, len(key))):
        if not (matches := [key] if key in names else glob_matches(key, names)):
            raise _bad_key(field, f"{quoted(key)} matches none of the features {listing(map(quoted, names))}")
        for name in matches:
            other = chosen.get(name)
            if other and len(other) == len(key) and name not in given and given[other] != given[key]:
                raise _bad_key(field, f"{quoted(other)} and {quoted(key)} both match {quoted(name)}")
            chosen[name] = key
    return {name: given[key] for name, key in chosen.items()}


def _bad_key(field: str, fault: str) -> Problem:
    return Problem("BAD_PARAMS", f"In {field}, {fault}.", "Give the feature's own name there.")


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    by_key: dict[str, list[str]] = {}
    for name in names:
        by_key.setdefault(name_key(name), []).append(name)
    return by_key


def is_id(name: str) -> bool:
    return purpose_of(name) == "id"


def purpose_of(name: str) -> str | None:
    return next(
        (reason for reason, pattern in _PATTERNS_BY_PURPOSE.items() if re.fullmatch(pattern, name)), None
    )
