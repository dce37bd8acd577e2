"""Runs a task on each of two executors. The one on node 1 raises."""

import os

from pyspark import SparkConf, SparkContext


def parse(_tile):
    if os.environ["AWS_BATCH_JOB_NODE_INDEX"] == "1":
        raise ValueError("tile 31UFS is corrupt")


settings = {"spark.scheduler.minRegisteredResourcesRatio": "1", "spark.task.maxFailures": "1"}
conf = SparkConf().setAll([*settings.items(), ("spark.scheduler.maxRegisteredResourcesWaitingTime", "600s")])
SparkContext(os.environ["SPARK_MASTER_URL"], "tiles", conf=conf).parallelize([0, 1], 2).foreach(parse)
