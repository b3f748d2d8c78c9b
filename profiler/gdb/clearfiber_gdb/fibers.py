"""The fibers of a process, read from their records."""

import functools
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional

import gdb

from . import graft, layout, memory
from .layout import Layout

# Far above what the library allows. They bound what a damaged count can make us read.
WORKERS_MAX = 1 << 16
BLOCK_SIZE_MAX = 1 << 24

PRIORITIES = {0: "normal", 1: "high", 2: "low"}


class Fiber(NamedTuple):
    layout: Layout
    id: int
    address: int
    label: str
    coro: int  # 0 until it starts
    function: int
    reason: str  # empty unless it waits
    holder: int  # the address of the task that it waits for, or 0
    marks: int  # the sum of the readers' marks on the lock that it waits for, or 0
    thread_id: int  # 0 unless it is running
    priority: str

    @property
    def state(self) -> str:
        if self.thread_id:
            return "running"
        if not self.coro:
            return "new"
        return "parked" if self.reason else "runnable"

    @property
    def title(self) -> str:
        return f'fiber {self.id} "{self.label}"' if self.label else f"fiber {self.id}"


def _warn(what: str, error: Exception) -> None:
    gdb.write(f"warning: {what}: {error}.\n", gdb.STDERR)


def _bounded(count: int, limit: int) -> int:
    if not 0 <= count <= limit:
        raise gdb.MemoryError(f"A size of {count} cannot be right")
    return count


def _sp_of_thread(thread_id: int) -> int:
    """0 if gdb has no such thread, or it is not stopped."""
    for thread in gdb.selected_inferior().threads():
        if thread_id in thread.ptid[1:] and thread.is_stopped():
            with graft.restoring():
                graft.put(None)
                thread.switch()
                return graft.register(gdb.newest_frame(), "sp")
    return 0


def _leaving(table: Layout, worker: int, thread_id: int) -> int:
    """The fiber that a thread has yet to leave for the running one, or 0. See layout.h."""
    fiber = memory.number(worker + table["worker_leaving"]) if "worker_leaving" in table else 0
    if not fiber:
        return 0
    coro = memory.number(fiber + table["fiber_coro"])
    is_inside = (memory.signed(coro + table["coro_pc"]) < 0
                 or memory.number(coro + table["coro_own"]) == _sp_of_thread(thread_id))
    return fiber if is_inside else 0


def _threads_by_fiber(table: Layout) -> Dict[int, int]:
    threads = {}
    try:
        for runtime in memory.items(table["runtimes"], table["runtime_link"]):
            count = memory.number(runtime + table["runtime_worker_count"], 4)
            for index in range(_bounded(count, WORKERS_MAX)):
                worker = runtime + table["runtime_workers"] + index * table["worker_size"]
                thread_id = memory.number(worker + table["worker_tid"], 4)
                running = memory.number(worker + table["worker_running"])
                fiber = memory.number(running) if thread_id and running else 0
                if fiber:
                    threads[_leaving(table, worker, thread_id) or fiber] = thread_id
    except gdb.MemoryError as error:
        _warn("running fibers may be shown as runnable", error)
    return threads


def _text(address: int) -> str:
    try:
        return memory.text(address)
    except gdb.MemoryError:
        return "[unreadable]"


def _reason_text(table: Layout, reason: int) -> str:
    if reason >= table["reason_count"]:
        return f"[reason {reason}]"
    return _text(memory.number(table["reason_texts"] + reason * memory.WORD)) if reason else ""


def _holder(table: Layout, reason: int, awaited: int) -> int:
    try:
        if reason == table["reason_mutex"]:
            return memory.number(awaited + table["mutex_holder"]) & ~1
        if reason == table["reason_rwlock"]:
            return memory.number(awaited + table["rwlock_writer"])
    except gdb.MemoryError:
        return 0
    return awaited if reason == table["reason_join"] else 0


def _marks(table: Layout, reason: int, awaited: int) -> int:
    try:
        if reason == table["reason_rwlock"]:
            return memory.number(awaited + table["rwlock_marks"])
    except gdb.MemoryError:
        pass
    return 0


def _reader_mark(number: int) -> int:
    """The same hash as clf__reader_mark, in runtime/formats/reader_mark.h."""
    for _ in range(2):
        number = number * 0x9E3779B97F4A7C15 % 2**64
        number ^= number >> 32
    return number


def _field(table: Layout, record: bytes, name: str, size: int = memory.WORD) -> int:
    return memory.number_in(record, table[name], size)


def _records(table: Layout) -> Iterator[Fiber]:
    threads = _threads_by_fiber(table)
    forks, size = memory.number(table["forks"], 4), table["fiber_size"]
    label_at: Callable[[int], str] = functools.lru_cache(None)(_text)
    reason_text = functools.lru_cache(None)(functools.partial(_reason_text, table))
    for block in memory.items(table["blocks"], table["block_link"]):
        first = block + table["block_records"]
        try:
            touched = memory.number(block + table["block_touched"], 4)
            records = memory.read(first, _bounded(touched * size, BLOCK_SIZE_MAX))
        except gdb.MemoryError as error:
            _warn("some fibers are missing", error)
            continue
        for offset in range(0, len(records), max(size, 1)):
            field = functools.partial(_field, table, records[offset:offset + size])
            if not field("fiber_id") or field("fiber_ended", 1) or field("fiber_forks", 4) != forks:
                continue
            label, reason = field("fiber_label"), field("fiber_reason", 1)
            priority = field("fiber_priority", 1) if "fiber_priority" in table else 0
            yield Fiber(layout=table,
                        id=field("fiber_id"),
                        address=first + offset,
                        label=label_at(label + table["label_text"]) if label else "",
                        coro=field("fiber_coro"),
                        function=field("fiber_fn"),
                        reason=reason_text(reason),
                        holder=_holder(table, reason, field("fiber_awaited")),
                        marks=_marks(table, reason, field("fiber_awaited")),
                        thread_id=threads.get(first + offset, 0),
                        priority=PRIORITIES.get(priority, "unknown"))


class Census:
    """Every fiber that has not ended, in order of id."""

    def __init__(self) -> None:
        if gdb.selected_thread() is None:
            raise gdb.GdbError("There is no process or core to look at.")
        try:
            tables = layout.find_all()
        except gdb.MemoryError as error:
            raise gdb.GdbError(f"Cannot read clearfiber's layout table: {error}.") from None
        if not tables:
            raise gdb.GdbError("No file that gdb has loaded holds clearfiber's scheduler.")
        self.fibers: List[Fiber] = []
        for table in tables:
            try:
                self.fibers.extend(_records(table))
            except gdb.MemoryError as error:
                _warn("some fibers may be missing", error)
        self.fibers.sort(key=lambda fiber: fiber.id)
        self._by_address = {fiber.address: fiber for fiber in self.fibers}
        self._by_mark = {(fiber.layout, _reader_mark(fiber.id)): fiber for fiber in self.fibers}

    def with_id(self, fiber_id: int) -> Fiber:
        for fiber in self.fibers:
            if fiber.id == fiber_id:
                return fiber
        raise gdb.GdbError(f"There is no fiber {fiber_id}. See `info fibers`.")

    def holder_of(self, fiber: Fiber) -> Optional[Fiber]:
        return self._by_address.get(fiber.holder) or self._by_mark.get((fiber.layout, fiber.marks))
