#!/usr/bin/env python3
"""Records one C++ program with our recorder and with perf's two modes, in turn, at 997 Hz.

Prints the CPU time that each adds to the program, the recorder's own CPU time as a share of the
program's, the size of the file, and the share of stacks that `clearfiber report` finds complete.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
from typing import Dict, List

Figures = Dict[str, float]

COLUMNS = ["Recorder", "Cost to the program", "Recorder's CPU", "Bytes a sample", "Exact stacks",
           "Lost"]


def cpu_name() -> str:
    with open("/proc/cpuinfo", encoding="utf-8") as info:
        fields = dict(re.findall(r"^(.*?)\s*: (.*)", info.read(), re.MULTILINE))
    if "cpu family" not in fields:
        return os.uname().machine
    return f"{fields['model name']}, family {fields['cpu family']}, model {fields['model']}"


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(clearfiber: str, recorder: List[str], program: List[str]) -> Figures:
    before = cpu_of_children()
    own = float(subprocess.run(recorder + program, check=True, capture_output=True).stdout)
    figures = {"program_seconds": own, "recorder_percent": 100 * (cpu_of_children() - before) / own
               - 100}
    if recorder:
        report = json.loads(subprocess.run(
            [clearfiber, "report", "--format=json", "--weight=samples", "--no-inline"],
            check=True, capture_output=True).stdout)
        samples = report["total"]["samples"]
        figures.update(samples=samples, lost=report["lost"],
                       bytes_a_sample=os.path.getsize("perf.data") / samples,
                       exact_percent=100 * report["stacks"]["complete"]["samples"] / samples)
        os.remove("perf.data")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clearfiber", type=os.path.abspath)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("--json", type=os.path.abspath, help="also write the figures there")
    parser.add_argument("--requests", default="4000000")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    perf = "perf record -q -o perf.data --no-bpf-event -e cpu-clock -F 997"
    recorders = {
        "nothing": [],
        "clearfiber record": [options.clearfiber, "record", "--event=cpu-clock", "--"],
        "perf record -g": f"{perf} -g --".split(),
        "perf record --call-graph dwarf,32768": f"{perf} --call-graph dwarf,32768 --".split(),
    }
    runs: Dict[str, List[Figures]] = {name: [] for name in recorders}
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["HOME"] = directory  # for the build-id cache
        for _ in range(options.rounds):
            for name, recorder in recorders.items():
                runs[name].append(
                    measure(options.clearfiber, recorder, [options.program, options.requests]))
    medians = {name: {key: statistics.median(run[key] for run in each) for key in each[0]}
               for name, each in runs.items()}
    for name, each in runs.items():  # other work on the machine only ever adds to it
        medians[name]["program_seconds"] = min(run["program_seconds"] for run in each)
    alone = medians.pop("nothing")["program_seconds"]
    rows = [[f"`{name}`", f"{100 * figures['program_seconds'] / alone - 100:+.1f}%",
             f"{figures['recorder_percent']:.1f}%", f"{figures['bytes_a_sample']:,.0f}",
             f"{figures['exact_percent']:.1f}%", f"{figures['lost']:.0f}"]
            for name, figures in medians.items()]
    for row in [COLUMNS, ["---"] * len(COLUMNS), *rows]:
        print(f"| {' | '.join(row)} |")
    print(f"Medians of {options.rounds} rounds; for the program, minima. Alone: {alone:.2f} s.")
    if options.json:
        with open(options.json, "w", encoding="utf-8") as file:
            json.dump({"suite": "record", "cpu": cpu_name(), "alone_seconds": alone,
                       "recorders": medians, "columns": COLUMNS, "rows": rows}, file)


if __name__ == "__main__":
    main()
