"""Breaks a copy of an installation in each way that the checks are there to catch."""

import dataclasses
import functools
import re
import shutil
from pathlib import Path
from typing import Callable, List, Tuple

import command
import library
import processes
from harness import Broken, Installation, Release, require

Check = Callable[[Release, Installation], None]
Plant = Callable[[Release, Installation], Tuple[Release, Installation]]


def copy_of(installation: Installation) -> Path:
    copy = Path("planted").resolve()
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(installation.prefix, copy, symlinks=True)


def edited(installation: Installation, file: str, pattern: str, replacement: str) -> Path:
    path = (prefix := copy_of(installation)) / file
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.M)
    require(count, f"{file} no longer has {pattern}")
    path.write_text(text)
    return prefix


def edit(file: str, pattern: str, replacement: str) -> Plant:
    return lambda release, today: (release, Installation(edited(today, file, pattern, replacement)))


def other_route_offset(release: Release, today: Installation) -> Tuple[Release, Installation]:
    """Changing the release's headers gives the mismatch with no second build of the library."""
    prefix = edited(release, "include/clearfiber/coro_inline.h", "SUSPEND = 8", "SUSPEND = 0")
    return dataclasses.replace(release, prefix=prefix), today


def wrapper(script: str) -> Plant:
    """Puts a shell script in the command's place. "$real" is the command."""
    def plant(release: Release, today: Installation) -> Tuple[Release, Installation]:
        planted = Installation(copy_of(today))
        planted.command.write_text(
            f"#!/bin/bash\nset -o pipefail\nreal='{today.command}'\n{script}")
        return release, planted
    return plant


def lines(start: str) -> Check:
    return functools.partial(command.check_command_lines, only=start)


# The fault, how to plant it, the check that must catch it, and what its complaint must say.
FAULTS: List[Tuple[str, Plant, Check, str]] = [
    ("an inline switch with another offset", other_route_offset, library.check_binaries,
     "pipeline 100000"),
    ("a deprecated function",
     edit("include/clearfiber/fiber.h", r"^CLF_API int clf_group_join\(",
          r"__attribute__((deprecated)) \g<0>"), library.check_examples_compile, "deprecated"),
    ("a renamed flag", wrapper('"$real" "${@/#--tree/--top-down}"'), lines("report --tree"),
     "exit status 2, not 0"),
    ("another exit status", wrapper('"$real" "$@" || exit 2'), lines("diff --fail-above"),
     "exit status 2, not 1"),
    ("a renamed JSON field", wrapper('"$real" "$@" | sed s/complete_percent/percent/'),
     lines("check --json --tolerance"), "complete_percent"),
    ("a JSON number turned to text",
     wrapper(r'''"$real" "$@" | sed -E 's/"lost": ([0-9]+)/"lost": "\1"/' '''),
     lines("check --json --tolerance"), "lost', 'number"),
    ("lost samples", wrapper(r'''"$real" "$@" | sed -E 's/("samples": [0-9]+)[0-9]/\1/' '''),
     command.check_files, "totals"),
    ("a dump that misreads a wait", wrapper('"$real" "$@" | sed s/\\"sleep\\"/\\"join\\"/'),
     processes.check_dump, "other fibers"),
    ("silence about what a release lacks", wrapper('"$real" "$@" 2>/dev/null'),
     processes.check_control, "gave status 0"),
    ("an extension that knows only a newer layout",
     edit("share/clearfiber/gdb/clearfiber_gdb/layout.py", r"^VERSION = \d+", "VERSION = 99"),
     processes.check_gdb, "layout version"),
]


def check_faults_are_caught(release: Release, today: Installation) -> None:
    for fault, plant, check, complaint in FAULTS:
        broken = plant(release, today)
        try:
            check(*broken)
        except Broken as caught:
            require(complaint in str(caught), f"{fault} was taken for something else: {caught}")
            print(f"  caught: {fault}")
        else:
            raise Broken(f"{fault} went unnoticed")
