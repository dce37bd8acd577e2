"""The script that people write today. Usage: usual_prediction.py MODEL_FILE RASTER_FILE SCALE FOLDER

It writes the same two files as catherd, with the same compression, and uses all cores wherever it can.
"""

import sys

import numpy as np
import rasterio
from catboost import CatBoostClassifier

model_file, raster_file, scale, folder = sys.argv[1:]
model = CatBoostClassifier().load_model(model_file)
with rasterio.open(raster_file) as raster:
    bands, grid = (
        raster.read(),
        {name: getattr(raster, name) for name in ("width", "height", "crs", "transform")},
    )
probabilities = model.predict_proba(bands.reshape(len(bands), -1).T * float(scale))
outputs = {
    "prediction": model.classes_[probabilities.argmax(axis=1)].astype(np.uint8),
    "confidence": probabilities.max(axis=1).astype(np.float32),
}
options = {"compress": "DEFLATE", "level": 1, "overview_resampling": "NEAREST", "num_threads": "ALL_CPUS"}
for name, values in outputs.items():
    with rasterio.open(
        f"{folder}/{name}.tif", "w", "COG", count=1, dtype=values.dtype, **grid, **options
    ) as file:
        file.write(values.reshape(bands.shape[1:]), 1)
