"""Asks gdb how a running program's stacks end, as evidence that owes nothing to our own output."""

import contextlib
import ctypes
import json
import os
import re
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from threading import Event, Thread

from harness import run


def confine(pid: int, cpus: set[int]) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):  # it has ended
            os.sched_setaffinity(int(task.name), cpus)


@contextlib.contextmanager
def sharing_a_cpu(pid: int) -> Iterator[None]:
    """A signal from another CPU is mostly noticed at the next system call. On one CPU, the sender's
    timer has preempted the program, wherever it was. The calling thread stays on that CPU."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    confine(pid, {min(cpus)})
    try:
        yield
    finally:
        confine(pid, cpus)


def interrupt(pid: int, done: Event) -> None:
    """Signals each running thread as its CPU time advances, so the stops fall where samples do.
    SIGWINCH does these programs no harm. SIGCONT would discard the SIGSTOPs that gdb sends."""
    ticks: dict[str, int] = {}
    with sharing_a_cpu(pid):
        while not done.wait(0.02):
            for task in Path(f"/proc/{pid}/task").iterdir():
                with contextlib.suppress(OSError):  # it has ended
                    fields = (task / "stat").read_text().rpartition(")")[2].split()
                    used = int(fields[11]) + int(fields[12])
                    if used > ticks.setdefault(task.name, used) and fields[0] == "R":
                        ticks[task.name] = used
                        ctypes.CDLL(None).tgkill(pid, int(task.name), signal.SIGWINCH)


def eh_frame(pid: int) -> str:
    """Compiled code has an .eh_frame of several percent of its size."""
    listing = run("readelf", "--section-headers", "--wide", f"/proc/{pid}/exe")
    sections = re.findall(r"\] (\.\S+) +\S+ +\w+ \w+ (\w+)", listing)
    sizes = Counter({name: int(size, 16) for name, size in sections})
    return "next to none" if 500 * sizes[".eh_frame"] < sizes[".text"] else "present"


def observe(pid: int) -> dict[str, Counter[str]]:
    """For each kind of observation, how often it gave each result."""
    done = Event()
    interrupter = Thread(target=interrupt, args=(pid, done))
    interrupter.start()
    try:
        # With -x, gdb's exit status would not show that the script failed.
        run("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-p", pid, "-ex",
            f"python exec(open({str(Path(__file__).with_name('gdb_walks.py'))!r}).read())")
    finally:
        done.set()
        interrupter.join()
    walks = {**json.loads(Path("walks.json").read_text()), "eh_frame": [eh_frame(pid)]}
    return {walk: Counter(ends) for walk, ends in walks.items()}
