#!/usr/bin/python3
"""Runs `check` and `report` on programs that we did not write. `ci/test survey` runs this.

Usage: main.py DIRECTORY [NAME...]
Each NAME is a program of subjects.py or a trial of remedies.py or mended.py. The default is all.
DIRECTORY has bin/clearfiber and conda/, and gets the recordings. The tables are printed.
"""

import math
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable

import mended
import planted
import remedies
import shares
import verdicts
import witness
from harness import Wrong, duration_for, report, require, run, sample, warm_up
from subjects import SUBJECTS, Expected, Subject

PROGRAMS_HEADING = """\
| Program | Mode | Verdict | Cause or root | Samples | perf | Ours | Functions |
|---|---|---|---|--:|--:|--:|--:|"""
REMEDIES_HEADING = "| Trial | Applied |\n|---|---|"


def hold_mode(name: str, mode: Any, expected: Expected) -> str:
    verdicts.hold(mode, expected)
    recording, ours = Path(f"{mode['mode']}.data"), mode["clearfiber"]
    doubtful = mode["samples"] - mode["complete"] + ours["samples"] - ours["complete"]
    tables = shares.by_perf(recording), shares.by_us(report(recording))
    leeway = shares.Leeway(doubtful, shares.past_an_end(recording) if mode["mode"] == "fp" else {})
    functions = shares.compare(*tables, leeway)
    planted.spoil_shares(*tables, leeway)
    planted.spoil_verdict(mode, expected)
    detail = expected.cause or (mode["roots"][0]["name"] if expected.root else "")
    verdict = "of no use" if mode["useless"] else mode["verdict"]
    return (f"| {name} | {mode['mode']} | {verdict} | {detail and f'`{detail}`'} | "
            f"{mode['samples']} | {mode['complete_percent']:.0f}% | "
            f"{ours['complete_percent']:.0f}% | {functions} |")


def record_beside_perf(pid: int) -> None:
    """Both at once, since a program's mix of stacks changes, as while a JIT compiler warms up."""
    run("perf", "record", "--output=beside.data", "--event=cpu-clock", "--freq=997",
        "--call-graph=dwarf,32768", "--user-callchains", "--pid", pid, "--",
        "clearfiber", "record", "--output=own.data", duration_for(pid), "--pid", pid)


def percent_complete(result: Any) -> float:
    return float(100 - 100 * result["truncated"]["samples"] / result["total"]["samples"])


def hold_own(name: str) -> str:
    """Our recorder must complete as many stacks as we do from perf's copies of them, within the
    noise of two recordings, and stock perf must find the same functions in its file."""
    recording = Path("own.data")
    ours, copies = report(recording), report("beside.data")
    samples, copied = ours["total"]["samples"], copies["total"]["samples"]
    complete, least = percent_complete(ours), percent_complete(copies)
    noise = 1 + 4 * math.sqrt(least * (100 - least) * (1 / samples + 1 / copied))
    require(complete >= least - noise,
            f"record completes {complete:.1f}% of stacks, against {least:.1f}% from perf's copies")
    tables = shares.by_perf(recording), shares.by_us(ours)
    leeway = shares.Leeway(0, shares.past_an_end(recording))
    functions = shares.compare(*tables, leeway)
    planted.spoil_shares(*tables, leeway)
    return f"| {name} | record | | | {samples} | | {complete:.0f}% | {functions} |"


def survey(subject: Subject) -> str:
    with subject.launch() as pid:
        warm_up(pid, 1.5)
        observations = witness.observe(pid)
        for expected in (subject.fp, subject.dwarf):
            verdicts.confirm(expected.evidence, observations)
        result = sample(pid, "both")
        record_beside_perf(pid)
    fp, dwarf = result["modes"]
    rows = [hold_mode(subject.name, fp, subject.fp), hold_mode(subject.name, dwarf, subject.dwarf)]
    require((result["verdict"] == "sound") == subject.passes,
            f"the two modes together are {result['verdict']} ({result.get('reason')})")
    return "\n".join([*rows, hold_own(subject.name)])


def follow(name: str, trial: Callable[[], str]) -> str:
    return f"| {name} | `{trial()}` |"


def attempt(name: str, job: Callable[[], str], directory: Path) -> str:
    """Its rows, or nothing if it failed."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    os.chdir(directory)
    began = time.monotonic()
    try:
        rows = job()
    except (Wrong, OSError, subprocess.TimeoutExpired) as fault:
        print(f"FAILED: {name}: {fault}\nIts files are in {directory}", file=sys.stderr)
        return ""
    print(f"ok: {name} ({time.monotonic() - began:.0f} s)", file=sys.stderr)
    return rows


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    top, wanted = Path(sys.argv[1]).resolve(), sys.argv[2:]
    programs = {subject.name: partial(survey, subject) for subject in SUBJECTS}
    trials = {(name := trial.__name__.replace("_", "-")): partial(follow, name, trial)
              for trial in remedies.TRIALS + mended.TRIALS}
    if unknown := set(wanted) - {*programs, *trials}:
        print(f"no {' or '.join(sorted(unknown))} in the survey. There are:", *programs, *trials,
              file=sys.stderr)
        return 2

    # perf's build-id cache goes under HOME, and no program may read its user's settings.
    os.environ.update(LC_ALL="C.UTF-8", DEBUGINFOD_URLS="", HOME=str(top / "home"),
                      SURVEY_CONDA=str(top / "conda"), PATH=f"{top}/bin:{os.environ['PATH']}")
    (top / "home").mkdir(exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the programs are ended
    results = []
    for heading, jobs in ((PROGRAMS_HEADING, programs), (REMEDIES_HEADING, trials)):
        rows = [attempt(name, job, top / "runs" / name) for name, job in jobs.items()
                if name in wanted or not wanted]
        if any(rows):
            print("", heading, *filter(None, rows), sep="\n", flush=True)
        results += rows
    print(f"{sum(map(bool, results))} passed, {results.count('')} failed", file=sys.stderr)
    return int("" in results)


if __name__ == "__main__":
    sys.exit(main())
