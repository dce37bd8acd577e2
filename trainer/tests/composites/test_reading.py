"""What is read, and what is said before anything is."""

from collections import Counter

import numpy as np
import pytest
import shapely
from rasterio import Affine
from rasterio.windows import Window

from catherd.composites import blocking, decoded, files
from catherd.composites.composite import Composite
from catherd.composites.summary import Summary
from catherd.problem import Problem
from catherd.recipe import Mask, Recipe
from tests.recipes import at_pixels, everything
from tests.scenes import GRID, shifted

FILES, BLOCK = ["{band}_{date}.tif"], 32
TILED = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK}
SPRING = {"dates": ("2023-03-01", "2023-06-30"), "every": "P1M"}
VALUES = np.random.default_rng(0).integers(1, 9000, (4 * BLOCK, 4 * BLOCK), np.uint16)


@pytest.fixture
def decodings(monkeypatch):
    """How often each band's blocks were decoded."""
    monkeypatch.setattr(files, "MIN_BLOCK_SIDE", BLOCK)
    monkeypatch.setattr(blocking, "MIN_SIDE", BLOCK)
    monkeypatch.setattr(blocking, "MAX_PIECE_PIXELS", BLOCK**2)
    seen = []

    def decode(file, block, *rest):
        seen.append((file.raster.source.path.name.partition("_")[0], block))
        return files.decode(file, block, *rest)

    monkeypatch.setattr(decoded, "decode", decode)
    return lambda band: Counter(block for name, block in seen if name == band)


@pytest.fixture
def cloudy(raster, compose, decodings):
    """One scene of two resolutions. Clouds hide its first row of fine blocks."""
    coarse = {"transform": GRID["transform"] @ Affine.scale(2), **TILED}
    classes = np.full((2 * BLOCK, 2 * BLOCK), 4, np.uint8)
    classes[: BLOCK // 2] = 9
    raster("fine_20230401.tif", VALUES, **TILED)
    raster("coarse_20230401.tif", VALUES[::2, ::2], **coarse)
    raster("scl_20230401.tif", classes, **coarse)
    return lambda **fields: compose(files=FILES, mask=Mask("scl", [4]), bands=["fine", "coarse"], **fields)


@pytest.mark.parametrize("fields", [{}, {"crs": "EPSG:3035"}])
def test_no_block_is_decoded_twice_and_none_under_clouds(cloudy, decodings, fields):
    composite = cloudy(**fields)

    list(composite.scan(composite.blocks(), lambda *_: None))

    assert list(decodings("coarse").values()) == list(decodings("scl").values()) == [1] * 4
    assert set(decodings("fine").values()) == {1}
    assert fields or sorted(decodings("fine")) == [(row, column) for row in (1, 2, 3) for column in range(4)]


def test_scattered_pixels_take_just_their_own_blocks(cloudy, decodings):
    rows, columns = np.array([100, 3, 101, -5]), np.array([70, 3, 90, 400])

    features = at_pixels(cloudy(), rows, columns)

    np.testing.assert_array_equal(features.values[0], [VALUES[100, 70], np.nan, VALUES[101, 90], np.nan])
    assert (decodings("fine"), decodings("coarse")) == ({(3, 2): 1}, {(1, 1): 1})


def test_blocks_follow_the_files_and_skip_what_has_no_scene(raster, compose, decodings):
    raster("red_20230401.tif", VALUES[:40, :40], transform=shifted(0, 0), **TILED)
    raster("red_20230402.tif", VALUES[:40, :40], transform=shifted(0, 0), **TILED)
    raster("red_20230403.tif", VALUES[:8, :8], transform=shifted(-8, -72), **TILED)
    composite = compose(files=FILES)

    assert composite.block_origin == (-24, -24)
    assert {window.flatten() for window in composite.blocks()} == {
        (0, 0, 8, 8),
        *((72, 8, 32, 32), (104, 8, 8, 32), (72, 40, 32, 8), (104, 40, 8, 8)),
    }
    assert composite.blocks(shapely.Point(500_005, 5_599_995)) == [Window(72, 8, 32, 32)]


def test_a_failure_ends_the_scan_by_the_files_name_and_leaves_nothing(cloudy, tmp_path, fetcher):
    found = cloudy()
    composite = Composite(found.recipe, found.imagery, None, fetcher, threads=3, memory_mib=0)
    path = tmp_path / "fine_20230401.tif"
    path.write_bytes(path.read_bytes()[:20_000])

    with pytest.raises(Problem, match=r"fine_20230401\.tif is a damaged"):
        everything(composite)
    assert not [one for one in fetcher.scratch.rglob("*") if one.is_file() and not one.is_symlink()]


@pytest.mark.parametrize(
    ("mask", "profile", "is_clear"),
    [
        (Mask("qa", bits=[0, 3, 20]), {}, [True, False, True, False, True]),
        (Mask("qa", bits=[15]), {"nodata": 2}, [True, True, False, True, False]),
        (Mask("qa", keep=[0, 70_000]), {"nodata": 0}, [True, False, False, False, False]),
        (Mask("qa", bits=[0, 3]), {"nodata": 0}, [True, False, True, False, True]),
        (Mask("qa", keep=[1, 2], bits=[0]), {}, [False, False, True, False, False]),
    ],
)
def test_masks(raster, compose, mask, profile, is_clear):
    raster("qa_20230401.tif", np.array([[0, 1, 2, 8, -32768]], np.int16), **profile)
    raster("red_20230401.tif", VALUES[:1, :5])

    assert everything(compose(files=FILES, mask=mask)).has_data.tolist() == is_clear


def test_the_summary_counts_what_will_be_read_without_reading_it(cloudy, decodings):
    composite = cloudy(**SPRING)

    whole, corner = Summary(composite), Summary(composite, [Window(0, 0, 1, 1)])

    assert whole.bytes_to_read == VALUES.size * (2 + 2 / 4 + 1 / 4)
    assert corner.bytes_to_read == BLOCK**2 * (2 + 2 + 1)
    assert [period["scenes"] for period in whole.to_json()["periods"]] == [0, 1, 0, 0]
    assert dict(whole.facts())["periods"] == "4 of P1M. Scenes in each: 0, 1, 0, 0"
    assert not decodings("fine")


def warnings_of(composite, is_for_model=True):
    composite.feedback.warnings.clear()
    Summary(composite).check(is_for_model)
    return {one["code"]: one["message"] for one in composite.feedback.warnings}


def test_a_map_is_refused_where_most_of_what_its_model_learnt_from_is_missing(raster, compose, fetcher):
    for day in ("20230310", "20230410", "20230510", "20240310", "20250310", "20250410"):
        raster(f"red_{day}.tif", VALUES[:8, :8])
    sampled = compose(files=FILES, **SPRING)

    def in_year(year):
        return compose(sampled.recipe.replaced_by(Recipe(dates=(f"{year}-03-01", f"{year}-06-30"))))

    assert "no scene in period 4 (2023-06-01 to 2023-06-30)" in warnings_of(sampled, False)["EMPTY_PERIODS"]
    assert "periods 3 (2025-05-01 to 2025-05-31), 4" in warnings_of(in_year(2025))["EMPTY_PERIODS"]
    with pytest.raises(Problem, match=r"EMPTY_PERIODS: Of the 3 periods .* 2 \(2024-04-01"):
        warnings_of(in_year(2024))
    fetcher.feedback.accepted = ["EMPTY_PERIODS"]
    assert "EMPTY_PERIODS" in warnings_of(in_year(2024))


def test_parts_of_a_region_without_a_scene_are_told(raster, compose):
    degrees = {"crs": "EPSG:4326", "transform": Affine(0.001, 0, 5, 0, -0.001, 50)}
    raster("red_20230301.tif", VALUES[:20, :20], **degrees)
    raster("red_20230401.tif", VALUES[:20, :10], **degrees)
    fields = {"files": FILES, "dates": ("2023-03-01", "2023-04-30"), "every": "P1M"}

    found = warnings_of(compose(area=shapely.box(5, 49.98, 5.04, 50), **fields))

    assert (
        "About 50% of the area has no scene, within [5.0203, 49.9802, 5.0397, 49.9998]" in found["NO_SCENE"]
    )
    assert "25% of the area has no scene in period 2" in found["EMPTY_PERIODS"]
    assert not warnings_of(compose(area=shapely.box(5, 49.98, 5.01, 50), **fields))


@pytest.mark.parametrize("fill", [65535, 2**31 - 1, 9.96921e36, np.finfo("float32").max])
def test_undeclared_fill_in_floats_is_nodata_wherever_it_lies(compose, raster, fill):
    values = np.random.default_rng(0).uniform(1, 9, (64, 64)).astype("float32")
    values[20, 5] = fill
    raster("rain.tif", values, tiled=True, blockxsize=16, blockysize=16)

    has_data = everything(compose(layers={"rain": "rain.tif"})).has_data

    assert np.flatnonzero(~has_data).tolist() == [20 * 64 + 5]
