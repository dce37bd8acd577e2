"""Saves the folds of a spec's search as folds.npy, so that the scripts can use the same."""

import sys

import numpy as np

from catherd.entry import run_driver
from catherd.search.scoring import search_folds
from catherd.training.single import SingleEngine
from catherd.training.steps import prepare


def save(context):
    plan, *_ = prepare(SingleEngine(), context)
    np.save("folds", search_folds(plan))


sys.exit(run_driver(save, sys.argv[1:]))
