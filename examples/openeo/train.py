"""Trains on the synthetic crop files through the openEO API: train.py URL USER PASSWORD DATA_URL..."""

import sys

import openeo
from openeo.internal.graph_building import PGNode
from openeo.rest.mlmodel import MlModel
from openeo.rest.vectorcube import VectorCube

url, user, password, *data_urls = sys.argv[1:]
connection = openeo.connect(url).authenticate_basic(user, password)

cube, *others = (VectorCube.load_url(connection, one, format="Parquet") for one in data_urls)
for other in others:
    cube = cube.process("merge_cubes", cube1=cube, cube2=other)

fit = PGNode("fit_class_catboost", predictors=cube, target=cube, iterations=50)
model = MlModel(fit, connection).save_ml_model()
train = {"target": "crop", "nodata": -9999, "validation": {"folds": 5, "blockKm": 25}}
job = model.create_job(title="crops", job_options={"train": train})
job.start_and_wait(max_poll_interval=1)

results = job.get_results()
results.download_files("results")
print("Accuracy:", results.get_metadata()["properties"]["catherd:metrics"]["accuracy"])
print("For load_ml_model:", results.get_asset("ml_model_metadata.json").href)
