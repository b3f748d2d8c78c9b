"""Runs inside gdb. Stops the attached process many times, and walks its stack in both ways.

It writes how each walk ends to walks.json. Nothing here comes from clearfiber or from perf.
"""

import json
import os

import gdb

STOPS = 40
MOST_FRAMES = 200
GENERATED = "generated code"


def executable_mappings():
    with open(f"/proc/{gdb.selected_inferior().pid}/maps", encoding="utf-8") as lines:
        rows = [line.split(maxsplit=5) for line in lines]
    return [(*(int(end, 16) for end in row[0].split("-")),
             os.path.basename(row[5].strip()) if len(row) > 5 else None)
            for row in rows if "x" in row[1]]


def describe(address, mappings):
    """Such as "main in redis-server" or "generated code"; or None for what is not code."""
    for start, end, name in mappings:
        if start <= address < end:
            if name is None:
                return GENERATED
            symbol = gdb.execute(f"info symbol {address}", to_string=True)
            symbol = "?" if symbol.startswith("No symbol") else symbol.split(" in section")[0]
            return f"{symbol.split(' + ')[0]} in {name}"
    return None


def register(frame, name):
    return int(frame.read_register(name)) % 2**64


def by_frame_pointers(mappings):
    """Follows rbp as the kernel does, while it leads to code."""
    last, record = gdb.newest_frame().pc(), register(gdb.newest_frame(), "rbp")
    for _ in range(MOST_FRAMES):
        if record == 0:
            return f"{describe(last, mappings)}, then zero"
        try:
            words = bytes(gdb.selected_inferior().read_memory(record, 16))
        except (gdb.MemoryError, OverflowError):
            break
        caller = int.from_bytes(words[8:], "little") - 1
        if not any(start <= caller < end for start, end, _ in mappings):
            break
        last, record = caller, int.from_bytes(words[:8], "little")
    return f"{describe(last, mappings)}, then junk"


def backtrace(mappings):
    """gdb's frames with their places, up to any generated code, where gdb would only guess."""
    frame, frames = gdb.newest_frame(), []
    while frame and len(frames) < MOST_FRAMES:
        if frame.type() == gdb.NORMAL_FRAME:
            place = describe(frame.pc() - bool(frames), mappings)
            if place is None:
                break
            frames.append((frame, place))
            if place == GENERATED:
                break
        frame = frame.older()
    return frames


def by_cfi(frames):
    frame, place = frames[-1]
    if place == GENERATED:
        return place
    is_outermost = frame.unwind_stop_reason() == gdb.FRAME_UNWIND_OUTERMOST
    return f"{place}, {'the outermost' if is_outermost else 'then junk'}"


def without_records(frames, by_rbp):
    """The objects of the callers whose rbp does not point just below their return address. Past
    generated code, where gdb stops, that is the caller whose rbp led to junk."""
    objects = {place.rpartition(" in ")[2]
               for (frame, place), (older, _) in zip(frames[1:], frames[2:])
               if register(frame, "rbp") + 16 != register(older, "rsp")}
    if frames[-1][1] == GENERATED and by_rbp.endswith(", then junk"):
        objects.add(by_rbp.removesuffix(", then junk").rpartition(" in ")[2])
    return "no frame record in " + " ".join(sorted(objects))


def main():
    for command in ("set language c", "set backtrace past-main", "set backtrace past-entry",
                    "handle all nostop noprint pass", "handle SIGWINCH stop nopass"):
        gdb.execute(command, to_string=True)
    endings = {"rbp": [], "cfi": [], "callers": []}
    for _ in range(STOPS):
        gdb.execute("continue", to_string=True)
        mappings = executable_mappings()
        frames = backtrace(mappings)
        endings["rbp"].append(by_frame_pointers(mappings))
        endings["cfi"].append(by_cfi(frames))
        endings["callers"].append(without_records(frames, endings["rbp"][-1]))
    with open("walks.json", "w", encoding="utf-8") as file:
        json.dump(endings, file)


main()
