"""Spark over a job's nodes: the standalone cluster, and the driver for `train.engine: spark`."""
