"""`python -m catherd.training SPEC_FILE`: train on this machine."""

import sys
from functools import partial

from catherd.entry import run_driver
from catherd.training.single import SingleEngine
from catherd.training.steps import train

sys.exit(run_driver(partial(train, SingleEngine()), sys.argv[1:]))
