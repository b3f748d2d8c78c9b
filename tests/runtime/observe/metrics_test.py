#!/usr/bin/env python3
"""Has real promtool judge our Prometheus text, and checks what promtool does not.

Usage: metrics_test.py METRICS_SUBJECT HTTP_SERVER
"""

import http.client
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Dict, Optional

AWKWARD = r'"a\"} 1\n\\\\xffé\\x1b"'  # metrics_subject.c's text, as a label's value


def require(condition: object, message: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {message}")


def series_of(text: str) -> Dict[str, float]:
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def histogram_fault(series: Dict[str, float]) -> Optional[str]:
    for name, count in series.items():
        if "_seconds_count{" in name:
            prefix = name.replace("_count{", "_bucket{")[:-1] + ',le="'
            buckets = sorted((float(key[len(prefix):-2]), value) for key, value in series.items()
                             if key.startswith(prefix))
            counts = [value for _, value in buckets]
            if counts != sorted(counts) or buckets[-1] != (float("inf"), count):
                return f"the buckets of {name} do not add up"
    return None


def fault_in(text: str) -> Optional[str]:
    verdict = subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=False,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if verdict.returncode or verdict.stdout.strip():
        return f"promtool: {verdict.stdout.decode()}"
    series = series_of(text)
    if len(series) != len(re.findall("^[^#]", text, re.M)):
        return "a series is there twice"
    return histogram_fault(series)


def judge(text: str) -> Dict[str, float]:
    fault = fault_in(text)
    require(not fault, f"{fault}\n{text}")
    return series_of(text)


def test_planted_faults(text: str) -> None:
    for planted, words in (
            (text.replace(r'\"', '"', 1), "promtool"),
            (text.replace(r"\n", "\n", 1), "promtool"),
            (text.replace("steals_total", "steals"), "promtool"),
            (text.replace("held_seconds", "held_milliseconds"), "promtool"),
            (text + text, "promtool"),
            (text.replace('runtime="1"', 'runtime="0"'), "twice"),
            (text.replace('le="0.001"} ', 'le="0.001"} 99999', 1), "add up")):
        require(words in (fault_in(planted) or ""), f"a planted fault went unseen:\n{planted}")


def test_subject(path: str) -> None:
    text = subprocess.check_output([path]).decode()
    series = judge(text)
    held = 'runtime="2",worker="1"'
    for name, value in (
            (f'fibers_spawned_total{{runtime="0",runtime_name={AWKWARD},worker="0"}}', 0),
            (f'fibers_spawned_total{{runtime="1",runtime_name={AWKWARD},worker="1"}}', 0),
            (f"fibers_spawned_total{{{held}}}", 8),
            (f"fibers_running{{{held}}}", 1),
            (f"fibers_runnable{{{held}}}", 7),
            (f"worker_holder_info{{{held},label={AWKWARD}}}", 1),
            (f"pool_calls_total{{pool={AWKWARD}}}", 2),
            (f"pool_threads_limit{{pool={AWKWARD}}}", 6),
            ('pool_threads_limit{runtime="2",pool="clf-files"}', 64),
            ("stacks", 1)):
        require(series.get(f"clearfiber_{name}") == value, f"{name} is not {value}:\n{text}")
    require(0.02 <= series[f"clearfiber_worker_held_seconds{{{held}}}"]
            <= series[f"clearfiber_worker_busy_seconds_total{{{held}}}"], f"wrong times:\n{text}")
    test_planted_faults(text)


def get(connection: http.client.HTTPConnection, path: str, content_type: str) -> str:
    connection.request("GET", path)
    response = connection.getresponse()
    require((response.status, response.getheader("Content-Type")) == (200, content_type),
            f"{path} gave {response.status} and {response.getheaders()}")
    return response.read().decode()


def test_server(path: str) -> None:
    metrics = "text/plain; version=0.0.4; charset=utf-8"
    with subprocess.Popen([path, "0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().split()[-1])
            connection = http.client.HTTPConnection("127.0.0.1", port)
            before = judge(get(connection, "/metrics", metrics))
            for other in ("/", "/metric", "/metricsx") * 20:
                require(get(connection, other, "text/plain") == "Hello, world\n", other)
            after = judge(get(connection, "/metrics?a=b", metrics))
        finally:
            server.kill()
    counters = [name for name in before if re.search(r"_(total|bucket|sum|count)\{", name)]
    require(all(before[name] <= after[name] for name in counters), "a counter went back")
    require(any(before[name] < after[name] for name in counters), "no counter went on")


def main() -> None:
    unpacked = Path(__file__).resolve().parents[3] / "build/promtool/usr/bin"  # by ci/deps
    os.environ["PATH"] += f":{unpacked}"
    if not shutil.which("promtool"):
        print("skipped: promtool is not installed")
        sys.exit(77)
    test_subject(sys.argv[1])
    test_server(sys.argv[2])


if __name__ == "__main__":
    main()
