"""Trains on synthetic points, uploads the model, and leaks a thread."""

import os
import queue
import threading

import boto3
import numpy as np
from catboost import CatBoostClassifier

# The bug: nothing ever tells this thread to stop, and it is no daemon, so Python waits for it.
scores: queue.Queue[float] = queue.Queue()
threading.Thread(target=scores.get, name="metrics-reporter").start()

points = np.random.default_rng(0).normal(size=(200, 2))
model = CatBoostClassifier(iterations=10, allow_writing_files=False)
model.fit(points, (points.sum(axis=1) > 0).astype(int))
model.save_model("model.cbm")

bucket, _, prefix = os.environ["CATHERD_OUTPUT_URI"].removeprefix("s3://").partition("/")
boto3.client("s3").upload_file("model.cbm", bucket, f"{prefix}model.cbm")
print("The model is uploaded, and the main thread is done.")
