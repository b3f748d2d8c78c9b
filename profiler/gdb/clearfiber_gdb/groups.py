"""Gathering the fibers whose stacks are alike, without having gdb unwind each.

gdb unwinds one fiber, and we note where on its stacks the return addresses lie: its *shape*.
Another fiber has the same frames if it left off at the same instruction, as far from its root, with
the same return addresses in those places. That takes a few reads of memory to check.
"""

import struct
from typing import Dict, Iterable, List, NamedTuple, Optional, Tuple

import gdb

from . import graft, memory, stacks
from .fibers import Fiber

ADDRESS_MASK = (1 << 48) - 1  # aarch64 may sign a return address in the bits above
GROUP_MIN = 10  # fewer are quick to show, each with its own values
STACK_BYTES_MAX = 1 << 20  # a deeper stack is shown alone
SHAPES_TRIED_MAX = 64  # keeps the time linear if thousands of stacks differ only in their middles


class StackShape(NamedTuple):
    pc: int
    size: int  # from the saved sp up to the coroutine
    returns: Dict[int, int]  # return addresses, by their index among the stack's words


Shape = List[StackShape]  # innermost first


def _words(sp: int, size: int) -> Tuple[int, ...]:
    count = memory.bounded(size, STACK_BYTES_MAX) // memory.WORD
    return struct.unpack(f"<{count}Q", memory.read(sp, count * memory.WORD))


def _shape_of(fiber: Fiber) -> Optional[Shape]:
    """None unless every stack reaches its root."""
    shape: Shape = []
    owner: Optional[int] = None
    for _ in stacks.show_each(fiber):
        shown, owner = graft.current(), stacks.owner_of_shown_stack(fiber)
        if shown is None or owner is None:
            return None
        pcs = {graft.register(frame, "pc") & ADDRESS_MASK for frame in stacks.shown_frames()}
        size = owner - shown.saved.sp
        words = (word & ADDRESS_MASK for word in _words(shown.saved.sp, size))
        shape.append(StackShape(shown.saved.pc, size,
                                {index: word for index, word in enumerate(words) if word in pcs}))
        if owner == fiber.coro:
            return shape
    return None


def _fits(fiber: Fiber, saved: graft.Saved, shape: Shape) -> bool:
    try:
        for stack in shape:
            if saved.pc != stack.pc:
                return False
            words, owner = _words(saved.sp, stack.size), saved.sp + stack.size
            if any(words[index] & ADDRESS_MASK != pc for index, pc in stack.returns.items()):
                return False
            if stack is shape[-1]:
                return owner == fiber.coro
            saved = stacks.saved_in(fiber, owner, is_running=True)
    except (gdb.error, gdb.GdbError):
        pass  # this fiber's stack ends sooner than the shape's
    return False


class _Group(NamedTuple):
    shape: Optional[Shape]
    members: List[Fiber]


def _join(fiber: Fiber, groups: Dict[object, List[_Group]]) -> bool:
    """Adds the fiber to the group that it fits, or else begins one. False if it must stay alone."""
    doing = (fiber.state, fiber.reason, fiber.priority, fiber.function)
    if fiber.state == "new":
        groups.setdefault(doing, [_Group(None, [])])[0].members.append(fiber)
        return True
    saved = stacks.saved_in(fiber, fiber.coro, is_running=False)
    is_nested = not memory.number(fiber.coro + fiber.layout["coro_stack"]) <= saved.sp < fiber.coro
    similar = groups.setdefault((doing, saved.pc, is_nested or fiber.coro - saved.sp), [])
    for group in similar[-SHAPES_TRIED_MAX:]:
        if group.shape and _fits(fiber, saved, group.shape):
            group.members.append(fiber)
            return True
    shape = _shape_of(fiber)
    if shape:
        similar.append(_Group(shape, [fiber]))
    return shape is not None


def gather(fibers: Iterable[Fiber]) -> List[List[Fiber]]:
    """The largest groups come last. It changes which stack gdb shows."""
    groups: Dict[object, List[_Group]] = {}
    alone = []
    for fiber in fibers:
        try:
            is_grouped = fiber.state != "running" and _join(fiber, groups)
        except (gdb.error, gdb.GdbError):
            is_grouped = False  # its backtrace will say what is wrong
        if not is_grouped:
            alone.append([fiber])
    gathered = [group.members for similar in groups.values() for group in similar]
    alone += [[fiber] for members in gathered if len(members) < GROUP_MIN for fiber in members]
    large = [members for members in gathered if len(members) >= GROUP_MIN]
    return sorted(alone + large, key=lambda members: (len(members), members[0].id))
