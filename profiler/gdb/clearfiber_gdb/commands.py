"""The commands. Their docstrings are gdb's help."""

import collections
import functools
import os
import re
from typing import Callable, Dict, Iterator, List, Optional

import gdb

from . import core, graft, groups, layout, stacks
from .fibers import Census, Fiber
from .workers import Worker

BY_WORKER, EACH = "-by-worker", "-each"
STATES = ("running", "runnable", "parked", "new")

# These commands decide where to stop from the frames that gdb shows. With a fiber selected, they
# would step the thread by the fiber's frames.
STEPPING = ("step", "next", "stepi", "nexti", "until", "advance", "finish", "return", "jump")


def _number(word: str) -> int:
    try:
        return int(gdb.parse_and_eval(word))
    except gdb.error as error:
        raise gdb.GdbError(f"`{word}` is not a number: {error}") from None


def _function_name(address: int) -> str:
    answer = gdb.execute(f"info symbol {address:#x}", to_string=True) or ""
    found = re.match(r"(.+) in section ", answer)
    return found[1] if found else f"{address:#x}"


def _activity(census: Census, fiber: Fiber) -> str:
    if fiber.thread_id:
        return f"running on LWP {fiber.thread_id}"
    if fiber.state != "parked":
        return fiber.state
    holder = census.holder_of(fiber)
    if holder:
        return f"parked: {fiber.reason}, for fiber {holder.id}"
    if fiber.holder:
        return f"parked: {fiber.reason}, for a thread or an ended fiber"
    return f"parked: {fiber.reason}"


def _status(census: Census, fiber: Fiber) -> str:
    activity = _activity(census, fiber)
    return activity if fiber.priority == "normal" else f"{activity}, {fiber.priority} priority"


def _heading(census: Census, fiber: Fiber) -> str:
    is_told = len(census.workers) > 1 and fiber.worker
    where = f", on worker {census.name_of(fiber.worker)}" if is_told else ""
    return f"{fiber.title}, {_status(census, fiber)}{where}"


def _summary(census: Census, worker: Optional[Worker], fibers: List[Fiber]) -> str:
    states = collections.Counter(fiber.state for fiber in fibers)
    counts = ", ".join(f"{states[state]} {state}" for state in STATES)
    if worker is None:
        return f"worker unknown: {counts}"
    held = census.held_for(worker)
    notes = [f"held for at least {held / 1e9:.3f} s"] if held else []
    notes += [f"running {fiber.title}" for fiber in fibers if fiber.state == "running"]
    return (f"worker {census.name_of(worker)}, LWP {worker.thread_id}: {counts}"
            + (f"; {', '.join(notes)}" if notes else ""))


def _sections(census: Census, is_by_worker: bool) -> Iterator[List[Fiber]]:
    """All fibers at once; or each worker's, after printing its summary."""
    if not is_by_worker:
        yield census.fibers
        return
    for worker, fibers in census.by_worker().items():
        gdb.write(f"\n== {_summary(census, worker, fibers)}\n")
        yield fibers


class InfoFibers(gdb.Command):
    """List the fibers, with their states, labels and functions.
Usage: info fibers [-by-worker] [REGEXP]
A parked fiber shows why it waits, and for whom if that is a lock's holder or a join.
A priority is shown unless it is normal, and a worker unless there is only one.
With REGEXP, only the lines that match are shown."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        first, _, rest = argument.partition(" ")
        try:
            wanted = re.compile(rest.lstrip() if first == BY_WORKER else argument)
        except re.error as error:
            raise gdb.GdbError(f"Bad regular expression: {error}.") from None
        census = Census()
        name_of = functools.lru_cache(None)(_function_name)
        columns: Dict[str, Callable[[Fiber], str]] = {
            "Id": lambda fiber: str(fiber.id),
            "Worker": lambda fiber: census.name_of(fiber.worker),
            "State": lambda fiber: _status(census, fiber),
            "Function": lambda fiber: name_of(fiber.function),
            "Label": lambda fiber: f'"{fiber.label}"' if fiber.label else ""}
        if len(census.workers) <= 1:
            del columns["Worker"]
        shown = 0
        for fibers in _sections(census, first == BY_WORKER):
            rows = [[cell(fiber) for cell in columns.values()] for fiber in fibers]
            rows = [list(columns), *(row for row in rows if wanted.search("  ".join(row)))]
            widths = [max(map(len, column)) for column in zip(*rows)]
            for row in rows:
                gdb.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")
            shown += len(rows) - 1
        gdb.write(f"{shown} of {len(census.fibers)} fibers.\n")


class Workers(gdb.Command):
    """List the workers: how many fibers each has, which one it runs, and whether it is held.
Usage: fiber workers"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        census = Census()
        for worker, fibers in census.by_worker().items():
            gdb.write(f"{_summary(census, worker, fibers)}\n")


class FiberCommands(gdb.Command):
    """Look at clearfiber's fibers. Nothing is written to the process.
See also `info fibers`."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        raise gdb.GdbError("Say `fiber backtrace`, `fiber select` or `fiber deselect`. "
                           "See `help fiber`.")


def _print_stacks(fiber: Fiber, options: List[str]) -> None:
    if fiber.state == "new":
        gdb.write(f"It will call {_function_name(fiber.function)}.\n")
        return
    for _ in stacks.show_each(fiber):
        gdb.execute(" ".join(["backtrace", *options]))


def _print_group(census: Census, members: List[Fiber], options: List[str]) -> None:
    first, *others = members
    gdb.write(f"\n{_heading(census, first)}\n")
    try:
        _print_stacks(first, options)
    except (gdb.error, gdb.GdbError) as error:
        gdb.write(f"Backtrace stopped: {error}\n")
    if others:
        gdb.write(f"The same for {len(others)} more, whose values may differ:\n"
                  + "".join(f"  {_heading(census, fiber)}\n" for fiber in others))


def _shows_locals(option: str) -> bool:
    """gdb takes `full` with or without its dash, and cut short."""
    return "full".startswith(option) or (len(option) > 2 and "-full".startswith(option))


class Backtrace(gdb.Command):
    """Print the stack of one fiber, or of all.
Usage: fiber backtrace ID|all [-each] [-by-worker] [OPTION...]
Ten or more fibers with the same frames are listed under one backtrace, except with -each or -full.
The other options are those of `backtrace`, such as -full or a number of frames.
In a nested coroutine, that stack comes first, and then its resumer's."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not argument.split():
            raise gdb.GdbError("Usage: fiber backtrace ID|all [-each] [-by-worker] [OPTION...]")
        which, *words = argument.split()
        options = [word for word in words if word not in (EACH, BY_WORKER)]
        shows_each = EACH in words or any(map(_shows_locals, options))
        census = Census()
        with graft.restoring():
            if which != "all":
                _print_group(census, [census.with_id(_number(which))], options)
                return
            for fibers in _sections(census, BY_WORKER in words):
                for members in [[each] for each in fibers] if shows_each else groups.gather(fibers):
                    _print_group(census, members, options)


class Select(gdb.Command):
    """Make `backtrace`, `frame`, `info locals` and `print` look at a fiber.
Usage: fiber select ID [STACK]
For a fiber that is running, this selects its thread. If it is in a nested coroutine, STACK 0 is
that one's stack, 1 is its resumer's, and so on.
The choice lasts until `fiber deselect`, or until the process runs."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        words = argument.split()
        if len(words) not in (1, 2):
            raise gdb.GdbError("Usage: fiber select ID [STACK]")
        census = Census()
        fiber = census.with_id(_number(words[0]))
        wanted = _number(words[1]) if words[1:] else 0
        _guard_stepping()
        with graft.restoring(only_on_failure=True):
            try:
                if wanted not in (index for index, _ in enumerate(stacks.show_each(fiber))):
                    raise gdb.GdbError(f"There is no stack {wanted} in {fiber.title}.")
            except gdb.error as error:
                raise gdb.GdbError(f"Cannot read the stack of {fiber.title}: {error}.") from None
        gdb.write(f"[{_heading(census, fiber)}]\n")
        gdb.execute("frame")


class Deselect(gdb.Command):
    """Go back to the thread's own stack.
Usage: fiber deselect"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        graft.put(None)


class Gcore(gdb.Command):
    """Save a core of the process, with every fiber's stack.
Usage: fiber gcore FILE
Plain `gcore` drops the stacks that lie beyond a guard page."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not argument:
            raise gdb.GdbError("Usage: fiber gcore FILE")
        try:
            core.write(os.path.expanduser(argument))
        except (gdb.error, OSError) as error:
            raise gdb.GdbError(f"Cannot save the core: {error}") from None


class Guard(gdb.Command):
    """Fail if a fiber is selected that no thread is running.
The hooks of `step` and similar commands run this. Add it to any such hook of your own."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        shown = graft.current()
        if shown:
            raise gdb.GdbError(f"No thread is running {shown.title}, so it cannot be stepped. "
                               "Set a breakpoint and `continue`, or say `fiber deselect`.")


@functools.lru_cache(None)
def _guard_stepping() -> None:
    """Only a command hook runs early enough to refuse a step. The hooks are defined at the first
    `fiber select` and not on loading, so that any which the user has defined are seen and kept."""
    defined = (gdb.execute("complete hook-", to_string=True) or "").split()
    for command in STEPPING:
        if f"hook-{command}" in defined:
            gdb.write(f"warning: hook-{command} is taken, so `{command}` is not guarded. "
                      "See `help fiber guard`.\n", gdb.STDERR)
        else:
            gdb.execute(f"define hook-{command}\nfiber guard\nend")


def install() -> None:
    layout.install()
    graft.install()
    InfoFibers("info fibers", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)
    FiberCommands("fiber", gdb.COMMAND_STACK, gdb.COMPLETE_COMMAND, True)
    Backtrace("fiber backtrace", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    Workers("fiber workers", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)
    Select("fiber select", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    Deselect("fiber deselect", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    Gcore("fiber gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)
    Guard("fiber guard", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    gdb.execute("alias -a fiber bt = fiber backtrace")
