"""Chooses the feature columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catherd.features.sampled import imagery_features
from catherd.feedback import listing, quoted
from catherd.names import glob_matches, is_named_after_samples, purpose_of
from catherd.problem import Problem
from catherd.spec import Coordinates
from catherd.tables.geometry import geometry_of
from catherd.tables.sites import coordinate_pairs, pairs_in
from catherd.tables.table import Table, is_number, is_number_list, is_text
from catherd.training.kind import Train

TEXT = "text; see train.categorical"
LIST = "list of numbers"
COORDINATES = "coordinates"
NOT_IMAGERY = "not from the imagery"


@dataclass(frozen=True)
class Columns:
    features: list[str]
    """In the model's order, categorical ones included."""
    categorical: list[str]
    left_out: dict[str, str]
    """The reason for each column that is not a feature."""
    ignored: frozenset[str] = frozenset()
    """Features that CatBoost is told to ignore. They keep their place in the model."""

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
        if name in roles and roles[name] != "group":
            message = f"Column {quoted(name)} is the {roles[name]}, so it cannot also be a feature."
            raise Problem("BAD_PARAMS", message, "Take it out of train.features and train.categorical.")

    names = dict.fromkeys(name for table in tables for name in table.types)
    reasons = _default_reasons(list(names), tables, set(roles), spec.coordinates)
    # A band may be named like anything, such as `lat` or `x`.
    from_imagery = dict.fromkeys(imagery_features(tables))
    reasons = {name: reason for name, reason in reasons.items() if name not in from_imagery}
    reasons |= dict.fromkeys(_ignored_non_numbers(spec, tables, reasons), "ignored_features") | roles
    unmatchable = {*roles, *(name for name, why in reasons.items() if why in ("geometry", COORDINATES))}
    matchable = [name for name in names if name not in unmatchable]
    categorical = dict.fromkeys(_expand(spec.categorical, names, matchable))
    if spec.features is None and from_imagery:
        reasons = {name: reasons[name] if name in unmatchable else NOT_IMAGERY for name in names}
        chosen = [name for name in from_imagery if name not in roles]
    elif spec.features is None:
        chosen = [name for name in names if name in categorical or name not in reasons]
    else:
        reasons = dict.fromkeys(names, "not in train.features") | roles
        chosen = _expand(spec.features, names, matchable)
    excluded = _excluded(spec.exclude, names, tables[0])
    kept = dict.fromkeys(name for name in [*chosen, *categorical] if name not in excluded)
    features = [name for name in _with_list_elements(list(kept), tables[0]) if name not in excluded]
    reasons = reasons | dict.fromkeys(excluded, "train.exclude") | roles
    left_out = {name: reasons[name] for name in names if name not in kept}
    if not features:
        message = f"{tables[0].name} has no feature columns. Left out: {describe_left_out(left_out)}."
        raise Problem("BAD_DATA", message, "Name the features in train.features or train.categorical.")
    return Columns(
        features, [name for name in features if name in categorical], left_out, _ignored(spec, features)
    )


def default_features(tables: Sequence[Table], target: str) -> list[str]:
    names = list(dict.fromkeys(name for table in tables for name in table.types))
    left_out = _default_reasons(names, tables, {target}, None).keys() | {target}
    return [name for name in names if name not in left_out]


def _expand(entries: list[str], names: dict[str, None], matchable: list[str]) -> list[str]:
    """An entry that no column has is tried as a glob.

    One that matches nothing stays, and is reported later.
    """

    def matches(entry: str) -> list[str]:
        return [] if entry in names else glob_matches(entry, matchable)

    return [name for entry in entries for name in matches(entry) or [entry]]


def _excluded(entries: list[str], names: dict[str, None], table: Table) -> set[str]:
    excluded = _expand(entries, names, list(names))
    # After a slip here, the column that was meant would be trained on.
    table.require([name for name in excluded if name not in names], "excluded", "Correct train.exclude.")
    return set(excluded)


def _with_list_elements(names: list[str], table: Table) -> list[str]:
    """A column of lists of numbers gives one feature for each place, such as `embedding[0]`."""
    lists = table.examples([name for name in names if is_number_list(table.types.get(name, pa.null()))])
    lengths = {name: pc.max(pc.list_value_length(values)).as_py() for name, values in lists.items()}
    places = {
        name: [f"{name}[{place}]" for place in range(length)] for name, length in lengths.items() if length
    }
    return [feature for name in names for feature in places.get(name, [name])]


def _ignored_non_numbers(spec: Train, tables: list[Table], reasons: dict[str, str]) -> list[str]:
    """A column that CatBoost is to ignore need not be readable."""
    given = spec.params.get("ignored_features")
    names = [one for one in given if isinstance(one, str)] if isinstance(given, list) else []
    return [
        name
        for name in names
        if reasons.get(name) in (TEXT, LIST) or any(name in table.mixed for table in tables)
    ]


def _ignored(spec: Train, features: list[str]) -> frozenset[str]:
    given = spec.params.get("ignored_features")
    entries = given if isinstance(given, list) else []
    return frozenset(name for index, name in enumerate(features) if name in entries or index in entries)


def is_like_label(name: str) -> bool:
    return bool(re.search(r"(?i)class|crop|label|cover|legend|species|categ|lulc|target", name))


def names_rows(name: str) -> bool:
    """Whether it is an id or an index."""
    return purpose_of(name) in ("id", "index")


def _roles(spec: Train) -> dict[str, str]:
    roles = {} if spec.validation.group is None else {spec.validation.group: "group"}
    roles[spec.target] = "target"
    if spec.weight_column is not None:
        roles[spec.weight_column] = "weight"
    if spec.validation.column is not None:
        roles[spec.validation.column] = "split"
    return roles


def _default_reasons(
    names: list[str], tables: Sequence[Table], with_role: set[str], named: Coordinates | None
) -> dict[str, str]:
    declared: dict[str, str] = {}
    for table in tables:
        declared |= dict.fromkeys(table.partitions, "partition")
        declared |= dict.fromkeys(_names_in(table.metadata("pandas").get("index_columns")), "index")
        declared |= dict.fromkeys(_names_in(table.metadata("geo").get("columns")), "geometry")
        if geometry := geometry_of(table):
            declared[geometry.name] = "geometry"
    reasons = {name: declared.get(name) or purpose_of(name) or _by_type(name, tables) for name in names}
    found = {name: reason for name, reason in reasons.items() if reason}
    found |= {name: "id" for name in names if name not in found and _numbers_samples(name, tables)}
    numeric = [name for name in names if name not in found and name not in with_role]
    # From coordinates a model learns where the samples lie, and not what they look like.
    places = {
        name for pair in coordinate_pairs(name for name in names if name not in with_role) for name in pair
    }
    places |= {name for pair in pairs_in(tables[0], with_role) for name in pair}
    # With nothing beside them, x and y are just variables.
    if {name.lower() for name in numeric} <= {"x", "y", "z"}:
        places -= set(numeric)
    return found | dict.fromkeys(places | ({named.x, named.y} if named else set()), COORDINATES)


def _numbers_samples(name: str, tables: Sequence[Table]) -> bool:
    """Whether a column such as `parcel` holds whole numbers, and is no flag."""
    # A forest's site index is the height of its trees.
    if not is_named_after_samples(name) or re.fullmatch("(?i)site.?index", name):
        return False
    columns = [table.column(name) for table in tables if is_number(table.types.get(name, pa.null()))]
    parts = [pc.unique(column).cast(pa.float64(), safe=False).drop_null().to_numpy() for column in columns]
    values = np.concatenate([[], *parts])
    values = np.unique(values[np.isfinite(values)])
    return len(values) > 2 and not (values % 1).any()


def _names_in(collection: object) -> list[str]:
    return (
        [name for name in collection if isinstance(name, str)] if isinstance(collection, list | dict) else []
    )


def _by_type(name: str, tables: Sequence[Table]) -> str | None:
    """A column with numbers anywhere is a feature: other values in it are then reported, not ignored."""
    types = [table.types[name] for table in tables if name in table.types]
    if any(map(is_number, types)) or any(name in table.mixed for table in tables):
        return None
    if all(map(pa.types.is_null, types)):
        return "empty"
    if any(map(is_text, types)):
        return TEXT
    return LIST if any(map(is_number_list, types)) else "not a number"
