"""A release's command lines, JSON and files, with today's command."""

import os
import re
from typing import Any, Dict, List, Tuple

from harness import Installation, Release, parked, require, require_fields, run, running

FILES = ["dwarf.data", "fp.data", "kept/fp.data", "kept/dwarf.data", "sampler.pprof", "waits.pprof",
         "converted.pprof", "converted.folded"]

# Command lines with their exit statuses. Together they must use every flag in a release's --help.
SHARED = ["--event cpu-clock --weight samples", "--weight=period --pid {recorded} --thread subject",
          "--label 'GET /a' --label 'GET /b' --time 0,1000", "--focus ^serve$ --ignore ^absent$",
          *(f"--by {key}" for key in ("function", "line", "file", "object", "thread", "label")),
          "--threads --hide libc --collapse libclearfiber --no-kernel --no-inline",
          "--sysroot / --debug-dir . --kallsyms /proc/kallsyms --debuginfod", "--limit 3"]
LINES: List[Tuple[int, str]] = [
    (0, "--help"), (0, "-h"), (0, "--version"), (2, ""), (2, "absent"),
    *((status, f"{command} {flag}") for command in ("check", "record", "report", "diff", "dump")
      for status, flag in ((0, "--help"), (0, "-h"), (2, "--absent"))),

    (0, "check --tolerance 100 --strict --root main --min-samples 1 --max-lost 100 fp.data"),
    (0, "check --json --tolerance 50 dwarf.data"),
    (1, "check --json short.data"),
    (2, "check --json --min-samples 1000000 fp.data"),
    (2, "check --json absent"), (2, "check --tolerance many fp.data"),
    (0, "check --call-graph both --frequency 499 --stack-size 8192 --keep again --tolerance 100 "
        "--min-samples 1 -- ./subject spin 100"),
    (0, "check --call-graph fp --tolerance 100 --min-samples 1 --duration 60 -p {brief}"),
    (0, "check --call-graph dwarf --tolerance 100 --min-samples 1 --duration 60 --pid {brief}"),

    (0, "record -o new.data --event cpu-clock --frequency 499 --call-graph dwarf "
        "--stack-size 8192 -- ./subject spin 20"),
    (0, "record --output new.data --call-graph fp --duration 0.2 -p {busy}"),
    (0, "record --output new.data --duration 0.2 --pid {busy}"),
    (7, "record -o new.data -- sh -c 'exit 7'"), (2, "record -- ./absent"), (2, "record"),

    *((0, f"report --format {name} fp.data")
      for name in ("text", "json", "folded", "svg", "html", "callgrind", "dot", "pprof")),
    (0, "report -o out.svg --title text fp.data dwarf.data"),
    (0, "report --output out.dot --node-threshold 1 --edge-threshold 1 fp.data"),
    (0, "report --tree fp.data"), (0, "report --calls serve fp.data"),
    *((0, f"report {flags} fp.data") for flags in SHARED),
    (2, "report absent"), (2, "report subject"), (2, "report --format absent fp.data"),

    *((0, f"diff --format {name} fp.data dwarf.data") for name in ("text", "json", "svg")),
    (0, "diff -o out.svg fp.data fp.data"), (0, "diff --output out.json fp.data fp.data"),
    (0, "diff --fail-above 10 before.folded before.folded"),
    (1, "diff --fail-above 10 before.folded after.folded"),
    *((0, f"diff {flags} fp.data fp.data") for flags in SHARED),
    (2, "diff fp.data"), (2, "diff fp.data absent"),

    (0, "dump --sysroot / --debug-dir . {parked}"), (0, "dump --json {parked}"),
    (2, "dump --json absent"), (2, "dump"),
]


def make_files(release: Release) -> None:
    """Everything that the release can write and read again."""
    spin = "-- ./subject spin 300"
    for name, mode in (("dwarf", "dwarf"), ("fp", "fp"), ("short", "dwarf --stack-size 512")):
        release.run(f"record -o {name}.data --event cpu-clock --call-graph {mode} {spin}")
    release.run(f"check --keep kept --tolerance 100 {spin}")
    run(release.command, "record", "-o", "sampler.pprof", *spin.split(), PATH="/nonexistent")
    run("./subject", "waits", "waits.pprof")
    for name in ("converted.pprof", "converted.folded"):
        release.run(f"report -o {name} dwarf.data")
    for name, slow in (("before", 100), ("after", 900)):
        with open(f"{name}.folded", "w", encoding="utf-8") as file:
            file.write(f"main;slow {slow}\nmain;rest {1000 - slow}\n")


def check_every_flag_is_tried(release: Release, _: Installation) -> None:
    commands = re.findall(r"^  ([a-z]+)  ", release.run("--help"), re.M)
    require(commands, "the release lists no commands")
    for command in commands:
        columns = re.findall(r"^  (-.*?)(?:  |$)", release.run(f"{command} --help"), re.M)
        listed = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(columns)))
        tried = {word for _, line in LINES if line.startswith(command + " ")
                 for word in re.split("[ =]", line)}
        require(listed and listed <= tried, f"no line tries {command} {sorted(listed - tried)}")


def check_command_lines(release: Release, today: Installation, only: str = "") -> None:
    """Runs each line with both commands, so a line that the release lacked cannot pass for one."""
    recorded = run("perf", "script", "-i", "fp.data", "-F", "pid").split()[0]
    with running("./subject", "spin", "600000") as busy, parked("./subject") as idle:
        for status, template in LINES:
            line = template.format(busy=busy.pid, parked=idle, recorded=recorded, brief="{brief}")
            if not line.startswith(only):
                continue
            if "{brief}" in line:
                # Release 1.0 counts perf's start in --duration, so on a busy machine a short one
                # gets no samples. This process ends the recording, after its own CPU time.
                for each in (release, today):
                    with running("./subject", "spin", "1500") as brief:
                        each.run(line.format(brief=brief.pid), status)
            elif "json " in line and "out.json" not in line:
                require_fields(release.json(line, status), today.json(line, status), line)
            else:
                release.run(line, status)
                today.run(line, status)


def totals(report: Any) -> Dict[str, Any]:
    """The sums, and the rows of the subject's own functions, whose names are beyond dispute."""
    rows = {row["name"]: (row["self"], row["total"]) for row in report["functions"]
            if row["name"] in ("compute", "serve", "hold_lock", "GET /a", "GET /b", "PUT /cache")}
    return {**rows, **{key: report[key] for key in ("event", "unit", "total")}}


def check_files(release: Release, today: Installation) -> None:
    for path in FILES:
        require(os.path.exists(path), f"the release did not write {path}")
        first = release.json(f"report --format json {path}")
        require(first["total"]["samples"] > 0 and len(totals(first)) > 3, f"{path} is empty")
        events = [f"--event '{event['name']}'" for event in first["events"] if event["samples"]]
        for choice in ["", "--by label", *events]:
            line = f"report --format json {choice} {path}"
            before, after = release.json(line), today.json(line)
            require_fields(before, after, line)
            require(totals(before) == totals(after),
                    f"the totals of `{line}` changed from {totals(before)} to {totals(after)}")
    for path in [name for name in FILES if name.endswith(".data")]:
        line = f"check --json --tolerance 100 {path}"
        before, after = (each.json(line)["modes"][0] for each in (release, today))
        for key in ("mode", "samples", "lost", "complete"):
            require(before[key] == after[key],
                    f"`{line}` changed {key} from {before[key]} to {after[key]}")
