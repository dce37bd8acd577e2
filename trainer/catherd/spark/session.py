"""The driver's connection to the cluster."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from catherd.spark.failures import explain_failure


class Writable(Protocol):
    def write(self, text: str, /) -> object: ...


class Session:
    def __init__(self, name: str, cores: int) -> None:
        self.jvm_output: Writable = sys.stdout
        """Gets the JVM's standard output, which is where CatBoost's master prints its iterations."""
        builder = SparkSession.builder.appName(name).config(
            map={
                # CatBoost runs one worker in an executor, with a thread for each of its task's CPUs.
                "spark.task.cpus": cores,
                "spark.driver.cores": cores,
                # The first tasks would otherwise all go to whichever executor is up first.
                "spark.scheduler.minRegisteredResourcesRatio": 1,
                "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
                "spark.driver.maxResultSize": 0,
            }
        )
        with self._children_writing_to_pipe(), spark_failures():
            self.spark = builder.getOrCreate()

    @property
    def executors(self) -> int:
        conf = self.spark.sparkContext.getConf()
        return max(int(conf.get("spark.cores.max", "1")) // int(conf.get("spark.task.cpus")), 1)

    @contextmanager
    def _children_writing_to_pipe(self) -> Iterator[None]:
        """PySpark gives the JVM this process's standard output, and has no option for another."""
        reader, writer = os.pipe()
        own = os.dup(1)
        os.dup2(writer, 1)
        try:
            yield
        finally:
            os.dup2(own, 1)
            os.close(own)
            os.close(writer)
            threading.Thread(target=self._forward, args=(reader,), daemon=True).start()

    def _forward(self, reader: int) -> None:
        with open(reader, errors="replace") as lines:
            for line in lines:
                self.jvm_output.write(line)


@contextmanager
def spark_failures() -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException) as error:
        print(error, file=sys.stderr)
        raise explain_failure(str(error)) from error
