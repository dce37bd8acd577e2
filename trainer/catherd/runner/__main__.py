import argparse
import os
import sys
from pathlib import Path

from catherd.contract import VARIABLES
from catherd.runner.stop import StopSignal


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m catherd.runner", description=f"Run the job that {VARIABLES.manifest_uri} names."
    )
    parser.add_argument(
        "--here",
        metavar="SPEC_FILE",
        type=Path,
        help="instead, run this spec's driver in the foreground, in the current directory",
    )
    spec_file = parser.parse_args().here
    if spec_file:
        from catherd.runner.here import run_here

        return run_here(spec_file)
    manifest_uri = os.environ.get(VARIABLES.manifest_uri)
    if not manifest_uri:
        parser.error(f"set {VARIABLES.manifest_uri}, or give --here")

    # PID 1 loses a signal that has no handler, so the handlers come before the slow imports.
    stop = StopSignal()
    from catherd.runner.container import run_container

    return run_container(manifest_uri, stop)


if __name__ == "__main__":
    sys.exit(main())
