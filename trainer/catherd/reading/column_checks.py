"""Finds a choice of features that is probably not what was meant."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from catherd.console import Console, listing, quoted
from catherd.reading.columns import LIST, TEXT, Columns
from catherd.reading.sites import coordinate_pairs
from catherd.reading.tables import Table
from catherd.reading.values import without_missing
from catherd.spec import Train

# With any decimal mark, as a detection limit such as <0.2, and with a unit after it.
_LIKE_A_NUMBER = (
    r"^([<>] ?)?[-+]?[.,]?\d+([., ]\d{3})*([.,]\d+)?([eE][-+]?\d+)?"
    r"(\s+\S{1,5}|%|°C?|ha|[kcm]?m[2²]?|[km]?g|t|ppm)?$"
)
_PLACEHOLDER = r"^\pP+$"
_LIKE_A_LIST = r"^\[[-+\d.,eE\s]+\]$"
MIN_SHARE_OF_NUMBERS = 0.8


def warn_of_dropped_columns(columns: Columns, tables: list[Table], console: Console) -> None:
    lists = [name for name, reason in columns.left_out.items() if reason == LIST]
    texts = [name for name, reason in columns.left_out.items() if reason == TEXT]
    examples = tables[0].examples(texts)
    numbers = [name for name, values in examples.items() if _mostly(values, _LIKE_A_NUMBER)]
    spelt_lists = [name for name, values in examples.items() if _mostly(values, _LIKE_A_LIST)]
    kinds = {
        "numbers stored as text": numbers,
        "lists of numbers": lists,
        "lists stored as text": spelt_lists,
    }
    if found := [f"{listing(map(quoted, names), 8)} ({kind})" for kind, names in kinds.items() if names]:
        how = (
            "To use them, name them in train.features beside the others, as in "
            f"{json.dumps([*numbers, *lists][:3], ensure_ascii=False)}. "
        )
        console.warn(
            "COLUMNS_DROPPED",
            f"These look like features, and were left out: {'; '.join(found)}. "
            f"{how if numbers or lists else ''}Text with a unit, a decimal comma or brackets must first be "
            "stored as plain numbers. Codes go in train.categorical, and train.exclude ends this warning.",
        )


def _mostly(values: pa.Array, pattern: str) -> bool:
    if values.type != pa.large_string():
        return False
    text = without_missing(pc.utf8_trim_whitespace(values)).drop_null()
    text = text.filter(pc.invert(pc.match_substring_regex(text, _PLACEHOLDER)))
    return bool(text) and pc.match_substring_regex(text, pattern).true_count >= MIN_SHARE_OF_NUMBERS * len(
        text
    )


def warn_of_coordinates(spec: Train, columns: Columns, console: Console) -> None:
    """Whoever lists them in `features` has chosen them, unless a glob took them along."""
    named = [spec.coordinates.x, spec.coordinates.y] if spec.coordinates else []
    pairs = coordinate_pairs([*columns.features, *columns.left_out])
    used = set(columns.features) - columns.ignored - set(spec.features or [])
    if found := [
        name for name in dict.fromkeys([*named, *(name for pair in pairs for name in pair)]) if name in used
    ]:
        console.warn(
            "COORDINATES_AS_FEATURES",
            f"The features include the coordinates {listing(map(quoted, found))}. The model can then learn "
            "where the samples lie instead of what they look like, which scores well here and maps badly "
            "elsewhere. Put them in train.exclude, or in train.features if you mean them.",
        )
