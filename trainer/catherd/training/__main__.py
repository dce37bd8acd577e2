"""`python -m catherd.training SPEC_FILE`: train on this machine."""

import sys

from catherd.training.driver import main
from catherd.training.single import SingleEngine

sys.exit(main(SingleEngine(), sys.argv[1:]))
