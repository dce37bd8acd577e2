import argparse
import os
import sys
from pathlib import Path

from catherd.runner.stop import StopSignal


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m catherd.runner", description="Run the job that CATHERD_MANIFEST_URI names."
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
    manifest_uri = os.environ.get("CATHERD_MANIFEST_URI")
    if not manifest_uri:
        parser.error("set CATHERD_MANIFEST_URI, or give --here")

    # PID 1 loses a signal that has no handler, so the handlers come before the slow imports.
    stop = StopSignal()
    from catherd.runner.attempt import run_attempt

    return run_attempt(manifest_uri, stop)


if __name__ == "__main__":
    sys.exit(main())
