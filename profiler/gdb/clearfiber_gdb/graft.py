"""Showing gdb a stack that no thread is running on, without changing a register.

gdb always starts from the thread's real frame. So we *graft* the fiber's stack onto that frame: our
unwinder claims the frame, and gives the registers that the fiber's last switch saved as those of
its caller. gdb goes on by itself from there, so locals, `up` and `bt full` all work. In backtraces,
a frame filter shows the fiber's name in place of the real frame.
"""

import contextlib
import itertools
from typing import Any, Iterator, NamedTuple, Optional, cast

import gdb
import gdb.unwinder
from gdb.FrameDecorator import FrameDecorator  # type: ignore[import]

from . import layout, memory

# The registers of `Saved`, in its order.
SAVED_REGISTERS = {"i386:x86-64": ("rip", "rsp", "rbp", "rbx"),
                   "aarch64": ("pc", "sp", "x29", "x19")}
# These belong to the thread, and gdb may need them to unwind.
THREAD_REGISTERS = ("cs", "ss", "fs_base", "gs_base", "cpsr", "tpidr", "vg",
                    "pauth_cmask", "pauth_dmask")
FRAME_RECORD_SIZE = 2 * memory.WORD


class Saved(NamedTuple):
    """All that a switch keeps in registers. The rest are spilled on the stack."""

    pc: int
    sp: int
    fp: int
    base: int


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


class Graft(NamedTuple):
    title: str
    saved: Saved
    thread: gdb.InferiorThread
    real_pc: int
    real_sp: int


_current: Optional[Graft] = None
_has_forbidden_calls = False


def register(frame: Any, name: str) -> int:
    """`frame` is a gdb.Frame or a gdb.PendingFrame."""
    return int(frame.read_register(name)) % 2**64


def current() -> Optional[Graft]:
    return _current if _current and _current.thread == gdb.selected_thread() else None


def _set_current(graft: Optional[Graft]) -> None:
    """Forbids calls into the program while there is a graft. A call would let the fiber run and
    change its stack, and gdb 13 crashes if the selected frame is gone when a call returns."""
    global _current, _has_forbidden_calls
    _current = graft
    _filter.enabled = graft is not None
    if graft and gdb.parameter("may-call-functions"):
        gdb.execute("set may-call-functions off")
        _has_forbidden_calls = True
    elif not graft and _has_forbidden_calls:
        gdb.execute("set may-call-functions on")
        _has_forbidden_calls = False


def put(graft: Optional[Graft]) -> None:
    _set_current(graft)
    gdb.invalidate_cached_frames()


def show(title: str, saved: Saved) -> None:
    """Grafts a stack on the selected thread, and selects its innermost frame."""
    real = gdb.newest_frame()
    if real.architecture().name() not in SAVED_REGISTERS:
        raise gdb.GdbError(f"clearfiber does not run on {real.architecture().name()}.")
    put(Graft(title, saved, gdb.selected_thread(), register(real, "pc"),
              register(real, "sp")))
    frame = gdb.newest_frame()
    for _ in range(_real_frame_count()):
        older = frame.older()
        if older is None:
            put(None)
            raise gdb.GdbError(f"gdb cannot unwind into {title}. See `info unwinder`.")
        frame = older
    frame.select()


def _real_frame_count() -> int:
    """One for the real frame, and one for each function that is inlined at the thread's pc."""
    count = 1
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    while frame and frame.type() == gdb.INLINE_FRAME:
        count, frame = count + 1, frame.older()
    return count


def _unwind_to(pending: Any, frame_sp: int, frame_pc: int, caller: Saved) -> Any:
    word = pending.architecture().integer_type(64, False)
    info = pending.create_unwind_info(
        FrameId(gdb.Value(frame_sp).cast(word), gdb.Value(frame_pc).cast(word)))
    for name, value in zip(SAVED_REGISTERS[pending.architecture().name()], caller):
        info.add_saved_register(name, gdb.Value(value).cast(word))
    for name in THREAD_REGISTERS:
        try:
            info.add_saved_register(name, pending.read_register(name))
        except (ValueError, gdb.error):
            continue  # this CPU has no such register
    return info


def _skip_label(pending: Any, pc: int, sp: int) -> Any:
    """Hides a label's frame, by unwinding clf_coro_start to the root's unlabelled return address,
    which has no caller (arch/root.h)."""
    for table in layout.find_all():
        if table.start <= pc < table.root - 1 and \
                memory.number(sp + memory.WORD) == table.labelled_root:
            top = sp + FRAME_RECORD_SIZE
            return _unwind_to(pending, top, table.start, Saved(table.root, top, 0, 0))
    return None


class _Unwinder:
    name = "clearfiber"
    enabled = True

    def __call__(self, pending: Any) -> Any:
        if pending.architecture().name() not in SAVED_REGISTERS:
            return None
        try:
            pc, sp = register(pending, "pc"), register(pending, "sp")
            graft = current()
            if graft and (pc, sp) == (graft.real_pc, graft.real_sp):
                # gdb calls a stack corrupt if a caller lies below its callee, so the real frame
                # is given the lowest possible address.
                return _unwind_to(pending, memory.WORD, pc, graft.saved)
            return _skip_label(pending, pc, sp)
        except (gdb.error, gdb.GdbError):
            return None  # the commands say what is wrong; a plain `bt` must go on working


class _Title(FrameDecorator):  # type: ignore[misc]
    def __init__(self, base: FrameDecorator, title: str) -> None:
        super().__init__(base)
        self._title = title

    def function(self) -> str:
        return f"<{self._title}>"

    def _nothing(self) -> Any:
        return None

    address = filename = line = frame_args = frame_locals = _nothing


class _Filter:
    name = "clearfiber"
    priority = 100
    enabled = False

    def filter(self, frames: Iterator[FrameDecorator]) -> Iterator[FrameDecorator]:
        graft = current()
        if graft is None:
            return frames
        last = _real_frame_count() - 1
        rest = itertools.dropwhile(lambda each: each.inferior_frame().level() < last, frames)
        return (_Title(each, graft.title) if each.inferior_frame().level() == last else each
                for each in rest)


_filter = _Filter()


def _drop(event: object) -> None:
    """Does not invalidate gdb's frames: it is about to drop them, and must not be disturbed."""
    _set_current(None)


def install() -> None:
    gdb.unwinder.register_unwinder(None, cast(Any, _Unwinder()), replace=True)
    getattr(gdb, "frame_filters")[_filter.name] = _filter
    gdb.events.cont.connect(_drop)
    gdb.events.exited.connect(_drop)


@contextlib.contextmanager
def restoring(only_on_failure: bool = False) -> Iterator[None]:
    """Puts back the thread, the fiber and the frame that were selected."""
    thread, shown, level = gdb.selected_thread(), current(), gdb.selected_frame().level()
    is_kept = False
    try:
        yield
        is_kept = only_on_failure
    finally:
        if not is_kept:
            thread.switch()
            put(shown)
            gdb.execute(f"select-frame {level}")
