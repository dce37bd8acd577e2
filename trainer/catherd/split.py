"""A job that is too large for one container: which step of it a driver is, and the plan for its parts."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from catherd.contract import VARIABLES, Document


class Split(Document, frozen=True, omit_defaults=True):
    """What the control plane tells a driver. All three steps get the same spec."""

    step: Literal["plan", "part", "join"]
    """`plan` does the whole work, or else writes a `Plan` and no artifact. A `part` has succeeded when it
    exits with code 0. Once all have, `join` writes the job's results."""
    folder: str
    """Where the steps leave files for each other. A rerun of a job that did not succeed gets the same."""
    plan_file: str = ""
    """For `plan`: the name in the folder under which the control plane looks for the plan."""
    plan: str = ""
    """For `part` and `join`: the plan's name."""
    part: int | None = None
    """For `part`: its number."""


Footprint = list[list[float]] | None
"""The longitude and latitude of a part's four corners. None where it has no place on Earth."""


class PlannedPart(Document, frozen=True):
    number: int
    place: str
    """Where it lies, for people to read."""
    seconds: float
    """How long it is expected to run, with the job's resources."""
    transfer_usd: float = 0
    """What reading its input is expected to cost."""


class Plan(Document, frozen=True, kw_only=True):
    format: int = 1
    name: str
    """Up to 64 lower-case letters and digits."""
    parts: list[PlannedPart]
    """Those that are still to do: at least one."""
    reused: int = 0
    """How many more there are, whose files an earlier run has left."""


def split_in(env: Mapping[str, str]) -> Split | None:
    """None where there is no control plane to run parts, so that the driver must do the whole work."""
    told = env.get(VARIABLES.split)
    return msgspec.json.decode(told, type=Split) if told else None
