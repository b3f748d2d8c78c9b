"""A release's processes and cores, read by today's dump and gdb extension."""

import re
import subprocess
from typing import Any, List

from harness import Installation, Release, parked, require, require_fields, run

PROGRAMS = ("./subject", "./subject_static")
# What subject.c makes of each fiber: its state, its reason, and the program's frames.
FIBERS = {None: ("running", None, ["park"]),
          "left": ("parked", "mutex", ["transfer"]),
          "right": ("parked", "mutex", ["transfer"]),
          "nested": ("parked", "sleep", ["nap", "nest"]),
          "reader": ("parked", "read", ["read_pipe"]),
          "late": ("not started", None, [])}
OWN_FUNCTIONS = {name for _, _, names in FIBERS.values() for name in names}


def gdb(*arguments: object) -> str:
    return run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", *arguments)


def targets(program: str, pid: int) -> List[List[str]]:
    """The process, and a core of it: each as `dump` takes it."""
    gdb("-p", pid, "-ex", "gcore core")
    return [[str(pid)], ["core", program]]


def judge_dump(dump: Any) -> None:
    seen = {}
    for fiber in dump["fibers"]:
        frames = [frame["function"] for frame in dump["groups"][fiber["group"]]["frames"]]
        is_started = fiber["state"] != "not started"
        require(not is_started or frames[-1] == "clf_fiber_root", f"a stack is cut: {frames}")
        seen[fiber["label"]] = (fiber["state"], fiber.get("reason"),
                                [name for name in frames if name in OWN_FUNCTIONS and is_started])
    require(seen == FIBERS, f"the dump has other fibers: {seen}")
    require([len(cycle["members"]) for cycle in dump["deadlocks"]] == [2], "the deadlock is missed")


def check_dump(release: Release, today: Installation) -> None:
    for program in PROGRAMS:
        with parked(program) as pid:
            for target in targets(program, pid):
                line = f"dump --json {' '.join(target)}"
                dump = today.json(line)
                judge_dump(dump)
                require_fields(release.json(line), dump, line)


def check_control(_: Release, today: Installation) -> None:
    """A release that cannot be controlled from outside is recorded as before, and says why."""
    for program in PROGRAMS:
        with parked(program) as pid:
            for options, status in ([], 0), (["--waits"], 2):
                done = subprocess.run(
                    [today.command, "record", *options, "--duration", "0.1", "-p", str(pid)],
                    capture_output=True, text=True, check=False)
                require(done.returncode == status and "lacks control from outside" in done.stderr,
                        f"record {options} gave status {done.returncode}, and: {done.stderr}")
            judge_dump(today.json(f"dump --json {pid}"))


def check_gdb(_: Release, today: Installation) -> None:
    load = ["-iex", f"source {today.gdb_script}"]
    for program in PROGRAMS:
        with parked(program) as pid:
            for target in targets(program, pid):
                said = gdb(*load, "-ex", "info fibers", "-ex", "fiber bt all", program, target[0])
                listing, *stacks = re.split(r"^fiber \d+", said, flags=re.M)
                require(len(stacks) == len(FIBERS), f"gdb shows other fibers:\n{said}")
                for stack, (label, (_, reason, functions)) in zip(stacks, FIBERS.items()):
                    require(not reason or re.search(f'parked: {reason}.*"{label}"', listing),
                            f"gdb does not list {label} as parked for {reason}:\n{said}")
                    chain = ".*".join(rf" {name} \(" for name in [*functions, "clf_fiber_root"])
                    require(not functions or re.search(chain, stack, re.S),
                            f"gdb has lost the stack of {label}:\n{said}")
