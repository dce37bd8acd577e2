import json

import pytest
import shapely
from pyproj import CRS, Transformer

# In UTM zone 31N, 500 km east on the equator is 3° E, and a degree there is about 111 km.
UTM_POINTS = [shapely.Point(500_000, 0), shapely.Point(611_280, 110_547)]
UTM_BOX = pytest.approx([3, 0, 4, 1], abs=1e-3)


@pytest.fixture
def located(parquet, samples):
    def write(shapes, byte_order=1, **column):
        geometry = [shapely.to_wkb(shapes[row % len(shapes)], byte_order=byte_order) for row in range(120)]
        geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB", **column}}}
        return parquet(samples | {"shape": geometry}, geo=geo)

    return write


def test_the_box_is_measured_over_all_files_not_taken_from_their_metadata(train, located):
    points = located([shapely.Point(4, 50), None, shapely.Point(5, 51)], bbox=[0, 0, 1, 1])
    big_endian = located([shapely.Point(6, 50)], byte_order=0)
    polygons = located([shapely.box(2, 48, 3, 49), shapely.Polygon(), shapely.Point(3, 52, 900)])

    assert train(points, big_endian, polygons).item["bbox"] == [2, 48, 6, 52]


def test_projected_coordinates_become_degrees(train, located):
    assert train(located(UTM_POINTS, crs=CRS(32631).to_json_dict())).item["bbox"] == UTM_BOX


@pytest.mark.parametrize("projection", ["ortho", "laea", "geos +h=35785831"])
def test_a_box_is_found_where_its_projected_corners_lie_off_the_globe(train, located, projection):
    crs = CRS(f"+proj={projection} +lat_0=0 +lon_0=0 +datum=WGS84")
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform([-70, 70, 0, 0], [0, 0, -70, 70])

    run = train(located(shapely.points(x, y), crs=crs.to_json_dict()))

    assert run.item["bbox"] == pytest.approx([-70, -70, 70, 70], abs=1e-3)


def test_a_crs_with_latitude_first_still_gives_longitude_first(train, located):
    path = located([shapely.box(2, 48, 3, 49)], crs=CRS(4258).to_json_dict())

    assert train(path).item["bbox"] == pytest.approx([2, 48, 3, 49], abs=1e-4)


@pytest.mark.parametrize("is_collection", [True, False])
def test_geojson_may_name_its_crs(train, features, tmp_path, is_collection):
    for index, feature in enumerate(features):
        feature["geometry"] = UTM_POINTS[index % 2].__geo_interface__
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32631"}}
    documents = [{"type": "FeatureCollection", "features": features}] if is_collection else features
    (tmp_path / "a").write_text("\n".join(json.dumps(one | {"crs": crs}) for one in documents))

    assert train(tmp_path / "a").item["bbox"] == UTM_BOX


def test_there_is_no_box_where_it_could_be_wrong(train, located, parquet, samples):
    point = [shapely.Point(4, 50)]
    doubtful = [
        located(point, crs=None),
        located(point, crs="no such CRS"),
        located(UTM_POINTS),
        located([shapely.box(-60, 40, 60, 50)], edges="spherical"),
        located([shapely.Polygon()]),
        parquet(samples),
    ]

    for path in doubtful:
        item = train(located(point), path).item
        assert "bbox" not in item
        assert item["geometry"] is None
