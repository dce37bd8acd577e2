import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyproj import CRS

POINT = shapely.Point(0.1 + 0.2, 5, 7)


@pytest.fixture
def sent(stub, plane):
    def send(table):
        plane.train(data=table)
        return pq.read_table(io.BytesIO(stub.stored(stub.spec["train"]["data"][0])))

    return send


def geo_of(table):
    return json.loads(table.schema.metadata[b"geo"])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.cut([1, np.nan], [0, 2]), ["(0, 2]", None]),
        (pd.PeriodIndex(["2023-04", None], freq="M"), ["2023-04", None]),
        (pd.arrays.SparseArray([0, 3]), [0, 3]),
        (np.array([1.5, 2], ">f4"), [1.5, 2]),
        ([None, Path("a.tif")], [None, "a.tif"]),
    ],
)
def test_columns_that_arrow_does_not_take_as_they_are(sent, column, values):
    assert sent(pd.DataFrame({"a": column})).to_pydict() == {"a": values}


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        ([9, 4], {}),
        (["north", "south"], {"__index_level_0__": ["north", "south"]}),
        (pd.Index([1, 2], name="a"), {}),
        (pd.MultiIndex.from_tuples([(5, 0), (5, 0)], names=[2023, None]), {"2023": [5, 5]}),
    ],
)
def test_an_index_is_kept_unless_it_says_nothing(sent, index, columns):
    assert sent(pd.DataFrame({"a": [1, 2]}, index=index)).to_pydict() == columns | {"a": [1, 2]}


def test_the_names_of_columns_become_text(sent):
    table = pd.DataFrame([[1, 2, 3]], columns=[2023, ("ndvi", "max"), pd.Timestamp("2023-04-01")])

    assert sent(table).column_names == ["2023", "ndvi_max", "2023-04-01"]


def test_geometries_in_a_plain_frame(sent):
    table = sent(pd.DataFrame({"crop": ["a", "b"], "place": [np.nan, POINT]}))

    assert list(shapely.from_wkb(table["place"].to_pylist())) == [None, POINT]
    assert geo_of(table)["primary_column"] == "place"


def test_geoarrow_keeps_its_crs(sent):
    crs = CRS(32633).to_json_dict()
    about = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": json.dumps({"crs": crs})}

    table = sent(pa.table([[POINT.wkb]], schema=pa.schema([pa.field("place", pa.binary(), metadata=about)])))

    assert geo_of(table)["columns"]["place"]["crs"] == crs


@pytest.mark.parametrize(
    "labels",
    [
        [2023, 2024],
        np.array([0.5, 2.0]),
        pd.RangeIndex(2),
        pd.to_datetime(["2023-04-01 00:00", "2023-05-01 10:30"]),
        pd.period_range("2023-04", periods=2, freq="M"),
        pd.MultiIndex.from_tuples([("ndvi", "max"), ("ndvi", 4)]),
    ],
)
def test_a_spec_names_columns_as_the_uploaded_table_does(stub, plane, labels):
    table = pd.DataFrame([[1, 2]], columns=labels)
    first, second = table.columns
    lists = {"features": table.columns, "exclude": [second], "categorical": table.columns.to_numpy()[:1]}
    blocks = {"weights": {"column": first}, "validation": {"group": second, "folds": 5}}

    plane.train(data=table, target=first, coordinates={"x": first, "y": second}, **lists, **blocks)

    train = stub.spec["train"]
    one, two = pq.read_schema(io.BytesIO(stub.stored(train.pop("data")[0]))).names
    assert train == {
        "target": one,
        "features": [one, two],
        "exclude": [two],
        "categorical": [one],
        "coordinates": {"x": one, "y": two},
        "weights": {"column": one},
        "validation": {"group": two, "folds": 5},
    }
