"""A bar chart of how many times as fast as its peer each row is."""

from __future__ import annotations

from collections.abc import Sequence
from xml.sax.saxutils import escape

from benchmarks.measure import Row

_ROW, _LABELS, _BARS = 30, 400, 300


def svg(rows: Sequence[Row]) -> str:
    ratios = [row.ratio or 0 for row in rows]
    unit, height = _BARS / max(ratios), _ROW * len(rows) + 20
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LABELS + _BARS + 120}" '
        f'height="{height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
    ]
    for place, (row, ratio) in enumerate(zip(rows, ratios, strict=True)):
        y, bar, work = 30 + _ROW * place, round(unit * ratio), escape(row.work.replace("`", ""))
        parts += [
            f'<text x="{_LABELS - 10}" y="{y}" text-anchor="end">{work}</text>',
            f'<rect x="{_LABELS}" y="{y - 14}" width="{bar}" height="19" fill="#3b66f0"/>',
            f'<text x="{_LABELS + bar + 8}" y="{y}">{ratio:.1f}× {escape(row.peer)}</text>',
        ]
    level = f'<path d="M{_LABELS + unit:.0f} 10V{height - 10}" stroke="#222" stroke-dasharray="3"/>'
    return "\n".join([*parts, level, "</svg>\n"])
