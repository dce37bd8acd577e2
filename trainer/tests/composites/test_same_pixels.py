"""A pixel has the features that the recipe says, bit for bit, however it is read."""

from datetime import date, timedelta

import numpy as np
import pyproj
import pytest
from rasterio import Affine
from rasterio.windows import Window

from catherd.composites import blocking, decoded, files
from catherd.composites.composite import Composite
from catherd.composites.resampling import Layout, Rectangle, Scatter
from catherd.imagery.pixels import cut
from catherd.recipe import Lattice, Mask, Recipe
from catherd.scenes.places import Placement
from catherd.scenes.scene import Asset, Imagery, Scene
from tests.recipes import as_features, at_pixels, everything, nearest, plain_composite, ratio

FIRST, PERIODS, SIDE = date(2023, 4, 1), 5, 48
CENTRE = 6.0, 50.0
# Two UTM zones, and a grid in degrees, with the side of a pixel in each.
SYSTEMS = [("EPSG:32631", 10), ("EPSG:32631", 10), ("EPSG:32632", 10), ("EPSG:4326", 1.2e-4)]


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(files, "MIN_BLOCK_SIDE", 16)
    monkeypatch.setattr(blocking, "MIN_SIDE", 32)
    monkeypatch.setattr(blocking, "MAX_PIECE_PIXELS", 1024)


class World:
    """Random scenes of two resolutions, with clouds, nodata, overlaps, and several types and units."""

    def __init__(self, seed, raster):
        self.random, self._raster, self._count = np.random.default_rng(seed), raster, 0
        self._is_mixed = seed % 2
        tiles = [self._tile(*SYSTEMS[number]) for number in self.random.choice(4, 3 - seed % 3)]
        offsets = np.sort(self.random.choice(self.random.choice(10 * PERIODS, 10), 13))
        days = [FIRST + timedelta(int(offset)) for offset in offsets]
        scenes = [self._scene(day, tiles[self.random.integers(len(tiles))]) for day in days]
        heights = self.random.normal(300, 50, (SIDE // 2, SIDE // 2)).astype(np.float32)
        heights[3, 5:9] = np.nan
        crs, transform = self._tile(*SYSTEMS[3])
        layer = self._asset(heights, crs, transform @ Affine.translation(-9, -9) @ Affine.scale(3))
        mask = Mask("scl", keep=[4, 5])
        self.imagery = Imagery(bands=["red", "nir"], mask=mask, scenes=scenes, layers={"height": [layer]})
        self.recipe = Recipe(
            dates=(str(FIRST), str(FIRST + timedelta(10 * PERIODS - 1))),
            every="P10D",
            layers={"height": layer.href},
            indices={"ndvi": "(nir - red) / (nir + red)"},
            **[{}, {"crs": "EPSG:3035", "resolution": 13}, {"crs": "EPSG:32631", "resolution": 20}, {}][
                seed % 4
            ],
        )

    def _tile(self, crs, side):
        x, y = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(*CENTRE)
        left, top = (
            np.rint(np.array([x, y]) / side) + np.array([-1, 1]) * SIDE // 2 + self.random.integers(-9, 9, 2)
        )
        return crs, Affine(side, 0, left * side, 0, -side, top * side)

    def _scene(self, day, tile):
        (crs, fine), random = tile, self.random
        coarse, dtype = (
            fine @ Affine.scale(2),
            random.choice(["uint16", "int16", "float32"][: 1 + 2 * self._is_mixed]),
        )
        units = {
            "scale": 1e-4,
            "offset": random.choice([0, -0.1]) if self._is_mixed else -0.1,
            "nodata": (0,),
        }
        red, nir = (
            random.choice([0, 1000, *random.integers(900, 5000, 30)], (side, side)).astype(dtype)
            for side in (SIDE, SIDE // 2)
        )
        classes = random.choice([4, 5, 9, 9], (SIDE // 8, SIDE // 8)).repeat(4, 0).repeat(4, 1)
        classes[: random.choice([0, 0, SIDE // 4, SIDE])] = 9
        assets = {
            "red": self._asset(red, crs, fine, **units),
            "nir": self._asset(nir, crs, coarse, **units),
            "scl": self._asset(classes.astype(np.uint8), crs, coarse),
        }
        return Scene(id=str(self._count), day=day, footprint="POLYGON EMPTY", assets=assets)

    def _asset(self, values, crs, transform, **units):
        self._count += 1
        layout = {"tiled": True, "blockxsize": 16, "blockysize": 16} if self._count % 5 else {"blockysize": 3}
        path = self._raster(f"{self._count}.tif", values, crs=crs, transform=transform, **layout)
        placement = Placement(crs, tuple(transform[:6]), values.shape[1], values.shape[0])
        return Asset(href=str(path), placement=placement, **units)

    def plainly(self, grid):
        def read(asset):
            return nearest(asset.href, grid, 1, asset.scale, asset.offset, asset.nodata)

        scenes = [
            (
                one.day,
                np.array([read(one.assets["red"]), read(one.assets["nir"])]),
                np.isin(read(one.assets["scl"]), [4, 5]),
            )
            for one in self.imagery.scenes
        ]
        bands, clear = plain_composite(scenes, lambda day: (day - FIRST).days // 10, PERIODS)
        height = read(self.imagery.layers["height"][0])
        has_data = (clear.any(axis=0) & np.isfinite(height)).reshape(-1)
        values = as_features(bands, ratio(bands[1], bands[0]), height)
        return np.where(has_data, values, np.float32("nan")), has_data, clear.reshape(PERIODS, -1)


def bits(values):
    return np.where(np.isnan(values), 0, values.view(np.uint32))


def mosaic(composite, windows):
    whole = np.full(
        (len(composite.features), composite.grid.height, composite.grid.width), np.nan, np.float32
    )
    for _, pieces in composite.scan(windows, lambda *both: both):
        for piece, features in pieces:
            whole[:, *piece.toslices()] = features.values.reshape(-1, piece.height, piece.width)
    return whole.reshape(len(whole), -1)


@pytest.mark.parametrize("seed", range(4))
def test_samples_and_maps_have_the_recipes_features(seed, raster, fetcher, monkeypatch):
    world = World(seed, raster)
    random = world.random
    composite = Composite(world.recipe, world.imagery, None, fetcher, threads=1)
    grid = composite.grid
    values, has_data, clear = world.plainly(grid)
    assert 0.2 < has_data.mean() < 1

    whole = everything(composite)
    np.testing.assert_array_equal(bits(whole.values), bits(values))
    np.testing.assert_array_equal(whole.has_data, has_data)
    np.testing.assert_array_equal(whole.clear, clear)

    # Most blocks go to disk, and for odd seeds are dropped from there too.
    monkeypatch.setattr("catherd.composites.composite.SHARE_FOR_BLOCKS", 1e-5)
    monkeypatch.setattr(decoded, "MAX_DISK_BYTES", 0 if seed % 2 else 1 << 30)
    other = Composite(composite.recipe, world.imagery, None, fetcher, threads=int(random.integers(2, 6)))
    windows = cut(Window(0, 0, grid.width, grid.height), tuple(random.integers(30, 70, 2).tolist()))
    np.testing.assert_array_equal(bits(mosaic(other, windows)), bits(values))
    np.testing.assert_array_equal(bits(mosaic(composite, composite.blocks())), bits(values))

    pixels = random.integers(grid.height * grid.width, size=200)
    sampled = at_pixels(other, *np.divmod(pixels, grid.width))
    np.testing.assert_array_equal(bits(sampled.values), bits(values[:, pixels]))
    row, column = divmod(int(np.flatnonzero(has_data)[0]), grid.width)
    assert (
        bits(everything(composite, Window(column, row, 1, 1)).values[:, 0]).tolist()
        == bits(values[:, has_data][:, 0]).tolist()
    )


@pytest.mark.parametrize(
    ("crs", "side"), [("EPSG:3035", 10), ("EPSG:32632", 300), ("EPSG:27700", 30), ("EPSG:4326", 0.5)]
)
def test_interpolating_a_projection_never_takes_another_pixel(crs, side):
    x, y = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(1.5, 51)
    lattice, window = Lattice(crs, (side, 0, x, 0, -side, y), (0, 0, 0, 0)), Window(-100, -70, 200, 150)
    layout = Layout(
        Placement("EPSG:32631", (10, 0, 300_000, 0, -10, 5_700_000), 10_980, 10_980), (10_980, 10_980)
    )
    rows, columns = np.indices((window.height, window.width)).reshape(2, -1)

    [interpolated] = Rectangle(lattice, window).picks(layout).parts
    [exact] = Scatter(lattice, columns + window.col_off, rows + window.row_off).picks(layout).parts

    np.testing.assert_array_equal(interpolated.source, exact.source)
