"""`python -m catherd.predicting SPEC_FILE`: apply a model on this machine."""

import sys

from catherd.entry import run_driver
from catherd.predicting.steps import predict

sys.exit(run_driver(predict, sys.argv[1:]))
