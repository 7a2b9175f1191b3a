"""One picture of a run: for each contest, how many times as fast as its fastest peer skep is."""

import math
from collections.abc import Mapping
from xml.sax.saxutils import escape

WIDTH, LINE, TOP = 900, 20, 56
EVEN_AT, DOUBLING = 610, 60
"""Where the bars start, and how long one is for twice the speed."""
TICKS = {0.25: "¼", 0.5: "½", 1: "1", 2: "2", 4: "4", 8: "8", 16: "16"}
FASTER, SLOWER = "#2f7d5b", "#c0492f"


def svg(speedups: Mapping[str, float]) -> str:
    height = TOP + LINE * len(speedups) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" '
        'font-size="12"><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{EVEN_AT}" y="20" text-anchor="middle" font-size="14">The fastest peer\'s time over skep\'s</text>',
    ]
    for tick, label in TICKS.items():
        parts.append(
            f'<path d="M{_place(tick)} {TOP - 8}V{height - 10}" stroke="#ddd"/>'
            f'<text x="{_place(tick)}" y="{TOP - 14}" text-anchor="middle">{label}</text>'
        )
    for line, (title, speedup) in enumerate(sorted(speedups.items(), key=lambda it: -it[1])):
        top, (left, right) = TOP + LINE * line, sorted([EVEN_AT, _place(speedup)])
        colour = SLOWER if speedup < 1 else FASTER
        parts.append(
            f'<text x="{_place(min(TICKS)) - 10}" y="{top + 11}" text-anchor="end">{escape(title)}</text>'
            f'<rect x="{left}" y="{top}" width="{right - left}" height="14" fill="{colour}"/>'
            f'<text x="{right + 5}" y="{top + 11}">{speedup:.2f}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


def _place(ratio: float) -> int:
    return round(EVEN_AT + DOUBLING * math.log2(min(max(ratio, min(TICKS)), max(TICKS))))
