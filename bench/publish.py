#!/usr/bin/env python3
"""Puts the results of `ci/bench` into docs/benchmarks.md, its chart and the README.

Usage: bench/publish.py RESULTS_DIRECTORY... DOCS_DIRECTORY
If several directories have a suite, each of its rows comes from the run with the middle ratio.
Each table follows a comment that names its suite: <!-- suite: coro -->
A suite gives either cases, or its own table's columns and rows.
A suite without results keeps its table. The chart and the README are made from the tables.
The range of the ratios to perfparser follows <!-- range: perfparser -->
The README's table follows <!-- headline -->
"""
import html
import json
import math
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

Case = dict[str, Any]
Row = dict[str, str]  # a table's cells, by column

TABLE = re.compile(r"(<!-- suite: (\w+) -->\n\n)(?:On ([^;\n]*).*:\n\n)?((?:\|.*\n)*)")
RANGE = re.compile(r"(<!-- range: perfparser -->\n\n)(?:Against .*\n\n)?")
HEADLINE = re.compile(r"(<!-- headline -->\n\n)(?:\|.*\n)*\n?")

COLUMNS = ["Case", "Unit", "Ours", "Peer", "Peer's", "Ratio", "At best", "Target"]
HEADLINE_CASES = ["yield", "wake and wait", "wait with a deadline", "mutex hand-off"]

# The cases that have a target against another program, or against a limit.
CHARTED = {"coro_cxx": "Coroutines", "sched": "Fibers", "latency": "Latency", "io": "I/O",
           "intercept": "Blocking libraries", "report": "Reports"}
NOT_PEERS = {"one worker", "no events", "no requests", "no priorities",
             "without", "10 x 100,000"}

WIDTH, LEFT, ROW = 860, 430, 20
OCTAVE = 44  # pixels for each doubling
MET, MISSED = "#2b6cb0", "#dd6b20"


class Table(NamedTuple):
    cpu: str
    rows: list[Row]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value: float) -> str:
    return number(value) if value >= 10 else f"{value:.2f}"


def figure(side: dict[str, float]) -> str:
    spread = side["spread_percent"]
    return number(side["median"]) + (f" ±{spread:.0f}%" if spread else "")


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row + [''] * (len(columns) - len(row)))} |\n"
                   for row in [columns, ["---"] * len(columns), *rows])


def table(cases: list[Case]) -> str:
    rows = []
    for case in cases:
        row = [case["name"], case["unit"].replace("us", "µs"), figure(case["ours"])]
        if "peer" in case:
            row += [case["peer_name"], figure(case["peer"]), ratio(case["ratio"]),
                    ratio(case["ratio_of_bests"])]
        if "target" in case:
            row.append(f"{case['target']:.3g}, {'met' if case['met'] else '**missed**'}")
        rows.append(row)
    return markdown(COLUMNS, rows)


def read_tables(page: str) -> dict[str, Table]:
    return {suite: Table(cpu, [dict(zip(COLUMNS, map(str.strip, line.split("|")[1:])))
                               for line in lines.splitlines()[2:]])
            for _, suite, cpu, lines in TABLE.findall(page)}


def headline(sched: Table) -> str:
    """Leads with a process that has threads, as a server does."""
    rows = {row["Case"]: row for row in sched.rows if row["Peer"] == "Boost.Fiber"}
    lines = []
    for name in HEADLINE_CASES:
        case = f"{name}, 1,000 fibers"
        row, alone = rows.get(f"{case}, with threads"), rows.get(case)
        if not row or not alone:
            sys.exit(f"the sched suite lacks a row for '{case}'; run all of it")
        times = [row[side].split()[0] + " ns" for side in ("Ours", "Peer's")]
        lines.append([name.capitalize(), *times, row["Ratio"], alone["Ratio"]])
    return markdown([f"1,000 fibers, on {sched.cpu}", "Ours", "Boost.Fiber", "Ratio",
                     "Ratio with one thread"], lines)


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


def bar(row: Row, y: int) -> list[str]:
    start, end = sorted([x_of(1), x_of(float(row["Ratio"].replace(",", "")))])
    goal, verdict = row["Target"].split(", ")
    target, is_met = x_of(float(goal)), verdict == "met"
    peer = row["Peer"].removeprefix("limit: ")
    return [
        text(LEFT - 8, y, f"{row['Case']}, against {peer}", ' text-anchor="end"'),
        f'<rect x="{start:.0f}" y="{y - 11}" width="{max(end - start, 1):.0f}" height="14" '
        f'fill="{MET if is_met else MISSED}"/>',
        f'<path d="M{target:.0f} {y - 13}v18" stroke="#000" stroke-width="2"/>',
        text(max(end, target) + 6, y, row["Ratio"] + ("" if is_met else ", missed")),
    ]


def chart(tables: dict[str, Table]) -> str:
    parts, y = [], 52
    for suite, title in CHARTED.items():
        y += ROW + 4
        parts.append(text(10, y, f"{title}, on {tables[suite].cpu}", ' font-weight="bold"'))
        for row in tables[suite].rows:
            if row["Target"] and row["Peer"] not in NOT_PEERS:
                y += ROW
                parts += bar(row, y)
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


def merit(case: Case) -> float:
    return float(case.get("ratio", -case["ours"]["median"]))


def middle_of(suite: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    """A case is over in a second or so, and a busy neighbour can last for all of it."""
    if len(runs) == 1:
        return runs[0]
    shapes = {(run["cpu"], *(case["name"] for case in run.get("cases", []))) for run in runs}
    if len(shapes) > 1 or "cases" not in runs[0]:
        sys.exit(f"the runs of {suite} cannot be merged: they need one CPU and the same cases")
    cases = [sorted(same, key=merit)[(len(runs) - 1) // 2]
             for same in zip(*(run["cases"] for run in runs))]
    return {"cpu": f"{runs[0]['cpu']}; each row is the middle one of {len(runs)} runs",
            "cases": cases}


def read_results(directories: list[Path]) -> dict[str, dict[str, Any]]:
    runs: dict[str, list[dict[str, Any]]] = {}
    for directory in directories:
        paths = list(directory.glob("*.json"))
        if not paths:
            sys.exit(f"{directory} has no results; run ci/bench")
        for path in paths:
            runs.setdefault(path.stem, []).append(json.loads(path.read_text(encoding="utf-8")))
    return {suite: middle_of(suite, each) for suite, each in runs.items()}


def publish(directories: list[Path], page: Path, readme: Path) -> None:
    results = read_results(directories)

    def renewed(old: re.Match[str]) -> str:
        if old[2] not in results:
            print(f"no results for {old[2]}: its table is kept", file=sys.stderr)
            return old[0]
        result = results[old[2]]
        body = (markdown(result["columns"], result["rows"]) if "columns" in result
                else table(result["cases"]))
        return f"{old[1]}On {result['cpu']}:\n\n{body}"

    new = TABLE.sub(renewed, page.read_text(encoding="utf-8"))
    if "report" in results:
        new = RANGE.sub(lambda m: m[1] + reading_range(results["report"]["cases"]), new)
    tables = read_tables(new)
    for suite in sorted(results.keys() - tables.keys()):
        print(f"{page} has no table for {suite}", file=sys.stderr)
    front = HEADLINE.sub(lambda m: m[1] + headline(tables["sched"]) + "\n",
                         readme.read_text(encoding="utf-8"))
    outputs = {page: new, page.with_suffix(".svg"): chart(tables), readme: front}
    for path, content in outputs.items():
        path.write_text(content, encoding="utf-8")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    docs = Path(sys.argv[-1])
    try:
        publish([Path(name) for name in sys.argv[1:-1]], docs / "benchmarks.md",
                docs / ".." / "README.md")
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
