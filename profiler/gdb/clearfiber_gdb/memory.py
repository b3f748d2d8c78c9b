"""Reading a process or a core, any part of which may be damaged or missing."""

import re
from typing import Iterator

import gdb

WORD = 8
# What clf__escape escapes in a quoted text (runtime/formats/printable.h).
UNPRINTABLE = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069'
                         r'\ud800-\udfff\ufffe\uffff]')


def read(address: int, size: int) -> bytes:
    """Raises gdb.MemoryError if it cannot."""
    if not 0 <= address < 2**64 - size:
        raise gdb.MemoryError(f"Cannot access memory at address {address:#x}")
    return bytes(gdb.selected_inferior().read_memory(address, size))


def bounded(count: int, limit: int) -> int:
    if not 0 <= count <= limit:
        raise gdb.MemoryError(f"A size of {count} cannot be right")
    return count


def number_in(data: bytes, offset: int, size: int = WORD) -> int:
    return int.from_bytes(data[offset:offset + size], "little")


def number(address: int, size: int = WORD) -> int:
    return number_in(read(address, size), 0, size)


def signed(address: int) -> int:
    return int.from_bytes(read(address, WORD), "little", signed=True)


def text(address: int) -> str:
    """A short C string, escaped so that it can neither forge a line nor control a terminal."""
    piece, limit = 16, 256
    data = b""
    while b"\0" not in data and len(data) < limit:
        at = address + len(data)
        data += read(at, piece - at % piece)  # never across the end of a page
    decoded = data.partition(b"\0")[0].decode("utf-8", "surrogateescape")
    return "".join(map(_escaped, decoded))


def _escaped(character: str) -> str:
    if not UNPRINTABLE.match(character) and character.encode(gdb.host_charset(), "ignore"):
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode("utf-8", "surrogateescape"))


def items(head: int, link_offset: int) -> Iterator[int]:
    """The addresses of a list's items. Raises gdb.MemoryError if it is broken or has a loop."""
    seen = set()
    link = number(head)
    while link:
        if link in seen:
            raise gdb.MemoryError(f"The list at {head:#x} has a loop")
        seen.add(link)
        yield link - link_offset
        link = number(link)
