"""Writes this example's synthetic data: a year of monthly NDVI and radar backscatter for each field.

The curves are invented, loosely after Western European crop calendars. No value is a measurement.
Usage: python examples/crops/generate.py
"""

import json
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import rasterio

NODATA = -9999
CLOUDY_SHARE = 0.15
MONTHS = np.arange(1, 13)

# Share of the fields, month of the peak, its width in months, peak NDVI, and backscatter gain in dB.
CROPS = {
    "barley": (0.15, 4.8, 1.5, 0.80, 2.5),
    "grassland": (0.20, 6.3, 4.5, 0.72, 1.5),
    "maize": (0.20, 7.9, 1.4, 0.85, 5.0),
    "rapeseed": (0.10, 4.6, 1.9, 0.76, 6.0),
    "sugar beet": (0.10, 8.3, 1.9, 0.86, 6.0),
    "wheat": (0.25, 5.5, 1.6, 0.86, 2.0),
}

# Fields, the delay of the season in months, and the south-west corner of the region.
FILES = {
    "north": (600, 0.2, (3.0, 50.0)),
    "south": (600, -0.2, (1.0, 47.5)),
    "validation": (400, 0.0, (2.0, 48.8)),
}


def fields(random: np.random.RandomState, count: int, delay: float, corner: tuple[float, float]) -> pa.Table:
    traits = np.array(list(CROPS.values()))
    crops = random.choice(len(CROPS), count, p=traits[:, 0])
    peak, width, height, gain = (traits[crops, index, None] for index in range(1, 5))
    peak = peak + delay + random.normal(0, 0.3, (count, 1))
    growth = np.exp(-0.5 * ((MONTHS - peak) / (width * random.normal(1, 0.1, (count, 1)))) ** 2)
    ndvi = 0.2 + (height - 0.2) * growth + random.normal(0, 0.05, growth.shape)
    ndvi = np.where(random.random_sample(ndvi.shape) < CLOUDY_SHARE, NODATA, ndvi.clip(-1, 1).round(2))
    radar = (-20 + gain * growth + random.normal(0, 1.0, growth.shape)).round(1)
    points = (corner + random.random_sample((count, 2))).round(4)

    columns = {"field_id": np.arange(count), "crop": np.array(list(CROPS))[crops]}
    for band, values in (("ndvi", ndvi), ("vh", radar)):
        columns |= {f"{band}_{month:02}": values[:, month - 1].astype(np.float32) for month in MONTHS}
    geometry = [struct.pack("<BIdd", 1, 1, *point) for point in points]
    geo = {
        "version": "1.1.0",
        "primary_column": "geometry",
        "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}},
    }
    return pa.table({**columns, "geometry": geometry}, metadata={"geo": json.dumps(geo)})


def write_scene(path: Path, width: int = 144, height: int = 84, count: int = 70) -> None:
    """Twelve months of NDVI on a patchwork of fields, stored times 100 as satellite products store theirs."""
    random = np.random.RandomState(len(FILES))
    traits = np.array(list(CROPS.values()))
    crops, centres = random.choice(len(CROPS), count, p=traits[:, 0]), random.random_sample((count, 2))
    rows, columns = np.mgrid[:height, :width]
    distances = np.maximum(
        abs(rows[..., None] - centres[:, 0] * height), abs(columns[..., None] - centres[:, 1] * width)
    )
    peak, spread, top = (traits[crops[distances.argmin(axis=2)], index] for index in range(1, 4))
    growth = np.exp(-0.5 * ((MONTHS[:, None, None] - peak) / spread) ** 2)
    ndvi = 0.2 + (top - 0.2) * growth + random.normal(0, 0.04, growth.shape)
    grid = {"crs": "EPSG:32631", "transform": rasterio.transform.from_origin(450_000, 5_440_000, 20, 20)}
    with rasterio.open(
        path,
        "w",
        "GTiff",
        width,
        height,
        12,
        dtype="int8",
        compress="deflate",
        predictor=2,
        interleave="band",
        **grid,
    ) as file:
        file.write((ndvi * 100).round().clip(-100, 100).astype("int8"))
        file.descriptions = [f"ndvi_{month:02}" for month in MONTHS]


if __name__ == "__main__":
    write_scene(Path(__file__).with_name("scene.tif"))
    for seed, (name, region) in enumerate(FILES.items()):
        table = fields(np.random.RandomState(seed), *region)
        pq.write_table(table, Path(__file__).with_name(f"{name}.parquet"), compression="zstd")
