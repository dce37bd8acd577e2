import itertools
import json

import numpy as np
import pytest
import shapely

from catherd.composites.composite import Composite
from catherd.scenes import search, stac
from catherd.scenes.listing import scenes_json
from catherd.scenes.pinning import pinned_scenes, restored, stored
from catherd.scenes.search import MAX_VERTICES, outline_of
from catherd.scenes.secrets import without_secrets
from tests.catalogues import AREA, SIDE, item, land, recipe_of
from tests.recipes import everything

DATES = ["2023-04-01", "2023-04-30"]


@pytest.fixture
def five(api, raster, web_server):
    """The fields of a recipe that finds five scenes."""
    raster("red.tif", land(300), nodata=0)
    red = {"red": f"{web_server.url}/red.tif"}
    api.items = [item(f"s{day}", f"2023-04-0{day}", red) for day in range(1, 6)]
    return {"stac": [api.url], "collection": "own", "dates": DATES}


@pytest.mark.parametrize("way", ["body", "merge", "get", "no post"])
def test_all_pages_are_followed(find, api, five, way):
    api.knows_post = way != "no post"
    if way == "merge":
        api.link = lambda _, start: {"method": "POST", "merge": True, "body": {"next": start}}
    elif way != "body":
        api.link = lambda _, start: {"href": f"search?next={start}"}

    assert [scene.id for scene in find(**five, area=AREA).scenes] == ["s1", "s2", "s3", "s4", "s5"]
    assert api.searches[0]["datetime"] == "2023-03-31T11:00:00Z/2023-05-01T12:59:59Z"
    assert way not in ("body", "merge") or all(one["collections"] == ["own"] for one in api.searches)


def test_pages_that_loop_or_never_end_and_too_many_scenes_are_refused(find, api, five, monkeypatch):
    monkeypatch.setattr(stac, "MAX_SCENES", 3)
    assert "more than 3 scenes" in find.refusal(**five, area=AREA)
    assert len(api.searches) == 2

    api.link = lambda asked, _: {"method": "POST", "body": asked}
    assert "the same items again and again" in find.refusal(**five, area=AREA)

    monkeypatch.setattr(search, "MAX_PAGES", 2)
    assert "more than 2 pages" in find.refusal(**five, area=AREA)


def test_an_api_needs_an_area_and_must_not_need_keys(find, five):
    assert "needs a `region`" in find.refusal(**five)
    assert "CDSE" in find.refusal(**five | {"stac": ["https://stac.dataspace.copernicus.eu/v1"]}, area=AREA)


def test_labels_far_apart_are_searched_for_apart(find, api, five):
    find(**five, area=shapely.MultiPoint([(3.001, 50.551), (25, 38), (179.99, -17)]))

    outline = shapely.geometry.shape(api.searches[0]["intersects"])
    assert outline.area < 0.1
    assert outline.covers(shapely.MultiPoint([(3.001, 50.551), (25, 38), (179.99, -17), (-179.995, -17)]))


def test_an_outline_covers_any_area_with_few_vertices():
    scattered = shapely.multipoints(np.random.default_rng(0).uniform(0, 40, (1000, 2)))
    ring = shapely.Point(10, 50).buffer(5, 5000).exterior.buffer(0.01)

    for area in (scattered, ring, shapely.box(-180, -90, 180, 90)):
        outline = outline_of(area)
        assert outline.is_valid
        assert outline.covers(area)
        assert shapely.get_num_coordinates(outline) <= MAX_VERTICES


def test_a_scene_that_is_gone_fails_by_its_name(find, api, five, web_server):
    api.items[3]["assets"] = {"red": {"href": f"{web_server.url}/gone.tif?sig=secret"}}

    told = find.refusal(**five, area=AREA)

    assert "The scene s4 cannot be read" in told
    assert "secret" not in told


def test_signatures_are_never_stored_and_work_again_for_the_job(find, api, five, web_server):
    api.items[0]["assets"] = {"red": {"href": f"{web_server.url}/red.tif?sig=secret1"}}
    fields = five | {
        "stac": [f"{api.url}?key=secret2"],
        "layers": {"dem": f"{web_server.url}/red.tif?s=secret3"},
    }
    found, recipe = find(**fields, area=AREA), recipe_of(**fields)
    assert all(asked["key"] == "secret2" for asked in api.searches)
    api.items[0]["assets"]["red"]["href"] += "-renewed"

    again = restored(stored(found), recipe, AREA, find.folder, find.new_fetcher())

    assert "secret" not in f"{stored(found)} {scenes_json(found)} {without_secrets(recipe)} {found}"
    assert again == found
    assert again.location(again.scenes[0].assets["red"]).uri.endswith("?sig=secret1-renewed")
    assert again.within(AREA).location(again.layers["dem"][0]).uri.endswith("?s=secret3")
    assert [one["properties"]["id"] for one in json.loads(scenes_json(found))["features"]][:2] == ["s1", "s2"]


def test_a_later_attempt_has_the_first_ones_scenes_and_warnings(find, api, five, bucket):
    def attempt():
        fetcher = find.new_fetcher(["MISSING_BAND"])
        found = pinned_scenes(recipe_of(**five), AREA, find.folder, fetcher, f"s3://{bucket}/snapshots/job/")
        return found, fetcher.feedback.warnings

    api.items[1]["assets"] = {}
    first, searches = attempt(), len(api.searches)
    api.items.pop()

    assert attempt() == first
    assert (len(first[0].scenes), len(first[1]), len(api.searches)) == (4, 1, searches)


@pytest.fixture
def unruly(api, raster, web_server):
    """A catalogue of mixed baselines on a server that is busy, cuts replies, and lets its tokens expire."""
    for day, (baseline, added) in enumerate(
        [("02.12", 0), ("04.00", 1000), ("05.09", 1000), ("05.09", 0), ("03.01", 0)], 1
    ):
        raster(f"files/{day}/B04.tif", land(200, day) + added)
        raster(f"files/{day}/SCL.tif", np.full((SIDE, SIDE), 9 if day == 5 else 4, "uint8"))
        assets = {key: f"{web_server.url}/files/{day}/{key}.tif" for key in ("B04", "SCL")}
        properties = {"s2:processing_baseline": baseline}
        api.items.append(item(f"s{day}", f"2023-04-0{day}", assets, "sentinel-2-l2a", **properties))
    tokens, tries = itertools.count(), {}

    def answer(request):
        if request.name.startswith("api/sas/v1/token/"):
            return request.send(200, json.dumps({"token": f"sig={next(tokens)}"}).encode())
        tried = next(tries.setdefault((request.name, request.body), itertools.count()))
        if tried == 0:
            return request.send(429)
        if not request.name.startswith("files/"):
            return request.send(200, b'{"features": []}', cut=True) if tried == 1 else api.answer(request)
        has_expired = request.query in ("sig=0", "sig=1") and "SCL" in request.name
        return request.send(403) if not request.query or has_expired else request.send_file(cut=tried == 1)

    web_server.intercept = answer
    return {"stac": [api.url], "collection": "sentinel-2-l2a", "dates": DATES, "bands": ["red"]}


def test_an_unruly_catalogue_gives_the_right_values(find, unruly):
    found = find(**unruly, area=AREA)

    assert [scene.assets["red"].offset for scene in found.scenes] == [0, -0.1, -0.1, 0, 0]
    composite = Composite(recipe_of(**unruly), found, AREA, find.fetcher, 2, 2048)
    features = everything(composite)
    # The fifth scene is all cloud.
    expected = np.median([land(200, day) for day in range(1, 5)], axis=0) / 10_000
    np.testing.assert_allclose(features.values[0, features.has_data], expected.ravel(), atol=1e-7)
