"""Draws the results as SVG: a row for each workload, and a logarithmic panel for each metric."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape

from report import LABELS, METRICS, OURS, PEER, PEER_DETERMINISTIC, Metric, Results, caption

NAME_WIDTH, PANEL_WIDTH, GAP, TOP, ROW = 180, 260, 44, 100, 20
MEAN = "geometric mean"
# Rings of different sizes stay visible where systems agree, and without colour.
MARKS = {
    OURS: 'r="3.5" fill="#0072b2"',
    PEER: 'r="5.5" fill="none" stroke="#d55e00" stroke-width="1.5"',
    PEER_DETERMINISTIC: 'r="8" fill="none" stroke="#777777" stroke-width="1.2"',
}


def text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = "bold" if bold else "normal"
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-weight="{weight}">{escape(words)}</text>'


def mark(x: float, y: float, system: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" {MARKS[system]}/>'


def panel(results: Results, metric: Metric, rows: Sequence[str], left: float) -> Iterator[str]:
    columns = results.columns(metric, rows)
    for system, mean in results.means(metric, rows).items():
        columns[system][MEAN] = mean
    powers = [math.log10(value) for column in columns.values() for value in column.values()]
    low = math.floor(min(powers))
    high = max(math.ceil(max(powers)), low + 1)
    bottom = TOP + ROW * len(rows)

    def place(power: float) -> float:
        return left + PANEL_WIDTH * (power - low) / (high - low)

    yield text(left + PANEL_WIDTH / 2, TOP - 12, metric.title, "middle", bold=True)
    for power in range(low, high + 1):
        yield f'<path d="M{place(power):.1f} {TOP}V{bottom}" stroke="#cccccc"/>'
        tick = f"{10.0**power:g}" if power < 3 else f"{10 ** (power - 3)}k"
        floored = metric.floor == 1 and metric.unit > 1 and power == 0
        yield text(place(power), bottom + 16, "≤" * floored + tick, "middle")
    for system, column in columns.items():
        for name, value in column.items():
            yield mark(place(math.log10(value)), TOP + ROW * (rows.index(name) + 0.5), system)


def draw(results: Results) -> str:
    rows = [*results.workloads, MEAN]
    metrics = [metric for metric in METRICS if results.columns(metric, rows)]
    width = NAME_WIDTH + max(len(metrics), 2) * (PANEL_WIDTH + GAP)
    height = TOP + ROW * len(rows) + 32
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    stages = dict.fromkeys(metric.stage for metric in metrics)
    title = [*(caption(results, stage) for stage in stages), "Less is better."]
    parts.append(text(12, 24, ". ".join(title) if metrics else "No figures to draw.", bold=True))
    systems = [s for s in LABELS if any(s in results.columns(m, rows) for m in metrics)]
    for i, system in enumerate(systems):
        parts += [mark(20 + 110 * i, 50, system), text(34 + 110 * i, 54, LABELS[system])]
    for i, name in enumerate(rows):
        y = TOP + ROW * i
        if i % 2 == 0:
            parts.append(f'<rect y="{y}" width="{width}" height="{ROW}" fill="#f4f4f4"/>')
        parts.append(text(NAME_WIDTH - 20, y + 14, name, "end", bold=name == MEAN))
    for i, metric in enumerate(metrics):
        parts += panel(results, metric, rows, NAME_WIDTH + i * (PANEL_WIDTH + GAP))
    return "\n".join([*parts, "</svg>\n"])
