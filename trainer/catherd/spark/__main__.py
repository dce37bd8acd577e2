"""`python -m catherd.spark SPEC_FILE`: train on the cluster that the runner has started."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from catherd.entry import run_driver
from catherd.spark.engine import SparkEngine
from catherd.training.steps import train

with closing(SparkEngine()) as engine:
    # Local data is relative to the spec file, and executors have other working directories.
    exit_code = run_driver(
        partial(train, engine), [str(Path(argument).absolute()) for argument in sys.argv[1:]]
    )
sys.exit(exit_code)
