"""report.html: one page with no script and no outside resource."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from catherd.contract import VARIABLES
from catherd.entry import Context
from catherd.features.columns import describe_left_out
from catherd.feedback import counted, printable
from catherd.results.charts import Axis, as_exact_as, map_axes, parameter_axis, short_number
from catherd.storage.addresses import shown_text


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    # A kind's package may have templates of its own, which extend the ones here.
    loader=FileSystemLoader(sorted(Path(__file__).parents[1].glob("*/templates"))),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"Axis": Axis, "map_axes": map_axes, "parameter_axis": parameter_axis}
_TEMPLATES.filters |= {
    "as_exact_as": as_exact_as,
    "counted": counted,
    "short": short_number,
    "describe_left_out": describe_left_out,
}


def load_templates() -> None:
    """Ahead of their use, for a process that will fork."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def heading_of(context: Context) -> dict[str, Any]:
    """What the top of each report shows."""
    title = context.spec.name and shown_text(context.spec.name)
    return {"title": title, "job_id": context.env.get(VARIABLES.job_id), "date": datetime.now(UTC)}


def render_report(template: str, facts: dict[str, Any]) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(facts).encode()
