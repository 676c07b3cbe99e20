# SPDX-License-Identifier: MIT
"""A report as one page, which loads nothing and runs no script."""

from html import escape

from ._report import TEXT_COLUMNS, PairReport, printable

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1200px; margin: auto; padding: 16px; }
h1, p { overflow-wrap: anywhere; margin: 4px 0; }
h1 { font-size: 22px; } h2 { font-size: 17px; margin: 28px 0 6px; }
svg { max-width: 900px; } text { font-size: 12px; fill: CanvasText; }
line { stroke: #8884; } rect { fill: #2f7ed8; } .worst rect { fill: #e5484d; }
polyline { fill: none; stroke: CanvasText; stroke-width: 1.5; }
div { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; border-bottom: 1px solid #8884; text-align: left; white-space: nowrap; }
td:last-child { max-width: 24em; overflow: hidden; text-overflow: ellipsis; }
tr:is(:hover, :target) td:last-child { white-space: normal; overflow-wrap: anywhere; }
.figure { text-align: right; }
tr.worst { background: #e5484d26; font-weight: 600; } tr:target { background: #fc04; }
</style>
"""
_LEGEND = """<h2>Where the error comes from</h2>
<p>Each bar is a layer, in order: what its own error alone would leave of the outputs' SQNR.
Taller is worse, and the worst are red. The line is the error so far.</p>
"""
_LEFT, _WIDTH, _TOP, _HEIGHT = 56, 836, 24, 240
_QUIETEST = 80  # dB, at the chart's foot


def _chart(report: PairReport) -> str:
    def y(decibels: float) -> float:
        return round(_TOP + _HEIGHT * min(max(decibels, 0), _QUIETEST) / _QUIETEST, 1)

    parts = [f"<svg role='img' aria-label='Errors' viewBox='0 0 900 {_TOP + _HEIGHT + 10}'>"]
    for level in range(0, _QUIETEST + 1, 20):
        parts.append(f"<line x1='{_LEFT}' x2='{_LEFT + _WIDTH}' y1='{y(level)}' y2='{y(level)}'/>")
        parts.append(
            f"<text x='{_LEFT - 6}' y='{y(level) + 4}' text-anchor='end'>{level} dB</text>"
        )
    step, marked, points = _WIDTH / max(len(report.layers), 1), report.marked(), []
    for i, layer in enumerate(report.layers):
        middle, top = round(_LEFT + (i + 0.5) * step, 1), y(layer.effect)
        title = escape(f"{printable(layer.name)}: {layer.effect:.1f} dB")
        mark, rank = "", ""
        if layer in marked:
            mark = " class='worst'"
            place = f"x='{middle}' y='{top - 4}' text-anchor='middle'"
            rank = f"<text {place}>{marked.index(layer) + 1}</text>"
        box = f"x='{middle - 0.4 * step:.1f}' y='{top}' width='{0.8 * step:.1f}'"
        bar = f"<rect {box} height='{y(_QUIETEST) - top:.1f}'/>"
        parts.append(f"<a href='#n{i}'{mark}><title>{title}</title>{bar}{rank}</a>")
        points.append(f"{middle},{y(layer.so_far.sqnr)}")
    return "\n".join([*parts, f"<polyline points='{' '.join(points)}'/></svg>\n"])


def _table(report: PairReport) -> str:
    def cells(tag: str, row: list[str]) -> str:
        kinds = [" class='figure'"] * (len(row) - TEXT_COLUMNS) + [""] * TEXT_COLUMNS
        return "".join(f"<{tag}{k}>{escape(x)}</{tag}>" for k, x in zip(kinds, row, strict=True))

    heading, *rows = report.rows()
    lines, marked = (
        [f"<h2>Layers</h2>\n<div><table>\n<tr>{cells('th', heading)}</tr>"],
        report.marked(),
    )
    for i, (layer, row) in enumerate(zip(report.layers, rows, strict=True)):
        mark = " class='worst'" if layer in marked else ""
        lines.append(f"<tr id='n{i}'{mark}>{cells('td', row)}</tr>")
    return "\n".join([*lines, "</table></div>\n"])


def to_html(report: PairReport) -> str:
    title = escape(f"Quantization of {printable(report.model)}")
    summary = "".join(f"<p>{escape(line)}</p>\n" for line in report.summary())
    start = f"{_HEAD}<title>{title}</title>\n</head>\n<body>\n<h1>{title}</h1>\n{summary}"
    return f"{start}{_LEGEND}{_chart(report)}{_table(report)}</body>\n</html>\n"
