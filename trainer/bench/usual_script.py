"""The script that people write today. Usage: usual_script.py DATA_FILE MODEL_FILE PARAMS_JSON"""

import json
import sys

import geopandas
from catboost import CatBoostClassifier

frame = geopandas.read_parquet(sys.argv[1])
model = CatBoostClassifier(**json.loads(sys.argv[3]))
model.fit(frame.drop(columns=["target", "geometry"]), frame["target"])
model.save_model(sys.argv[2])
