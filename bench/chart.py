"""Draws the ratios in the tables of docs/benchmarks.md: python3 bench/chart.py > docs/benchmarks.svg"""

import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

LABELS, PLOT, ROW, TOP = 470, 400, 21, 46
LOWEST, HIGHEST = 1 / 8, 16
RATIO = re.compile(r"([\d.]+) \(([\d.]+) to ([\d.]+)\)")


@dataclass
class Bar:
    label: str
    ratio: float
    low: float
    high: float


def bars_in(page: str) -> list[Bar]:
    """Those rows that compare Pawl's rate with another."""
    bars = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for row in rows:
            ratio = RATIO.search("|".join(row))
            if ratio and row[1].endswith("/s"):
                peer = row[2] if header[2] == "Peer" else header[2]
                bars.append(Bar(f"{row[0]} / {peer}".replace("`", ""), *map(float, ratio.groups())))
    return sorted(bars, key=lambda bar: -bar.ratio)


def x_of(ratio: float) -> float:
    return round(LABELS + PLOT * math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST, HIGHEST / LOWEST), 1)


def chart(bars: list[Bar]) -> str:
    width, bottom, even = LABELS + PLOT + 50, TOP + ROW * len(bars), x_of(1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 10}" font-family="sans-serif" '
        'font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="18" font-weight="bold">Pawl\'s rate as a multiple of the other\'s, with its range</text>',
    ]
    for tick in (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16):
        parts.append(f'<path d="M{x_of(tick)} {TOP - 6}V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x_of(tick)}" y="{TOP - 10}" text-anchor="middle">{tick:g}</text>')
    for number, bar in enumerate(bars):
        y, colour = TOP + ROW * number + ROW // 2, "#4a90c2" if bar.ratio >= 1 else "#e69f45"
        parts += [
            f'<text x="{LABELS - 10}" y="{y + 4}" text-anchor="end">{escape(bar.label)}</text>',
            f'<path d="M{even} {y}H{x_of(bar.ratio)}" stroke="{colour}" stroke-width="13"/>',
            f'<path d="M{x_of(bar.low)} {y}H{x_of(bar.high)}" stroke="#222"/>',
            f'<text x="{max(even, x_of(bar.high)) + 6:.1f}" y="{y + 4}">{bar.ratio:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(chart(bars_in((Path(__file__).parent.parent / "docs/benchmarks.md").read_text())))
