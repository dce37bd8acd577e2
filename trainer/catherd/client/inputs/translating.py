"""Python's spellings as the spec's. The user's own keys stay as they are, and nothing is judged here."""

import io
import math
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from catherd.client.contract import Document, Shape
from catherd.client.errors import refusal
from catherd.client.handle import Handle
from catherd.client.inputs.objects import is_geometry
from catherd.client.inputs.tables import column_name

COLUMN_FIELDS = frozenset({"target", "features", "exclude", "categorical", "x", "y", "column", "group"})
"""The fields that name a table's columns."""


@dataclass
class Input:
    """What stands in a field that names a file, until it is known where the plane finds it."""

    given: Any
    field: str
    shape: Shape
    recipe: Document | None
    """The `imagery` block that it is in."""
    uris: Sequence[str] = ()


def field_named(shape: Shape, key: object) -> str | None:
    """`memory_mib` is `memoryMiB`."""
    fields = shape.get("fields", {})
    wanted = str(key).replace("_", "")
    return str(key) if key in fields else next((name for name in fields if name.lower() == wanted), None)


class Translation:
    def __init__(self) -> None:
        self.inputs: list[Input] = []
        self.recipes: list[Document] = []

    def of(self, value: Any, shape: Shape, path: str = "", recipe: Document | None = None) -> Any:
        is_stream = isinstance(value, io.IOBase) or hasattr(value, "__arrow_c_stream__")
        if isinstance(value, Iterator) and not is_stream:
            value = list(value)
        if "location" in shape and _is_input(value):
            self.inputs.append(Input(value, path, shape, recipe))
            return self.inputs[-1]
        if "location" in shape.get("items", {}) and _is_input(value):
            value = [value]
        if isinstance(value, Handle):
            return [value.id] if "items" in shape else value.id
        if hasattr(value, "to_dict") and _is_mapping(value, shape):
            value = value.to_dict()
        value = _unwrapped(value, path)
        if isinstance(value, Mapping):
            return self._of_mapping(value, shape, path, recipe)
        if isinstance(value, list):
            return [
                self.of(one, shape.get("items", {}), f"{path}[{i}]", recipe) for i, one in enumerate(value)
            ]
        return value

    def _of_mapping(
        self, given: Mapping[Any, Any], shape: Shape, path: str, recipe: Document | None
    ) -> Document:
        result: Document = {}
        fields = shape.get("fields", {})
        if "stac" in fields:
            self.recipes.append(recipe := result)
        for key, value in given.items():
            known = field_named(shape, key)
            name = known or (column_name(key) if isinstance(key, tuple) else str(_unwrapped(key, path)))
            inner, place = fields[known] if known else shape.get("values", {}), f"{path}.{name}".lstrip(".")
            if name in result:
                raise refusal(place, "is given twice")
            if value is not None or not known or inner.get("nullable"):
                spelt = _column_names(value, inner, place) if known in COLUMN_FIELDS else value
                result[name] = self.of(spelt, inner, place, recipe)
        return result


def plain(value: Any, path: str) -> Any:
    """For a value outside a spec."""
    return Translation().of(value, {}, path)


def with_uris(value: Any) -> Any:
    """The translated spec, once each `Input` has its URIs."""
    if isinstance(value, dict):
        return {key: with_uris(one) for key, one in value.items()}
    if isinstance(value, list):
        return [uri for one in value for uri in (one.uris if isinstance(one, Input) else [with_uris(one)])]
    return value.uris[0] if isinstance(value, Input) else value


def _column_names(value: Any, shape: Shape, path: str) -> Any:
    """Spells labels such as `2023` or `("ndvi", "max")` as an uploaded table does."""
    if "items" in shape and isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        labels = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_column_names(label, {}, path) for label in labels]
    label = _unwrapped(value, path) if isinstance(value, Enum) or hasattr(value, "flat") else value
    return column_name(label) if isinstance(label, Hashable) and label is not None else label


def _is_input(value: Any) -> bool:
    """Some of these fields also take a box of four numbers, or a mapping."""
    is_table = hasattr(value, "columns") or getattr(value, "ndim", 0) > 1
    if is_table or is_geometry(value) or isinstance(value, str):
        return True
    return not (isinstance(value, Collection | int | float | None) or hasattr(value, "tolist"))


def _is_mapping(series: Any, shape: Shape) -> bool:
    """Where the spec does not tell, as in CatBoost's `class_weights`, a Series with labels keeps them."""
    if shape:
        return "values" in shape or ("fields" in shape and "items" not in shape)
    index: Any = getattr(series, "index", None)
    return hasattr(index, "dtype") and (index.name is not None or index.dtype.kind not in "iu")


def _of_numpy_time(value: Any) -> Any:
    """In nanoseconds NumPy would give a number, and for a month only its first day."""
    if value.dtype.name in ("datetime64[M]", "datetime64[Y]"):
        return value.astype(str)
    return value.astype(f"{value.dtype.kind}8[us]")


def _unwrapped(value: Any, path: str) -> Any:
    """A mapping, a list, or one of JSON's single values."""
    if isinstance(value, Enum):
        value = value.value
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m") and hasattr(value, "flat"):
        value = _of_numpy_time(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise refusal(path, f"is {value}, which a spec cannot hold")
    if isinstance(value, str | int | float | Mapping | list | None):
        return value
    if isinstance(value, tuple | range | KeysView | ValuesView):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, datetime) and value != value:
        raise refusal(path, "is NaT, which a spec cannot hold")
    if type(value).__name__ == "Period":
        return str(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        if path.lower().endswith("seconds"):
            return value.total_seconds()
        return f"P{value / timedelta(days=1):g}D"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "to_wkt") and hasattr(value, "to_string"):
        return value.to_string()  # A CRS of pyproj or rasterio.
    raise refusal(path, f"is a {type(value).__name__}, which a spec cannot hold there")
