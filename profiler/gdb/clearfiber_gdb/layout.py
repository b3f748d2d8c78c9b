"""Finding the table in which the library describes itself (runtime/formats/layout.h)."""

import functools
import re
import struct
from typing import Dict, List, Tuple

import gdb

from . import memory

VERSION = 1
NOTE_HEADER = struct.pack("<III12s", len(b"clearfiber\0"), memory.WORD, 0x636C66, b"clearfiber")
ENTRY = struct.Struct("<24sQ")
ENTRIES_MAX = 1000


class Layout:
    """The addresses and offsets of one copy of the library, by name."""

    def __init__(self, note: int) -> None:
        if memory.read(note, len(NOTE_HEADER)) != NOTE_HEADER:
            raise gdb.GdbError("clearfiber's note is damaged, or these are not the files that ran.")
        description = note + len(NOTE_HEADER)
        table = description + memory.signed(description)
        version, count = memory.number(table), memory.number(table + memory.WORD)
        if version != VERSION:
            raise gdb.GdbError(
                f"This clearfiber has layout version {version}, and the extension knows only "
                f"{VERSION}. Load the one that was installed with the library.")
        entries = memory.read(table + 2 * memory.WORD, min(count, ENTRIES_MAX) * ENTRY.size)
        self._values: Dict[str, int] = {
            name.rstrip(b"\0").decode("ascii", "replace"): value
            for name, value in ENTRY.iter_unpack(entries)}
        self.root, self.labelled_root, self.start = struct.unpack(
            "<3Q", memory.read(self["root_addresses"], 3 * memory.WORD))

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __getitem__(self, name: str) -> int:
        if name not in self._values:
            raise gdb.GdbError(f"clearfiber's layout table is damaged: it lacks `{name}`.")
        return self._values[name]


@functools.lru_cache(maxsize=1)
def _notes(process: Tuple[int, int]) -> List[int]:
    sections = gdb.execute("info files", to_string=True) or ""
    found = re.findall(r"^\s*(0x[0-9a-f]+) - 0x[0-9a-f]+ is \.note\.clearfiber\b", sections, re.M)
    return sorted({int(address, 16) for address in found})


@functools.lru_cache(maxsize=1)
def _layouts(process: Tuple[int, int]) -> List[Layout]:
    return [Layout(note) for note in _notes(process)]


def find_all() -> List[Layout]:
    """One for each copy of the library in the process. Raises gdb.GdbError or gdb.error."""
    inferior = gdb.selected_inferior()
    return _layouts((inferior.num, inferior.pid))


def _forget(event: object) -> None:
    _notes.cache_clear()
    _layouts.cache_clear()


def install() -> None:
    gdb.events.new_objfile.connect(_forget)
    gdb.events.clear_objfiles.connect(_forget)
    # A table that was read while the program was still being loaded has not been relocated.
    gdb.events.cont.connect(lambda event: _layouts.cache_clear())
    gdb.events.memory_changed.connect(lambda event: _layouts.cache_clear())
