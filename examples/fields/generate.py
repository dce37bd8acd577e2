"""Writes this example's synthetic data: a season of cloudy scenes, and some labelled fields.

The scenes are laid out like Sentinel-2's: red and near infrared at 10 m, and a scene classification at 20 m.
The curves are invented, and no value is a measurement. Usage: python examples/fields/generate.py
"""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize
from rasterio.warp import transform, transform_geom
from shapely import LineString, Polygon, affinity, ops

HERE = Path(__file__).parent
CRS, WEST, NORTH, METRES = "EPSG:32631", 450_000, 5_440_000, 10
WIDTH, HEIGHT = 112, 72
FINE = 4
"""The ground is drawn this many times finer than a pixel, so that a pixel on a boundary mixes two fields."""
DAYS = [date(2023, 4, 6) + timedelta(15 * index) for index in range(12)]
LABELLED_PER_CLASS, CHECKED_POINTS = 8, 300
VEGETATION, CLOUD = 4, 9
"""As Sentinel-2's scene classification has them."""

# Month of the peak, its width in months, NDVI out of season and at the peak, and red plus near infrared.
CLASSES = {
    "forest": (7.0, 2.5, 0.55, 0.88, 0.30),
    "grassland": (6.0, 3.0, 0.45, 0.75, 0.38),
    "maize": (8.2, 1.3, 0.18, 0.85, 0.40),
    "water": (7.0, 3.0, -0.25, -0.15, 0.08),
    "wheat": (5.6, 1.2, 0.20, 0.85, 0.40),
}
LAND = ["wheat", "maize", "grassland", "wheat", "forest", "maize", "wheat", "grassland"]

Field = tuple[Polygon, str]
"""Its outline in pixels, and its class."""


def divide(random: np.random.RandomState, land: Polygon) -> list[Polygon]:
    """Cuts across the longer side, a little askew."""
    if land.area < random.randint(110, 220):
        return [land]
    left, top, right, bottom = land.bounds
    x, y = np.array(land.centroid.coords[0]) + random.uniform(-1.5, 1.5, 2)
    degrees = (90 if right - left > bottom - top else 0) + 14 + random.uniform(-5, 5)
    cut = affinity.rotate(LineString([(x - WIDTH, y), (x + WIDTH, y)]), degrees)
    return [field for piece in ops.split(land, cut).geoms for field in divide(random, piece)]


def landscape(random: np.random.RandomState) -> list[Field]:
    """Fields on both banks of a river, in a random order."""
    whole = shapely.box(0, 0, WIDTH, HEIGHT)
    course = LineString([(x, 22 + x / 4 + 9 * np.sin(x / 13)) for x in range(-8, WIDTH + 12, 4)])
    river = course.buffer(2.6, quad_segs=1) & whole
    plots = [plot for bank in (whole - river).geoms for plot in divide(random, bank)]
    fields = [(plots[at], LAND[index % len(LAND)]) for index, at in enumerate(random.permutation(len(plots)))]
    step = WIDTH / LABELLED_PER_CLASS
    reaches = [shapely.box(left, 0, left + step, HEIGHT) for left in np.arange(0, WIDTH, step)]
    return fields + [(river & reach, "water") for reach in reaches]


def numbered(fields: list[Field], fine: int) -> NDArray[np.int32]:
    """Which field each cell lies in."""
    shapes = [(outline, index) for index, (outline, _) in enumerate(fields)]
    grid = rasterio.Affine.scale(1 / fine)
    return np.asarray(rasterize(shapes, (HEIGHT * fine, WIDTH * fine), transform=grid, dtype="int32"))


def clouds(random: np.random.RandomState) -> NDArray[np.bool_]:
    """At 20 m."""
    rows, columns = np.mgrid[: HEIGHT // 2, : WIDTH // 2]
    discs = random.random_sample((random.randint(1, 7), 3)) * (HEIGHT / 2, WIDTH / 2, 14)
    return np.asarray(
        np.any([np.hypot(rows - y, columns - x) < 4 + radius for y, x, radius in discs], axis=0)
    )


def write_band(name: str, day: date, values: NDArray[np.integer]) -> None:
    height, width = values.shape
    metres = METRES * WIDTH / width
    grid = {"crs": CRS, "transform": rasterio.transform.from_origin(WEST, NORTH, metres, metres)}
    path = HERE / "scenes" / f"{name}_{day}.tif"
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype=values.dtype, nodata=0, compress="deflate", **grid
    ) as file:
        file.write(values, 1)


def write_scenes(random: np.random.RandomState, fields: list[Field]) -> None:
    traits = [CLASSES[label] + random.normal(0, (0.45, 0.15, 0.06, 0.05, 0.02)) for _, label in fields]
    peak, spread, low, high, brightness = np.transpose(traits)
    ground = np.pad(numbered(fields, FINE), FINE, "edge")
    for day in DAYS:
        growth = np.exp(-0.5 * ((day.month + day.day / 31 - peak) / spread) ** 2)
        ndvi = low + (high - low) * growth
        is_cloud = clouds(random)
        write_band("scl", day, np.where(is_cloud, CLOUD, VEGETATION).astype("uint8"))
        # As with a real satellite, each scene lies up to a pixel off.
        top, left = random.randint(0, 2 * FINE + 1, 2)
        seen = ground[top : top + HEIGHT * FINE, left : left + WIDTH * FINE]
        for name, sign in (("red", -1), ("nir", 1)):
            light = (brightness * (1 + sign * ndvi) / 2)[seen].reshape(HEIGHT, FINE, WIDTH, FINE).mean((1, 3))
            light += random.normal(0, 0.008, light.shape)
            light[is_cloud.repeat(2, 0).repeat(2, 1)] = 0.6
            # Reflectance times 10,000, in steps of 100 to keep the files small.
            write_band(name, day, (100 * (light * 100).round().clip(1)).astype("uint16"))


def write_labels(fields: list[Field]) -> None:
    lines = []
    for crop in CLASSES:
        outlines = [outline for outline, label in fields if label == crop]
        for outline in outlines[:LABELLED_PER_CLASS]:
            placed = affinity.affine_transform(outline, (METRES, 0, 0, -METRES, WEST, NORTH))
            geometry = transform_geom(CRS, "EPSG:4326", shapely.orient_polygons(placed), precision=6)
            lines.append(json.dumps({"type": "Feature", "properties": {"crop": crop}, "geometry": geometry}))
    features = ",\n".join(lines)
    (HERE / "fields.geojson").write_text(f'{{"type": "FeatureCollection", "features": [\n{features}\n]}}\n')


def write_reference(random: np.random.RandomState, truth: NDArray[np.str_]) -> None:
    """The true class at the centres of random pixels."""
    rows, columns = np.divmod(random.choice(truth.size, CHECKED_POINTS, replace=False), WIDTH)
    places = transform(CRS, "EPSG:4326", WEST + METRES * (columns + 0.5), NORTH - METRES * (rows + 0.5))
    lines = (f"{x:.6f},{y:.6f},{label}\n" for x, y, label in zip(*places, truth[rows, columns], strict=True))
    (HERE / "checked.csv").write_text("longitude,latitude,crop\n" + "".join(lines))


if __name__ == "__main__":
    seeded = np.random.RandomState(0)
    patchwork = landscape(seeded)
    true_classes = np.array([label for _, label in patchwork])[numbered(patchwork, 1)]
    (HERE / "scenes").mkdir(exist_ok=True)
    write_scenes(seeded, patchwork)
    write_labels(patchwork)
    write_reference(seeded, true_classes)
    for true_class, pixels in zip(*np.unique(true_classes, return_counts=True), strict=True):
        print(f"{true_class} truly covers {pixels * METRES**2 / 10_000:.1f} ha")
