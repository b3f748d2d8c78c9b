#!/usr/bin/env python3
"""Holds today's installation to what a release promised. `ci/test released` runs this.

Usage: main.py RELEASE TODAY_PREFIX
RELEASE has the release's source/, its build/, and prefix/, where it is installed.
"""

import os
import sys
import tempfile
from pathlib import Path

import command
import library
import planted
import processes
from harness import Broken, Installation, Release, run

CHECKS = [library.check_tests_use_today, library.check_binaries, library.check_examples_compile,
          command.check_every_flag_is_tried, command.check_command_lines, command.check_files,
          processes.check_dump, processes.check_control, processes.check_gdb,
          planted.check_faults_are_caught]


def check_all(release: Release, today: Installation) -> int:
    try:
        run("perf", "record", "-e", "cpu-clock:u", "-o", "probe.data", "true")
        run("gdb", "-nx", "-batch", "-ex", "run", "true")
    except Broken as refusal:
        print(refusal)
        return 77
    release.build_subjects()
    command.make_files(release)
    failures = 0
    for check in CHECKS:
        try:
            check(release, today)
            print(f"ok: {check.__name__}", flush=True)
        except Broken as fault:
            print(f"FAILED: {check.__name__}: {fault}", flush=True)
            failures += 1
    print(f"{len(CHECKS) - failures} passed, {failures} failed")
    return int(failures > 0)


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    top, today = (Path(path).resolve() for path in sys.argv[1:])
    os.environ.update(LC_ALL="C.UTF-8", DEBUGINFOD_URLS="")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["HOME"] = directory  # for the build-id cache
        release = Release(top / "prefix", top / "source", top / "build")
        return check_all(release, Installation(today))


if __name__ == "__main__":
    sys.exit(main())
