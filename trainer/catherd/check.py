"""`python -m catherd.check SPEC_FILE`: reads and checks a training's inputs, and fits nothing.

It writes what it found as check.json.
"""

import sys

from catherd.contract import VARIABLES
from catherd.entry import Context, run_driver
from catherd.results.files import Output, as_json
from catherd.results.summary import describe_plan
from catherd.training.single import SingleEngine
from catherd.training.steps import prepare


def check(context: Context) -> None:
    engine = SingleEngine()
    plan, params = prepare(engine, context)
    engine.try_params(plan, params)
    found = describe_plan(plan) | {"warnings": context.console.warnings}
    Output(context.env[VARIABLES.output_uri]).write("check.json", as_json(found), "application/json")


if __name__ == "__main__":
    sys.exit(run_driver(check, sys.argv[1:]))
