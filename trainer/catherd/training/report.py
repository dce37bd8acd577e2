"""report.html: one page with no script and no outside resource."""

import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files

import catboost

from catherd.training.charts import confusion_matrix, importance_bars, learning_curve
from catherd.training.console import counted
from catherd.training.evaluation import Scores
from catherd.training.summary import Summary


def render_report(summary: Summary, model_sha256: str) -> str:
    job, scores = summary.job, summary.scores
    title = escape(job.spec.name or "CatBoost model")
    facts = [
        counted(summary.trees, "tree"),
        counted(len(job.dataset.classes), "class"),
        counted(len(job.dataset.columns.features), "feature"),
        counted(len(job.dataset.training_labels), "training row"),
        f"CatBoost {catboost.__version__}",
    ]
    curve = learning_curve(summary.training_curve, summary.validation_curve, summary.trees)
    panels = [
        _section("Learning curve", curve),
        _section("Feature importance", importance_bars(summary.importances)),
    ]
    if scores:
        panels += [
            _section("Confusion matrix", confusion_matrix(scores)),
            _section("By class", _by_class(scores)),
        ]
    warnings = "".join(
        f'<p class="warning">{escape(warning["message"])}</p>' for warning in job.console.warnings
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{files("catherd.training").joinpath("report.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<h1>{title}</h1>
<p class="note">{" · ".join(facts)}</p>
{warnings}
{_headline(summary)}
<main>{"".join(panels)}</main>
{_section("Provenance", _provenance(summary, model_sha256))}
</body>
</html>
"""


def _headline(summary: Summary) -> str:
    scores = summary.scores
    if not scores:
        return '<p class="warning">There are no scores without validation data. Set train.validation.</p>'
    figures = {
        "Validation accuracy": f"{scores.accuracy:.2%}",
        "Macro F1": f"{scores.macro_f1:.3f}",
        "Log loss": f"{scores.loss:.3f}",
        "Validation rows": f"{scores.rows:,}",
    }
    tiles = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())
    caveat = (
        '<p class="note">These rows also chose the number of trees, so new data may score a little lower.</p>'
    )
    return f'<dl class="headline">{tiles}</dl>{caveat if summary.job.params["use_best_model"] else ""}'


def _by_class(scores: Scores) -> str:
    def shown(value: float | None) -> str:
        return "n/a" if value is None else f"{value:.3f}"

    rows = (
        [c.label, shown(c.precision), shown(c.recall), shown(c.f1), f"{c.rows:,}"] for c in scores.classes
    )
    return _table(["Class", "Precision", "Recall", "F1", "Rows"], rows)


def _provenance(summary: Summary, model_sha256: str) -> str:
    job = summary.job
    inputs = (
        [table.name, role, f"{table.rows:,}", table.source.sha256[:16]]
        for role, table in job.inputs.with_roles()
    )
    facts = {
        "Target": job.spec.target,
        "Left out": job.dataset.columns.describe_left_out() or "nothing",
        "Nodata": "not set" if job.spec.nodata is None else str(job.spec.nodata),
        "Parameters": ", ".join(f"{name}: {json.dumps(value)}" for name, value in job.params.items()),
        "Model SHA-256": model_sha256,
    }
    terms = "".join(f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in facts.items())
    return _table(["File", "Role", "Rows", "SHA-256 begins"], inputs) + f'<dl class="facts">{terms}</dl>'


def _table(head: list[str], rows: Iterable[Iterable[object]]) -> str:
    header = "".join(f'<th scope="col">{name}</th>' for name in head)
    body = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroll"><table class="figures"><tr>{header}</tr>{body}</table></div>'


def _section(title: str, body: str) -> str:
    return f"<section><h2>{title}</h2>{body}</section>"
