import numpy as np
import pytest
import rasterio
from rasterio import Affine

from tests.catalogues import SIDE, item, land, moved

FILES = ["{band}_{date}.tif"]


def framed(values, fill=0):
    values[:, :6] = fill
    return values


def offsets(imagery, band="red"):
    return [scene.assets[band].offset for scene in imagery.scenes]


@pytest.fixture
def series(raster):
    def write(lifts):
        """By day, what is added to red and to nir."""
        for seed, (day, lift) in enumerate(lifts.items()):
            for band, low, added in zip(("red", "nir"), (200, 2500), np.broadcast_to(lift, 2), strict=True):
                raster(f"{band}_{day}.tif", land(low + added, seed), nodata=0)

    return write


def test_the_recipes_units_come_before_the_files(find, raster):
    for band in ("SR_1", "SR_2", "ST"):
        raster(f"{band}_20230401.tif", land(300), scales=[2], offsets=[5], nodata=7)
    raster("dem.tif", land(300), nodata=1)
    fields = {"files": FILES, "layers": {"dem": "dem.tif"}}

    found = find(**fields, scale={"SR_*": 3, "SR_2": 4}, nodata=9, offset={"dem": 6})

    assets = found.scenes[0].assets | {"dem": found.layers["dem"][0]}
    assert {name: (one.scale, one.offset, one.nodata) for name, one in assets.items()} == {
        "SR_1": (3, 5, (7, 9)),
        "SR_2": (4, 5, (7, 9)),
        "ST": (2, 5, (7, 9)),
        "dem": (1, 6, (1,)),
    }


@pytest.mark.parametrize(
    ("name", "values", "value", "is_fill"),
    [
        ("B4", land(5000), 0, True),
        ("anything", framed(land(5000)), 0, True),
        ("ndvi", framed(land(-200, dtype="float32") / 400), 0, True),
        ("ndvi", land(-200, dtype="int16"), 0, False),
        ("rain", framed(land(1)), 0, False),
        ("classes", framed(land(0) % 3 + 5), 0, False),
        ("vv", land(1, dtype="int16"), -9999, True),
        ("vv", framed(land(1, dtype="float32"), -99999), -99999, True),
        ("vv", land(32500), 32767, False),
    ],
)
def test_undeclared_fill_is_told_from_values(find, raster, name, values, value, is_fill):
    raster(f"{name}_20230401.tif", values)

    assert (value in find(files=FILES).scenes[0].assets[name].nodata) == is_fill


@pytest.mark.parametrize(
    ("name", "low", "has_overviews", "is_fill", "blocks"),
    [
        ("rain", 1, False, False, 1),
        ("ndvi", 1, False, True, 2),
        ("heat", 20_000, False, True, 5),
        ("heat", 20_000, True, True, 1),
    ],
)
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_the_look_for_fill_reads_no_more_than_settles_it(
    find, raster, web_server, name, low, has_overviews, is_fill, blocks, dtype
):
    values = np.random.default_rng(0).integers(low, low + 12_000, (1024, 1024)).astype(dtype)
    path = raster(f"{name}.tif", framed(values), tiled=True, blockxsize=256, blockysize=256)
    if has_overviews:
        with rasterio.open(path, "r+") as file:
            file.build_overviews([4])

    [scene] = find(files=[f"{web_server.url}/{{band}}.tif"], bands=[name]).scenes

    assert (0 in scene.assets[name].nodata) == is_fill
    # The header takes some too.
    assert web_server.sent_bytes < (blocks + 1.5) * values.nbytes / 16


def test_blocks_that_a_sparse_file_leaves_out_hide_no_other_baseline(find, raster):
    for day, low in (("20230501", 200), ("20230601", 1200)):
        values = np.zeros((768, 768), "uint16")
        values[-SIDE:, -SIDE:] = land(low)
        raster(f"red_{day}.tif", values, nodata=0, tiled=True, blockxsize=256, blockysize=256, sparse_ok=True)

    assert "1000 added" in find.refusal(files=FILES)


def test_the_sea_is_no_fill_and_the_recipes_nodata_ends_the_guessing(find, raster):
    raster("coast.tif", framed(land(1)))
    raster("B4_20230401.tif", framed(land(5000)))

    found = find(files=FILES, layers={"elevation": "coast.tif"}, nodata=1)

    assert 0 not in found.layers["elevation"][0].nodata
    assert found.scenes[0].assets["B4"].nodata == (1,)


@pytest.mark.parametrize(
    "lifts",
    [
        {"20210601": 0, "20210701": 0, "20220601": 1000, "20220701": 1000},
        {"20230501": 1000, "20230601": 0, "20230701": 1000},
    ],
)
def test_files_that_mix_baselines_are_refused_with_advice_that_works(find, series, lifts):
    series(lifts)

    assert "`collection: sentinel-2-l2a` and `mask: false`" in find.refusal(files=FILES)
    found = find(files=FILES, collection="sentinel-2-l2a", mask=False)
    assert offsets(found) == offsets(found, "nir") == [-lift / 10_000 for lift in lifts.values()]


def test_clouds_haze_and_a_harvest_are_no_other_baseline(find, series):
    series(
        {"20211201": 0, "20220201": 6000, "20220501": 0, "20220601": (1000, 400), "20220801": (1000, -500)}
    )

    assert offsets(find(files=FILES)) == [0] * 5


def test_a_products_name_tells_its_baseline_and_it_has_a_mask(find, raster):
    for name in ("S2A_MSIL2A_20190401T1_N0211_", "S2A_MSIL2A_20190411T1_N0500_"):
        raster(f"{name}/B04.tif", land(2500))
        raster(f"{name}/SCL.tif", np.full((SIDE, SIDE), 5, "uint8"))

    found = find(files=["*_{date}T*/{band}.tif"], bands=["B04"], collection="sentinel-2-l2a")

    assert (offsets(found, "B04"), found.mask.keep) == ([0, -0.1], [4, 5, 6])


def test_scaled_and_unscaled_files_do_not_mix(find, raster):
    raster("red_20230401.tif", land(300))
    raster("red_20230411.tif", land(300).astype("float32") / 10_000)

    assert "MIXED_UNITS: The values of 'red' are about 0.05" in find.refusal(files=FILES)


def test_an_offset_that_the_pixels_do_not_have_is_refused(find, series):
    series({"20230401": 0})

    assert "WRONG_OFFSET" in find.refusal(files=FILES, scale=0.0001, offset=-0.1)
    assert "WRONG_OFFSET" in find.refusal(files=FILES, scale=0.0000275, offset=-0.2)


@pytest.mark.parametrize(
    ("baseline", "declared", "is_applied", "low", "offset"),
    [
        ("05.00", -0.1, None, 1200, -0.1),
        ("05.00", -0.1, None, 960, -0.1),
        ("05.00", -0.1, None, 200, 0),
        ("05.00", -0.1, True, 1200, 0),
        ("05.00", -0.1, False, 1200, -0.1),
        ("05.00", -0.1, False, 200, 0),
        ("04.00", None, None, 1200, -0.1),
        ("02.12", None, None, 1200, 0),
    ],
)
def test_each_scene_decides_its_offset(find, raster, baseline, declared, is_applied, low, offset):
    raster("red.tif", land(low))
    red = {"href": "red.tif", "raster:bands": [{"offset": declared}]}
    properties = {"s2:processing_baseline": baseline, "earthsearch:boa_offset_applied": is_applied}
    stac = [find.save("item.json", item("a", "2020-04-01", {"red": red}, "sentinel-2-l2a", **properties))]

    assert offsets(find(stac=stac, mask=False)) == [offset]
    assert offsets(find(stac=stac, mask=False, scale=1)) == [offset * 10_000]


def test_one_offset_for_scenes_that_differ_is_refused(find, series):
    series({"20210601": 0, "20220601": 1000})

    assert "Remove `offset`" in find.refusal(files=FILES, collection="sentinel-2-l2a", mask=False, offset=0)


def test_the_check_reads_one_overview_and_each_header_once(find, raster, web_server):
    noise = np.random.default_rng(0).integers(1200, 5000, (1024, 1024), "uint16")
    path = raster(
        "red.tif", noise, driver="COG", blocksize=128, compress="none", overview_resampling="nearest"
    )
    red = {"href": f"{web_server.url}/red.tif", "raster:bands": [{"offset": -0.1}]}
    stac = [find.save("item.json", item("a", "2023-04-01", {"red": red}, "sentinel-2-c1-l2a"))]

    assert offsets(find(stac=stac, mask=False)) == [-0.1]
    assert web_server.sent_bytes < 2 * 128 * 128 * 2 < path.stat().st_size / 30


def test_infrared_alone_has_its_doubtful_offset_settled_by_red(find, series):
    series({"20230401": 0})
    assets = {band: f"{band}_20230401.tif" for band in ("red", "nir")}
    properties = {"s2:processing_baseline": "05.00", "earthsearch:boa_offset_applied": False}
    stac = [find.save("item.json", item("a", "2023-04-01", assets, "sentinel-2-l2a", **properties))]

    assert offsets(find(stac=stac, bands=["nir"], mask=False), "nir") == [0]


def test_a_desert_beside_a_forest_is_no_other_baseline(find, raster):
    for day in ("20230401", "20230411"):
        raster(f"forest/red_{day}.tif", land(200))
        raster(f"desert/red_{day}.tif", land(1200), transform=moved(SIDE))

    assert offsets(find(files=["*/{band}_{date}.tif"])) == [0] * 4


def test_a_desert_shows_its_baselines_by_its_floor(find, series):
    series({"20210601": 2000, "20220601": 3000})

    assert offsets(find(files=FILES, collection="sentinel-2-l2a", mask=False)) == [0, -0.1]


def test_haze_that_is_masked_is_no_other_baseline(find, series, raster):
    series({"20230401": 0, "20230411": 1000})
    for day, flag in (("20230401", 4), ("20230411", 10)):
        raster(
            f"scl_{day}.tif",
            np.full((SIDE // 2, SIDE // 2), flag, "uint8"),
            transform=moved(0) @ Affine.scale(2),
        )

    assert offsets(find(files=FILES, mask={"band": "scl", "keep": [4]})) == [0, 0]


@pytest.mark.parametrize("lifted", [None, "20230815", "20230818"])
def test_real_scenes_with_clouds_and_shadows_show_a_mixture(find, raster, shared, lifted):
    for path in shared.glob("data/s2-stac-2tiles/S2A_33TWL_*/*.tif"):
        with rasterio.open(path) as file:
            day, values = path.parent.name.split("_")[2], file.read(1, window=((200, 328), (200, 328)))
        raster(f"{path.stem}_{day}.tif", values + 1000 if day == lifted and path.stem != "SCL" else values)

    find(files=FILES, mask={"band": "SCL", "keep": [4, 5, 6]}, accept=["MIXED_UNITS"])

    assert len(find.fetcher.feedback.warnings) == bool(lifted)


def test_a_products_numbers_that_were_saved_as_floats_get_its_units(find, raster):
    for day, low in {"20210601": 200, "20220601": 1200}.items():
        raster(f"red_{day}.tif", framed(land(low, dtype="float32"), -9999))
    raster("red_20220701.tif", land(200, dtype="float32") / 10_000)

    found = find(files=FILES, collection="sentinel-2-l2a", mask=False)

    assets = [scene.assets["red"] for scene in found.scenes]
    assert [(one.scale, one.offset) for one in assets] == [(0.0001, 0), (0.0001, -0.1), (1, 0)]
    assert -9999 in assets[0].nodata
    assert "have 1000 added" in find.refusal(files=FILES, dates=["2021-01-01", "2022-06-30"])


@pytest.mark.parametrize("red", [None, land(8000), land(200, dtype="float32") / 10_000])
def test_heat_in_floats_gets_its_units_whatever_the_other_bands_hold(find, raster, red):
    stored = land(40_000).astype("float32")
    for day, heat in {"20230601": stored, "20230701": stored * 0.00341802 + 149}.items():
        raster(f"ST_B10_{day}.tif", heat)
        if red is not None:
            raster(f"red_{day}.tif", red)

    found = find(files=FILES, collection="landsat-c2-l2", mask=False)

    assets = [scene.assets["ST_B10"] for scene in found.scenes]
    assert [(one.scale, one.offset) for one in assets] == [(0.00341802, 149), (1, 0)]


@pytest.mark.parametrize(("collection", "scale"), [("sentinel-2-l2a", 0.0001), ("landsat-c2-l2", 0.0000275)])
def test_floats_are_judged_apart_from_whole_numbers(find, raster, collection, scale):
    # The last shows no value, and so goes with most of the others.
    for month, factor in enumerate([1, 1, 0.0001, np.nan], 1):
        raster(f"red_20210{month}01.tif", land(8000))
        raster(f"nir_20210{month}01.tif", land(9000, dtype="float32") * factor)

    found = find(files=FILES, collection=collection, mask=False)

    assert [scene.assets["nir"].scale for scene in found.scenes] == [scale, scale, 1, scale]
