"""A search's own files."""

import csv
import io
import json
from typing import Any

# A spreadsheet runs a cell that begins with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: object) -> object:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
    return f"'{text}" if isinstance(text, str) and text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def trials_csv(search: dict[str, Any]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["trial", *search["space"], "score", "state", "seconds", "error"])
    for trial in search["trials"]:
        rest = (trial[name] for name in ("score", "state", "seconds", "error"))
        writer.writerow(map(_cell, [trial["trial"], *trial["params"].values(), *rest]))
    return table.getvalue().encode(errors="backslashreplace")


def params_yaml(search: dict[str, Any]) -> bytes:
    """To paste under `train`, in the place of `params` and `search`.

    Each value is JSON, which is YAML too.
    """
    return "".join(
        ["params:\n", *(f"  {name}: {json.dumps(value)}\n" for name, value in search["params"].items())]
    ).encode()
