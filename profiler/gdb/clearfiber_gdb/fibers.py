"""The fibers of a process, read from their records."""

import functools
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional

import gdb

from . import layout, memory, workers
from .layout import Layout
from .workers import Worker

# Far above what the library allows. It bounds what a damaged count can make us read.
BLOCK_SIZE_MAX = 1 << 24

HELD_MIN_NS = 10_000_000  # as in runtime/formats/census/census.c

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
    worker: Optional[Worker]  # on which it runs, is queued or has parked
    parked_at: int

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


def _workers(table: Layout) -> List[Worker]:
    found = []
    try:
        for worker in workers.read(table):
            found.append(worker)
    except gdb.MemoryError as error:
        _warn("running fibers may be shown as runnable", error)
    return found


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


def _queued_on(table: Layout, field: Callable[..., int]) -> Optional[int]:
    """A worker's number, for a fiber that need not be where it last ran."""
    if "fiber_queued_on" not in table:
        return None
    may_move = field("fiber_kind", 1) == table["kind_migratable"] and not field("fiber_reason", 1)
    return field("fiber_queued_on", 2) if may_move or not field("fiber_coro") else None


def _records(table: Layout, its_workers: List[Worker]) -> Iterator[Fiber]:
    by_fiber = {worker.running: worker for worker in its_workers}
    by_address = {worker.address: worker for worker in its_workers}
    by_number = {worker.number: worker for worker in its_workers}
    forks, size = memory.number(table["forks"], 4), table["fiber_size"]
    label_at: Callable[[int], str] = functools.lru_cache(None)(_text)
    reason_text = functools.lru_cache(None)(functools.partial(_reason_text, table))
    for block in memory.items(table["blocks"], table["block_link"]):
        first = block + table["block_records"]
        try:
            touched = memory.number(block + table["block_touched"], 4)
            records = memory.read(first, memory.bounded(touched * size, BLOCK_SIZE_MAX))
        except gdb.MemoryError as error:
            _warn("some fibers are missing", error)
            continue
        for offset in range(0, len(records), max(size, 1)):
            field = functools.partial(_field, table, records[offset:offset + size])
            if not field("fiber_id") or field("fiber_ended", 1) or field("fiber_forks", 4) != forks:
                continue
            label, reason = field("fiber_label"), field("fiber_reason", 1)
            priority = field("fiber_priority", 1) if "fiber_priority" in table else 0
            runner, queued_on = by_fiber.get(first + offset), _queued_on(table, field)
            if queued_on is not None:
                worker = by_number.get(queued_on)
            else:
                worker = by_address.get(field("fiber_worker")) if field("fiber_coro") else None
            yield Fiber(layout=table,
                        id=field("fiber_id"),
                        address=first + offset,
                        label=label_at(label + table["label_text"]) if label else "",
                        coro=field("fiber_coro"),
                        function=field("fiber_fn"),
                        reason=reason_text(reason),
                        holder=_holder(table, reason, field("fiber_awaited")),
                        marks=_marks(table, reason, field("fiber_awaited")),
                        thread_id=runner.thread_id if runner else 0,
                        priority=PRIORITIES.get(priority, "unknown"),
                        worker=runner or worker,
                        parked_at=field("fiber_parked_at"))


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
        self.workers: List[Worker] = []
        for table in tables:
            its_workers = _workers(table)
            self.workers += its_workers
            try:
                self.fibers.extend(_records(table, its_workers))
            except gdb.MemoryError as error:
                _warn("some fibers may be missing", error)
        self.fibers.sort(key=lambda fiber: fiber.id)
        self._by_address = {fiber.address: fiber for fiber in self.fibers}
        self._by_mark = {(fiber.layout, _reader_mark(fiber.id)): fiber for fiber in self.fibers}
        self._has_runtimes = len({worker.runtime for worker in self.workers}) > 1
        # The process has been stopped for a while, so its own latest time stands for the present.
        self._now = max([0, *(worker.polled_at for worker in self.workers),
                         *(fiber.parked_at for fiber in self.fibers)])

    def name_of(self, worker: Optional[Worker]) -> str:
        if worker is None:
            return "unknown"
        runtime = f" of runtime {worker.runtime}" if self._has_runtimes else ""
        return f"{worker.place}{runtime}"

    def held_for(self, worker: Worker) -> int:
        """A lower bound in nanoseconds, or 0 if it is not known to be held."""
        held = self._now - worker.polled_at
        return held if worker.is_busy and held >= HELD_MIN_NS else 0

    def by_worker(self) -> Dict[Optional[Worker], List[Fiber]]:
        """Has every worker, in order, and then None if some fiber's is unknown."""
        fibers: Dict[Optional[Worker], List[Fiber]] = {worker: [] for worker in self.workers}
        for fiber in self.fibers:
            fibers.setdefault(fiber.worker, []).append(fiber)
        return fibers

    def with_id(self, fiber_id: int) -> Fiber:
        for fiber in self.fibers:
            if fiber.id == fiber_id:
                return fiber
        raise gdb.GdbError(f"There is no fiber {fiber_id}. See `info fibers`.")

    def holder_of(self, fiber: Fiber) -> Optional[Fiber]:
        return self._by_address.get(fiber.holder) or self._by_mark.get((fiber.layout, fiber.marks))
