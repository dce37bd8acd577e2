"""The report's three charts, as HTML and inline SVG. Every name from the data is escaped here."""

import math
from html import escape

from catherd.training.evaluation import Scores
from catherd.training.summary import Curve

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 48, 16, 12, 40
MAX_MATRIX_CLASSES = 40
MAX_BARS = 15


def learning_curve(training: Curve, validation: Curve, trees: int) -> str:
    points = training + validation
    if not points:
        return '<p class="note">This engine records no learning curve.</p>'
    x_ticks = _ticks(max(count for count, _ in points), min_step=1)
    y_ticks = _ticks(max(loss for _, loss in points), min_step=1e-6)

    def x(count: float) -> float:
        return round(LEFT + count / x_ticks[-1] * (WIDTH - LEFT - RIGHT), 1)

    def y(loss: float) -> float:
        return round(HEIGHT - BOTTOM - loss / y_ticks[-1] * (HEIGHT - TOP - BOTTOM), 1)

    shapes = [
        f'<path class="grid" d="M{LEFT} {y(tick)}H{WIDTH - RIGHT}"/>'
        f'<text x="{LEFT - 8}" y="{y(tick) + 4}" text-anchor="end">{tick:g}</text>'
        for tick in y_ticks
    ]
    shapes += [f'<text x="{x(t)}" y="{y(0) + 18}" text-anchor="middle">{t:,.0f}</text>' for t in x_ticks]
    shapes.append(f'<text x="{x(x_ticks[-1] / 2)}" y="{HEIGHT - 2}" text-anchor="middle">trees</text>')
    legend = []
    for name, curve in (("training", training), ("validation", validation)):
        if curve:
            # The first point is doubled so that a curve of one point shows as a dot.
            path = " ".join(f"{x(count)},{y(loss)}" for count, loss in [curve[0], *curve])
            shapes.append(f'<polyline class="{name}" points="{path}"/>')
            legend.append(f'<span class="key {name}"></span>{name} loss')
    if trees < max(count for count, _ in points):
        shapes.append(f'<path class="kept" d="M{x(trees)} {TOP}V{y(0)}"/>')
        legend.append(f'<span class="key kept"></span>model cut at {trees:,}')
    return (
        f'<p class="note">{" ".join(legend)}</p>'
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Loss by number of trees">'
        f"{''.join(shapes)}</svg>"
    )


def _ticks(highest: float, min_step: float) -> list[float]:
    """About five round steps from 0 to `highest` or just above."""
    rough = max(highest / 6, min_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [index * step for index in range(max(1, math.ceil(highest / step)) + 1)]


def confusion_matrix(scores: Scores) -> str:
    if len(scores.classes) > MAX_MATRIX_CLASSES:
        return f'<p class="note">{len(scores.classes)} classes are too many to draw: see metrics.json.</p>'
    names = [escape(str(entry.label)) for entry in scores.classes]
    upright = " upright" if sum(len(str(entry.label)) for entry in scores.classes) > 45 else ""
    head = "".join(f'<th scope="col"><span title="{name}">{name}</span></th>' for name in names)
    body = []
    for actual, counts in enumerate(scores.confusion):
        cells = "".join(_cell(count, sum(counts), column == actual) for column, count in enumerate(counts))
        body.append(
            f'<tr><th scope="row"><span title="{names[actual]}">{names[actual]}</span></th>{cells}</tr>'
        )
    return (
        '<p class="note">Rows are actual classes, columns predicted ones.</p>'
        f'<div class="scroll"><table class="matrix{upright}">'
        f"<tr><td></td>{head}</tr>{''.join(body)}</table></div>"
    )


def _cell(count: int, row_total: int, is_right: bool) -> str:
    if not count:
        return '<td class="zero">0</td>'
    share = count / row_total
    colour = f"rgb(var(--{'right' if is_right else 'wrong'}) / {0.1 + 0.9 * share:.2f})"
    return f'<td style="background:{colour}{";color:#fff" if share > 0.65 else ""}">{count:,}</td>'


def importance_bars(importances: dict[str, float]) -> str:
    ranked = sorted(importances.items(), key=lambda entry: -entry[1])[:MAX_BARS]
    highest = ranked[0][1] or 1
    rows = "".join(
        f'<tr><th scope="row"><span title="{escape(name)}">{escape(name)}</span></th>'
        f'<td><div style="width:{100 * value / highest:.1f}%"></div></td><td>{value:.1f}%</td></tr>'
        for name, value in ranked
    )
    which = f"The top {len(ranked)} of {len(importances):,}, by" if len(ranked) < len(importances) else "By"
    return (
        f'<p class="note">{which} share of the change in predictions.</p><table class="bars">{rows}</table>'
    )
