"""`python -m catherd.spark SPEC_FILE`: train on the cluster that the runner has started."""

import sys
from contextlib import closing

from catherd.spark.engine import SparkEngine
from catherd.training.driver import main

with closing(SparkEngine()) as engine:
    exit_code = main(engine, sys.argv[1:])
sys.exit(exit_code)
