"""Writes a training's results to S3 or to a local folder."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

from catherd.problem import Problem
from catherd.training.console import replace_file
from catherd.training.extent import Box
from catherd.training.report import render_report
from catherd.training.stac import ARCHIVE_NAME, model_archive, stac_item
from catherd.training.summary import Summary, metrics_document


def write_results(
    output_uri: str, job_id: str | None, summary: Summary, box: Box | None, model: bytes
) -> str:
    """Gives the model's location."""
    spec = summary.job.spec
    sha256 = hashlib.sha256(model).hexdigest()
    item = stac_item(job_id or sha256, spec.name, box, spec.gpus > 0, datetime.now(UTC))
    report = render_report(summary, sha256).encode(errors="backslashreplace")
    _write(output_uri, "metrics.json", _json(metrics_document(summary, sha256)), "application/json")
    _write(output_uri, "report.html", report, "text/html; charset=utf-8")
    _write(output_uri, "ml_model_metadata.json", _json(item), "application/geo+json")
    _write(output_uri, ARCHIVE_NAME, model_archive(model), "application/gzip")
    # Last, because the model's arrival ends the job, and the rest must be there by then.
    return _write(output_uri, "model.cbm", model, "application/octet-stream")


def _json(document: dict[str, object]) -> bytes:
    """One line for each top-level key: easy to skim, without a line for each cell of a matrix."""
    lines = (f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in document.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _write(output_uri: str, name: str, content: bytes, media_type: str) -> str:
    location = f"{output_uri.removesuffix('/')}/{name}"
    if output_uri.startswith("s3://"):
        # Imported here because it loads boto3.
        from catherd.training import s3

        s3.upload(location, content, media_type)
        return location
    try:
        Path(output_uri).mkdir(parents=True, exist_ok=True)
        replace_file(Path(location), content)
    except OSError as error:
        message = f"Cannot write {location}: {error.strerror}."
        raise Problem("INFRASTRUCTURE", message, "Choose another output folder.") from error
    return location
