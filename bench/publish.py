#!/usr/bin/env python3
"""Puts the results of `ci/bench` into docs/benchmarks.md, and draws its chart.

Usage: bench/publish.py RESULTS_DIRECTORY DOCS_DIRECTORY
Each table follows a comment that names its suite: <!-- suite: coro -->
A suite without results keeps its table, and the chart is drawn from the tables.
The range of the ratios to perfparser follows <!-- range: perfparser -->
"""
import html
import json
import math
import re
import sys
from pathlib import Path
from typing import Any

Case = dict[str, Any]

TABLE = re.compile(r"(<!-- suite: (\w+) -->\n\n)(?:\|.*\n)*")
RANGE = re.compile(r"(<!-- range: perfparser -->\n\n)(?:Against .*\n\n)?")

# The cases that have a target against another program.
CHARTED = {"coro": "Coroutines", "sched": "Fibers", "io": "I/O", "report": "Reports"}
NOT_PEERS = {"one worker", "no events", "without", "10 x 100,000"}

WIDTH, LEFT, ROW = 860, 430, 20
OCTAVE = 44  # pixels for each doubling
MET, MISSED = "#2b6cb0", "#dd6b20"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value: float) -> str:
    return number(value) if value >= 10 else f"{value:.2f}"


def figure(side: dict[str, float]) -> str:
    spread = side["spread_percent"]
    return number(side["median"]) + (f" ±{spread:.0f}%" if spread else "")


def table(cases: list[Case]) -> str:
    rows = [["Case", "Unit", "Ours", "Peer", "Peer's", "Ratio", "At best", "Target"], ["---"] * 8]
    for case in cases:
        row = [case["name"], case["unit"].replace("us", "µs"), figure(case["ours"])]
        if "peer" in case:
            row += [case["peer_name"], figure(case["peer"]), ratio(case["ratio"]),
                    ratio(case["ratio_of_bests"])]
        if "target" in case:
            row.append(f"{case['target']:.3g}, {'met' if case['met'] else '**missed**'}")
        rows.append(row + [""] * (8 - len(row)))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def cases_with_targets(rows: str) -> list[Case]:
    """Reads back what the chart needs of a table."""
    cells = [row[2:-2].split(" | ") for row in rows.splitlines() if row.startswith("|")][2:]
    return [{"name": name, "peer_name": peer, "ratio": float(value.replace(",", "")),
             "target": float(target.split(",")[0]), "met": target.endswith("met")}
            for name, _, _, peer, _, value, _, target in cells if target]


def reading_range(cases: list[Case]) -> str:
    """Our speed over perfparser's in each call-graph mode, from the worst workload to the best."""
    spans = []
    for mode, words in [("-g", "`-g`"), ("DWARF", "DWARF")]:
        ratios = [case["ratio"] for case in cases
                  if case.get("peer_name") == "perfparser" and f", {mode}, " in case["name"]]
        if not ratios:
            sys.exit("the report suite ran without perfparser; install hotspot, and run it again")
        spans.append(f"{min(ratios):.1f} to {max(ratios):.1f} by {words}")
    return f"Against perfparser, the ratio is {', and '.join(spans)}.\n\n"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{html.escape(words)}</text>'


def x_of(value: float) -> float:
    return LEFT + OCTAVE * (1 + math.log2(value))


def bar(case: Case, y: int) -> list[str]:
    start, end = sorted([x_of(1), x_of(case["ratio"])])
    target = x_of(case["target"])
    return [
        text(LEFT - 8, y, f"{case['name']}, against {case['peer_name']}", ' text-anchor="end"'),
        f'<rect x="{start:.0f}" y="{y - 11}" width="{max(end - start, 1):.0f}" height="14" '
        f'fill="{MET if case["met"] else MISSED}"/>',
        f'<path d="M{target:.0f} {y - 13}v18" stroke="#000" stroke-width="2"/>',
        text(max(end, target) + 6, y, ratio(case["ratio"]) + ("" if case["met"] else ", missed")),
    ]


def chart(results: dict[str, list[Case]]) -> str:
    parts, y = [], 52
    for suite, title in CHARTED.items():
        y += ROW + 4
        parts.append(text(10, y, title, ' font-weight="bold"'))
        for case in results[suite]:
            if case["peer_name"] not in NOT_PEERS:
                y += ROW
                parts += bar(case, y)
    grid = []
    for power in range(-1, 8):
        x = x_of(2.0**power)
        grid.append(f'<path d="M{x:.0f} 56V{y + 8}" stroke="{"#ddd" if power else "#777"}"/>')
        grid.append(text(x, 50, f"{2.0**power:g}", ' text-anchor="middle"'))
    title = "The peer's cost over ours: further right is better. A black mark is the target."
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 20}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(10, 24, title, ' font-size="14"'), *grid, *parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    directory, page = Path(sys.argv[1]), Path(sys.argv[2], "benchmarks.md")
    try:
        old = page.read_text(encoding="utf-8")
        files = {suite: directory / f"{suite}.json" for _, suite in TABLE.findall(old)}
        results = {suite: json.loads(file.read_text())["cases"]
                   for suite, file in files.items() if file.exists()}
    except OSError as error:
        sys.exit(f"cannot read {error.filename}: {error.strerror}")
    if not results:
        sys.exit(f"{directory} has no results; run ci/bench")
    new = TABLE.sub(lambda m: m[1] + table(results[m[2]]) if m[2] in results else m[0], old)
    if "report" in results:
        new = RANGE.sub(lambda m: m[1] + reading_range(results["report"]), new)
    picture = chart({m[2]: cases_with_targets(m[0]) for m in TABLE.finditer(new)})
    page.write_text(new, encoding="utf-8")
    page.with_suffix(".svg").write_text(picture, encoding="utf-8")
    for suite in sorted(files.keys() - results.keys()):
        print(f"{files[suite]} is missing, so its table is kept")


if __name__ == "__main__":
    main()
