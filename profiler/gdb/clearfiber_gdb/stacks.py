"""A fiber's stacks: its own, and one for each coroutine that is running inside it.

No stack is linked to its resumer's, and gdb refuses a caller at a lower address, so they are
shown one at a time.
"""

from typing import Iterator, Optional

import gdb

from . import graft, memory
from .fibers import Fiber

# Bounds the walk of a stack that has a loop, which gdb does not always notice.
FRAMES_MAX = 100_000


def saved_in(fiber: Fiber, coro: int, is_running: bool) -> graft.Saved:
    """The registers saved in `coro`: its resumer's if it runs, else its own (arch/block.h)."""
    pc = memory.signed(coro + fiber.layout["coro_pc"])
    if pc == 0:
        raise gdb.GdbError(f"The stack of {fiber.title} is blank. If plain `gcore` made this core, "
                           "see `help fiber gcore`.")
    if (pc < 0) != is_running:
        raise gdb.GdbError(f"The stack of {fiber.title} is damaged, or in the middle of a switch.")
    side = coro + fiber.layout["coro_resumer" if is_running else "coro_own"]
    return graft.Saved(~pc if is_running else pc,
                       *(memory.number(side + i * memory.WORD) for i in range(3)))


def shown_frames() -> Iterator[gdb.Frame]:
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    for _ in range(FRAMES_MAX):
        if frame is None:
            break
        yield frame
        frame = frame.older()


def owner_of_shown_stack(fiber: Fiber) -> Optional[int]:
    """The coroutine whose root gdb reaches."""
    for frame in shown_frames():
        if graft.register(frame, "pc") in (fiber.layout.root, fiber.layout.labelled_root):
            root_frame = graft.register(frame, "sp") - graft.FRAME_RECORD_SIZE
            return root_frame + fiber.layout["root_frame_size"]
    return None


def _show_thread(fiber: Fiber) -> None:
    graft.put(None)
    for thread in gdb.selected_inferior().threads():
        if fiber.thread_id in thread.ptid[1:]:
            thread.switch()
            gdb.newest_frame().select()
            return
    raise gdb.GdbError(f"Thread {fiber.thread_id} runs {fiber.title}, but gdb has no such thread. "
                       "Is the process in another PID namespace?")


def show_each(fiber: Fiber) -> Iterator[None]:
    """Makes each stack gdb's current one in turn, innermost first."""
    if fiber.thread_id:
        _show_thread(fiber)
    elif fiber.coro:
        graft.show(fiber.title, saved_in(fiber, fiber.coro, is_running=False))
    else:
        raise gdb.GdbError(f"There is no stack yet for {fiber.title}.")
    seen = {fiber.coro}
    while True:
        yield
        owner = owner_of_shown_stack(fiber)
        if owner is None or owner in seen:
            return
        seen.add(owner)
        graft.show(f"{fiber.title}, stack {len(seen) - 1}",
                   saved_in(fiber, owner, is_running=True))
