"""A bar for each kind of work: our speed over that of the fastest peer, as SVG."""

import itertools
import math
from collections.abc import Sequence
from html import escape

from benchmarks.harness import Row

_LABELS, _PER_DOUBLING, _LINE, _TOP = 470, 80, 22, 44
_TICKS = (0.5, 1, 2, 4, 8, 16)


def chart(rows: Sequence[Row]) -> str:
    bars = []
    for work, group in itertools.groupby(rows, lambda row: row.work):
        rivals = list(group)
        # Some works compare us with ourselves, under another load.
        if peers := [row for row in rivals if row.is_peer]:
            ours, fastest = rivals[0], min(peers, key=lambda row: row.median)
            bars.append((f"{work} ({fastest.contender})", fastest.median / ours.median))

    width, height = _x(_TICKS[-1]) + 50, _TOP + _LINE * len(bars) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif"',
        ' font-size="13" fill="#222"><rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Times as fast as the fastest peer, by median</text>',
    ]
    for tick in _TICKS:
        parts.append(f'<path d="M{_x(tick)} 32V{height}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{_x(tick)}" y="24" text-anchor="middle">{tick}x</text>')
    for number, (label, ratio) in enumerate(bars):
        y, (left, right) = _TOP + _LINE * number, sorted((_x(1), _x(ratio)))
        colour = "#2563eb" if ratio >= 1 else "#d97706"
        parts.append(f'<text x="{_LABELS - 10}" y="{y + 12}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{right - left}" height="15" fill="{colour}"/>')
        parts.append(f'<text x="{right + 5}" y="{y + 12}">{ratio:.1f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def _x(ratio: float) -> int:
    return round(_LABELS + _PER_DOUBLING * math.log2(ratio / _TICKS[0]))
