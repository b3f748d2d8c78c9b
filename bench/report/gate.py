#!/usr/bin/env python3
"""Measures how often `clearfiber diff --fail-above` fails on repeated recordings of real programs.

Each program is recorded several times as it is, and some also with more work in one function. Every
run is then compared with every other. It needs perf, xz, sqlite3, node and /usr/bin/python3.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from typing import Any, Dict, List, Optional, Tuple

PYTHON = "/usr/bin/python3"

PYTHON_WORK = """
import collections, json, re, sys
extra = int(sys.argv[1])
table = {str(i): [i, str(i) * 3, {"a": i / 3}] for i in range(3000)}
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for _ in range(100 - extra // 6):
    text = json.dumps(table); json.loads(text); sorted(text.split(",")); fib(22)
    collections.Counter(re.findall(r"\\w+", text))
for _ in range(extra): fib(22)
"""

NODE_WORK = """
const extra = +process.argv[1], table = {};
for (let i = 0; i < 5000; i++) table[i + "k"] = [i, "" + i, {a: i / 3}];
for (let i = 0; i < 78 - extra / 5; i++) {
    const text = JSON.stringify(table); JSON.parse(text); text.split(",").sort();
}
for (let i = 0; i < extra; i++) JSON.stringify(table);
"""

SQL_WORK = """
create table t(a integer primary key, b text, c);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 500000)
    insert into t select i, hex(i * 7919 % 100003), i * 31 % 977 from n;
create index x on t(b);
select count(*) from (select c, max(b) from t group by c);
select count(*) from t a join t b on a.b = b.b where a.c < 300;
"""

# Each takes about a second: a name, the command, and the command with a change of some 10 points.
PROGRAMS: List[Tuple[str, List[str], Optional[List[str]]]] = [
    ("xz", ["sh", "-c", f"head -c 3000000 {PYTHON} | xz -T1"], None),
    ("sqlite3", ["sqlite3", ":memory:", SQL_WORK], None),
    ("node", ["node", "-e", NODE_WORK, "0"], ["node", "-e", NODE_WORK, "60"]),
    ("python3", [PYTHON, "-c", PYTHON_WORK, "0"], [PYTHON, "-c", PYTHON_WORK, "75"]),
]
THRESHOLDS = (2, 5, 10)


def record(options: argparse.Namespace, command: List[str], path: str) -> str:
    """Returns the recording as pprof, which is read faster, unless its periods may vary."""
    subprocess.run(["perf", "record", "-q", "-N", "--no-bpf-event", "--buildid-mmap", "-g",
                    "-e", options.event, "-F", str(options.frequency), "-o", path, "--", *command],
                   check=True, stdout=subprocess.DEVNULL)
    if options.event != "cpu-clock":
        return path
    subprocess.run([options.clearfiber, "report", path, "-o", path + ".pprof"],
                   check=True, stderr=subprocess.DEVNULL)
    return path + ".pprof"


def compare(options: argparse.Namespace, pair: Tuple[str, str]) -> Any:
    result = subprocess.run([options.clearfiber, "diff", "--format", "json", "--fail-above", "2",
                             *pair], capture_output=True, check=False)
    return json.loads(result.stdout)


def shares(diff: Any) -> List[Tuple[str, Any]]:
    return [(f"{row['name']} {measure}", row[measure]) for row in diff["functions"]
            for measure in ("self_percent", "total_percent")]


def fails(diff: Any, threshold: float) -> bool:
    """The gate's own verdict at 2, which a higher threshold can only lift."""
    return diff["gate"]["verdict"] != "passed" and (threshold == 2 or any(
        share["change"] > threshold and share["beyond_noise"] for _, share in shares(diff)))


def describe_false_alarms(diffs: List[Any]) -> str:
    rates = ", ".join(f"{sum(fails(diff, each) for diff in diffs)} at {each}"
                      for each in THRESHOLDS)
    alone = sum(any(share["change"] > 2 for _, share in shares(diff)) for diff in diffs)
    samples = statistics.median(diff["after"]["samples"] for diff in diffs)
    return (f"{samples:.0f} samples; of {len(diffs)} identical pairs fail: {rates}; "
            f"{alone} by a threshold of 2 alone")


def describe_power(diffs: List[Any]) -> str:
    growth: Dict[str, float] = defaultdict(float)
    for diff in diffs:
        for name, share in shares(diff):
            growth[name] += share["change"] / len(diffs)
    return (f"a change of {max(growth.values()):.1f} points is caught in "
            f"{sum(diff['gate']['verdict'] == 'failed' for diff in diffs)} of {len(diffs)} pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clearfiber", help="the command to measure")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--frequency", type=int, default=997)
    parser.add_argument("--event", default="cpu-clock")
    parser.add_argument("--only", help="one program's name")
    options = parser.parse_args()
    for name, command, changed in PROGRAMS:
        if options.only not in (None, name):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            plain, slower = [], []
            for run in range(options.runs):
                plain.append(record(options, command, f"{scratch}/plain{run}"))
                if changed:
                    slower.append(record(options, changed, f"{scratch}/slower{run}"))
            diffs = [compare(options, (a, b)) for a, b in itertools.permutations(plain, 2)]
            print(f"{name}: {describe_false_alarms(diffs)}", flush=True)
            if slower:
                diffs = [compare(options, pair) for pair in itertools.product(plain, slower)]
                print(f"{name}: {describe_power(diffs)}", flush=True)


if __name__ == "__main__":
    main()
