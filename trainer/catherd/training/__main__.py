"""`python -m catherd.training SPEC_FILE`: train on this machine."""

import sys

from catherd.training.driver import main
from catherd.training.fit import fit

sys.exit(main(fit, sys.argv[1:]))
