"""A table of pandas, geopandas or Arrow as one Parquet file, which is GeoParquet where it has geometries."""

import json
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from catherd.client.contract import Document
from catherd.client.errors import extra, refusal

FILE_METADATA = "catherd"
"""The key in a DataFrame's `attrs` under which it keeps what its Parquet file said of it."""


def save_table(table: Any, path: Path, field: str, *, is_pandas: bool) -> Path:
    purpose = f"Sending the table in {field}"
    arrow, parquet = extra("pyarrow", purpose), extra("pyarrow.parquet", purpose)
    try:
        saved, metadata = _of_pandas(arrow, table, purpose) if is_pandas else _of_arrow(arrow.table(table))
        parquet.write_table(saved.replace_schema_metadata(metadata), path)
    except (arrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise refusal(field, f"cannot be saved as Parquet: {'; '.join(map(str, error.args))}") from None
    return path


def _of_arrow(table: Any) -> tuple[Any, dict[Any, Any]]:
    """GeoArrow has the CRS on the column, where a job does not look for it."""
    crs_by_column = {
        field.name: json.loads(field.metadata.get(b"ARROW:extension:metadata") or "{}").get("crs")
        for field in table.schema
        if (field.metadata or {}).get(b"ARROW:extension:name") == b"geoarrow.wkb"
    }
    return table, _geo_metadata(crs_by_column, None) | (table.schema.metadata or {})


def _of_pandas(arrow: Any, table: Any, purpose: str) -> tuple[Any, dict[Any, Any]]:
    pandas = extra("pandas", purpose)
    columns, crs_by_column = _columns_of(table, pandas), {}
    for name, column in columns.items():
        # A merge, for one, gives a plain DataFrame whose geometries still know their CRS.
        if column.dtype.name == "geometry" or hasattr(_first_object(column), "geom_type"):
            crs = getattr(column.array, "crs", None)
            crs_by_column[name] = crs and crs.to_json_dict()
            shapes = column.astype(object).where(column.notna(), None).to_numpy()
            columns[name] = pandas.Series(extra("shapely", purpose).to_wkb(shapes, flavor="iso"))
        else:
            columns[name] = _storable(column, pandas)
    saved = arrow.Table.from_pandas(pandas.DataFrame(columns, copy=False), preserve_index=False)
    geo = _geo_metadata(crs_by_column, getattr(table, "active_geometry_name", None))
    return saved, saved.schema.metadata | geo | table.attrs.get(FILE_METADATA, {})


def _geo_metadata(crs_by_column: Document, primary: Any) -> dict[bytes, str]:
    if not crs_by_column:
        return {}
    primary = next(
        name for name in [column_name(primary), "geometry", *crs_by_column] if name in crs_by_column
    )
    columns = {
        name: {"encoding": "WKB", "geometry_types": [], "crs": crs} for name, crs in crs_by_column.items()
    }
    return {b"geo": json.dumps({"version": "1.0.0", "primary_column": primary, "columns": columns})}


def _columns_of(table: Any, pandas: Any) -> Document:
    """An index is data too, unless it only numbers the rows."""
    columns: Document = {}
    for label, column in table.items():
        if (name := column_name(label)) in columns:
            raise ValueError(f"two columns are named {name!r}")
        columns[name] = pandas.Series(column.array, dtype=column.dtype, copy=False)
    levels: Document = {}
    for number, label in enumerate(table.index.names):
        level = pandas.Series(table.index.get_level_values(number))
        if label is None and (level.dtype.kind in "iu" or level.empty):
            continue
        # A job takes no column of Arrow's name for an index as a feature.
        name = f"__index_level_{number}__" if label is None else column_name(label)
        if (twin := (levels | columns).get(name)) is None:
            levels[name] = level
        elif not twin.astype(object).equals(level.astype(object)):
            raise ValueError(f"the index {name!r} differs from the column of that name. Rename or drop one")
    return levels | columns


def column_name(label: Any) -> str:
    """As text. A pivot or an aggregation names columns by numbers, days or several levels."""
    if isinstance(label, tuple):
        return "_".join(filter(None, map(column_name, label)))
    return label if isinstance(label, str) else str(label).removesuffix(" 00:00:00")


def _first_object(column: Any) -> Any:
    return next(iter(column.dropna()), None) if column.dtype == object else None


def _storable(column: Any, pandas: Any) -> Any:
    """Arrow refuses these, or stores them in a way that only pandas can read."""
    kind = column.dtype
    if isinstance(kind, pandas.SparseDtype):
        return column.sparse.to_dense()
    if getattr(kind, "byteorder", None) == ">":
        return column.astype(kind.newbyteorder("="))
    inner = kind.categories.dtype if isinstance(kind, pandas.CategoricalDtype) else kind
    is_span = isinstance(inner, pandas.IntervalDtype | pandas.PeriodDtype)
    if is_span or isinstance(_first_object(column), PurePath | UUID):
        return column.astype(object).map(str, na_action="ignore")
    return column
