"""Writing a core that has every stack in it.

Since Linux 6.13 the guards lie inside the mapping that holds the stacks. gdb's `gcore` gives up on
a mapping at the first page that it cannot read, and leaves the rest as zeroes. We fill those in.
"""

import re
import struct
from typing import BinaryIO, Iterator, Tuple

import gdb

from . import memory

PAGE_SIZE = 4096  # the least
ELF_HEADER = struct.Struct("<32xQQ8xH")  # e_phoff, e_shoff, e_phnum
PROGRAM_HEADER = struct.Struct("<I4xQQ8xQ16x")  # p_type, p_offset, p_vaddr, p_filesz
FIRST_SECTION = struct.Struct("<44xI")  # sh_info, which has the count if e_phnum cannot
PT_LOAD, PN_XNUM = 1, 0xFFFF
GAVE_UP = re.compile(r"warning: Memory read failed for corefile section, \d+ bytes at (\w+)\.\n")


def _segments(core: BinaryIO) -> Iterator[Tuple[int, int, int]]:
    """The offset, address and size of each."""
    table, sections, count = ELF_HEADER.unpack(core.read(ELF_HEADER.size))
    if count == PN_XNUM:
        core.seek(sections)
        (count,) = FIRST_SECTION.unpack(core.read(FIRST_SECTION.size))
    core.seek(table)
    headers = core.read(count * PROGRAM_HEADER.size)
    for kind, offset, address, size in PROGRAM_HEADER.iter_unpack(headers):
        if kind == PT_LOAD:
            yield offset, address, size


def _fill(core: BinaryIO, offset: int, address: int, size: int) -> None:
    zeroes = bytes(PAGE_SIZE)
    for at in range(0, size, PAGE_SIZE):
        try:
            page = memory.read(address + at, min(PAGE_SIZE, size - at))
        except gdb.MemoryError:
            continue
        if page != zeroes:
            core.seek(offset + at)
            core.write(page)


def write(path: str) -> None:
    said = gdb.execute(f"gcore {path}", to_string=True) or ""
    unfinished = {int(address, 16) for address in GAVE_UP.findall(said)}
    with open(path, "r+b") as core:
        for offset, address, size in _segments(core):
            if address in unfinished:
                _fill(core, offset, address, size)
    gdb.write(GAVE_UP.sub("", said))
