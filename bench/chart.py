"""Prints the README's chart, as SVG, from what `compare --json` wrote: chart.py RESULTS.json > docs/images/speed.svg"""

import json
import sys
from pathlib import Path
from xml.sax.saxutils import escape

ENGINES = {"spark": ("Spark 4.1.2", "#8a94a3"), "flink": ("Flink 2.1.0", "#c3c9d2"), "gnista": ("Gnista", "#e8710a")}
WIDTH, LEFT, TOP, BAR, GAP, LONGEST = 760, 120, 62, 13, 12, 470


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw(results: dict[str, dict[str, dict[str, float]]]) -> str:
    parts = [text(16, 24, "Seconds for each streaming query on two cores; each row has its own scale", 'font-size="14" font-weight="600"')]
    for i, (name, colour) in enumerate(ENGINES.values()):
        parts += [f'<rect x="{LEFT + 110 * i}" y="36" width="11" height="11" fill="{colour}"/>', text(LEFT + 110 * i + 16, 46, name)]
    y = TOP
    for query, row in results.items():
        seconds = {engine: row[engine]["seconds"] for engine in ENGINES if engine in row}
        parts.append(text(LEFT - 10, y + BAR * len(seconds) / 2 + 4, query, 'text-anchor="end"'))
        for engine, took in seconds.items():
            length = LONGEST * took / max(seconds.values())
            label = f"{took:.2f}  ·  {seconds['spark'] / took:.1f} times Spark's speed" if engine == "gnista" else f"{took:.1f}"
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{ENGINES[engine][1]}"/>')
            parts.append(text(LEFT + length + 6, y + BAR - 3, label, 'font-size="11"'))
            y += BAR
        y += GAP
    style = 'font-family="sans-serif" font-size="12" fill="#1c2330"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" width="{WIDTH}" {style}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>"])


if __name__ == "__main__":
    print(draw(json.loads(Path(sys.argv[1]).read_text())))
