"""The workers of a process, and the fibers that they are running."""

from typing import Iterator, NamedTuple, Optional

import gdb

from . import graft, memory
from .layout import Layout

# Far above what the library allows. It bounds what a damaged count can make us read.
WORKERS_MAX = 1 << 16


class Worker(NamedTuple):
    address: int
    runtime: int
    place: int  # its index in that runtime
    number: Optional[int]  # what fibers call it; None in release 1.0
    thread_id: int
    running: int  # a fiber's address, or 0
    polled_at: int
    is_busy: bool


def _sp_of_thread(thread_id: int) -> int:
    """0 if gdb has no such thread, or it is not stopped."""
    for thread in gdb.selected_inferior().threads():
        if thread_id in thread.ptid[1:] and thread.is_stopped():
            with graft.restoring():
                graft.put(None)
                thread.switch()
                return graft.register(gdb.newest_frame(), "sp")
    return 0


def _newer(table: Layout, address: int, name: str, size: int) -> Optional[int]:
    """A field that release 1.0 lacks."""
    return memory.number(address + table[name], size) if name in table else None


def _leaving(table: Layout, worker: int, thread_id: int) -> int:
    """The fiber that a thread has yet to leave for the running one, or 0. See layout.h."""
    fiber = _newer(table, worker, "worker_leaving", memory.WORD)
    if not fiber:
        return 0
    coro = memory.number(fiber + table["fiber_coro"])
    is_inside = (memory.signed(coro + table["coro_pc"]) < 0
                 or memory.number(coro + table["coro_own"]) == _sp_of_thread(thread_id))
    return fiber if is_inside else 0


def _worker(table: Layout, address: int, runtime: int, place: int) -> Worker:
    thread_id = memory.number(address + table["worker_tid"], 4)
    running = memory.number(address + table["worker_running"])
    fiber = memory.number(running) if thread_id and running else 0
    return Worker(address=address,
                  runtime=runtime,
                  place=place,
                  number=_newer(table, address, "worker_number", 2),
                  thread_id=thread_id,
                  running=fiber and (_leaving(table, address, thread_id) or fiber),
                  polled_at=memory.signed(address + table["worker_polled_at"]),
                  is_busy=bool(_newer(table, address, "worker_is_busy", 1)))


def read(table: Layout) -> Iterator[Worker]:
    """Raises gdb.MemoryError at the first that is damaged."""
    for position, runtime in enumerate(memory.items(table["runtimes"], table["runtime_link"])):
        count = memory.number(runtime + table["runtime_worker_count"], 4)
        serial = _newer(table, runtime, "runtime_serial", 4)
        for place in range(memory.bounded(count, WORKERS_MAX)):
            address = runtime + table["runtime_workers"] + place * table["worker_size"]
            yield _worker(table, address, position if serial is None else serial, place)
