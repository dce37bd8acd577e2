"""Chooses the feature columns."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa

from catherd.console import listing, quoted
from catherd.problem import Problem
from catherd.reading.tables import Table, is_number, is_text
from catherd.spec import Train

# What GIS tools and joins append to a name that two tables share.
_JOINED = r"(?:_(?:x|y|left|right)\d*)?"
# Only ids may be numbered: `index_1` can be a spectral index, and `class_10` a share of land cover.
_COPY = rf"(?:[_.]?\d+)?{_JOINED}"
# A model that learns from these scores well and then fails in use. `_index` is no mark of an index:
# many real features are named like `vegetation_index`.
_REASONS_BY_NAME = {
    "id": rf"(?i:(.*[_ .:-])?(id|fid|gid|oid|uid|uuid|objectid){_COPY}|id[_ .:-].*)|.*[a-z](Id|ID){_COPY}",
    "index": rf"(?i:(index|idx|(feature|row|sample|geometry|system)[_:]index|row_?num(ber)?){_JOINED})"
    r"|(?i:level_\d+|unnamed: [\d.]+)|__index_level_\d+__|__null_dask_index__|",
    "label": rf"(?i:(target|class)(_?(code|int|num|encoded))?{_JOINED}|(.*[_ .:-])?labels?([_ .:-].*)?)",
    "weight": r"(?i:(sample_)?weight)",
    "split": r"(?i:split|fold)",
    "geometry": r"(?i:geometry|geom|bbox[_.][xyz](min|max))",
}


@dataclass(frozen=True)
class Columns:
    features: list[str]
    """In the model's order, categorical ones included."""
    categorical: list[str]
    left_out: dict[str, str]
    """The reason for each column that is not a feature."""

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.features if name not in self.categorical]


def describe_left_out(left_out: dict[str, str]) -> str:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(quoted(name))
    return "; ".join(f"{listing(names, 40)} ({reason})" for reason, names in by_reason.items())


def select_columns(spec: Train, tables: list[Table]) -> Columns:
    """Looks at the columns of all the training files, so that one which some of them lack is an error."""
    roles = _roles(spec)
    for name in [*(spec.features or []), *spec.categorical]:
        if name in roles:
            message = f"Column {quoted(name)} is the {roles[name]}, so it cannot also be a feature."
            raise Problem("BAD_PARAMS", message, "Take it out of train.features and train.categorical.")

    names = list(dict.fromkeys(name for table in tables for name in table.types))
    if spec.features is None:
        reasons = _default_reasons(names, tables)
        chosen = [name for name in names if name in spec.categorical or name not in roles | reasons]
    else:
        reasons = dict.fromkeys(names, "not in train.features")
        chosen = spec.features
    features = dict.fromkeys([*chosen, *spec.categorical])
    reasons |= roles
    columns = Columns(
        list(features),
        categorical=[name for name in features if name in spec.categorical],
        left_out={name: reasons[name] for name in names if name not in features},
    )
    if not features:
        message = f"{tables[0].name} has no feature columns. Left out: {describe_left_out(columns.left_out)}."
        raise Problem("BAD_DATA", message, "Store features as numbers, or name them in train.categorical.")
    return columns


def is_id(name: str) -> bool:
    return _by_name(name) == "id"


def _roles(spec: Train) -> dict[str, str]:
    roles = {spec.target: "target"}
    if spec.weight_column is not None:
        roles[spec.weight_column] = "weight"
    if spec.validation.column is not None:
        roles[spec.validation.column] = "split"
    return roles


def _default_reasons(names: list[str], tables: list[Table]) -> dict[str, str]:
    declared: dict[str, str] = {}
    for table in tables:
        declared |= dict.fromkeys(table.partitions, "partition")
        declared |= dict.fromkeys(_names_in(table.metadata("pandas").get("index_columns")), "index")
        declared |= dict.fromkeys(_names_in(table.metadata("geo").get("columns")), "geometry")
    reasons = {name: declared.get(name) or _by_name(name) or _by_type(name, tables) for name in names}
    return {name: reason for name, reason in reasons.items() if reason}


def _names_in(collection: object) -> list[str]:
    return (
        [name for name in collection if isinstance(name, str)] if isinstance(collection, list | dict) else []
    )


def _by_name(name: str) -> str | None:
    return next((reason for reason, pattern in _REASONS_BY_NAME.items() if re.fullmatch(pattern, name)), None)


def _by_type(name: str, tables: list[Table]) -> str | None:
    """A column with numbers anywhere is a feature: other values in it are then reported, not ignored."""
    types = [table.types[name] for table in tables if name in table.types]
    if any(map(is_number, types)) or any(name in table.mixed for table in tables):
        return None
    if all(map(pa.types.is_null, types)):
        return "empty"
    return "text; see train.categorical" if any(map(is_text, types)) else "not a number"
