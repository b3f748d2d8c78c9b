"""The commands. Their docstrings are gdb's help."""

import functools
import os
import re
from typing import List

import gdb

from . import core, graft, layout, stacks
from .fibers import Census, Fiber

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


class InfoFibers(gdb.Command):
    """List the fibers, with their states, labels and functions.
Usage: info fibers [REGEXP]
A parked fiber shows why it waits, and for whom if that is a lock's holder or a join.
A priority is shown unless it is normal.
With REGEXP, only the lines that match are shown."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            wanted = re.compile(argument)
        except re.error as error:
            raise gdb.GdbError(f"Bad regular expression: {error}.") from None
        census = Census()
        name_of = functools.lru_cache(None)(_function_name)
        rows = [(str(fiber.id), _status(census, fiber), name_of(fiber.function),
                 f'"{fiber.label}"' if fiber.label else "") for fiber in census.fibers]
        rows = [("Id", "State", "Function", "Label"),
                *(row for row in rows if wanted.search("  ".join(row)))]
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in rows:
            gdb.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")
        gdb.write(f"{len(rows) - 1} of {len(census.fibers)} fibers.\n")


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


class Backtrace(gdb.Command):
    """Print the stack of one fiber, or of all.
Usage: fiber backtrace ID|all [OPTION...]
The options are those of `backtrace`, such as -full or a number of frames.
In a nested coroutine, that stack comes first, and then its resumer's."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not argument.split():
            raise gdb.GdbError("Usage: fiber backtrace ID|all [OPTION...]")
        which, *options = argument.split()
        census = Census()
        fibers = census.fibers if which == "all" else [census.with_id(_number(which))]
        with graft.restoring():
            for fiber in fibers:
                gdb.write(f"\n{fiber.title}, {_status(census, fiber)}\n")
                try:
                    _print_stacks(fiber, options)
                except (gdb.error, gdb.GdbError) as error:
                    gdb.write(f"Backtrace stopped: {error}\n")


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
        gdb.write(f"[{fiber.title}, {_status(census, fiber)}]\n")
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
    Select("fiber select", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    Deselect("fiber deselect", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    Gcore("fiber gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)
    Guard("fiber guard", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
    gdb.execute("alias -a fiber bt = fiber backtrace")
