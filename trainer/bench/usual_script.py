"""The script that people write today. Usage: usual_script.py DATA_FILE MODEL_FILE PARAMS_JSON"""

import json
import sys

from catboost import CatBoostClassifier

if sys.argv[1].endswith(".csv"):
    from pandas import read_csv as read
else:
    from geopandas import read_parquet as read

frame = read(sys.argv[1])
model = CatBoostClassifier(**json.loads(sys.argv[3]))
model.fit(frame.drop(columns=["target", "geometry"], errors="ignore"), frame["target"])
model.save_model(sys.argv[2])
