"""Writes a synthetic raster of 12 bands, and a model for it.

Usage: make_raster.py PIXELS RASTER_FILE MODEL_FILE
"""

import math
import sys

import numpy as np
import rasterio
from catboost import CatBoostClassifier

BANDS, CLASSES, FIELD, TILE = 12, 4, 32, 512

side, random = math.isqrt(int(sys.argv[1])), np.random.default_rng(0)
centres = random.uniform(0.3, 0.7, (BANDS, CLASSES))
labels = random.integers(CLASSES, size=5000)
model = CatBoostClassifier(iterations=100, depth=5, silent=True, allow_writing_files=False)
model.fit(centres[:, labels].T + random.normal(0, 0.15, (len(labels), BANDS)), labels).save_model(sys.argv[3])

noise = random.normal(0, 1500, (BANDS, TILE, TILE)).astype(np.int16)
profile = {"crs": "EPSG:32631", "transform": rasterio.transform.from_origin(0, 0, 10, 10), "tiled": True}
with rasterio.open(
    sys.argv[2], "w", "GTiff", side, side, BANDS, dtype="int16", blockxsize=TILE, blockysize=TILE, **profile
) as file:
    for _, window in file.block_windows(1):
        fields = random.integers(CLASSES, size=(TILE // FIELD,) * 2).repeat(FIELD, 0).repeat(FIELD, 1)
        values = (centres * 10_000).astype(np.int16)[:, fields] + np.roll(noise, random.integers(TILE), 2)
        file.write(values[:, : window.height, : window.width], window=window)
