"""Compares each function's samples in `clearfiber report` with those in `perf report`."""

import functools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from harness import require, run

KERNEL = "[kernel.kallsyms]"
NAMELESS = "(nameless)"
# A symbol's version, the suffixes of a clone, or the place by which we tell namesakes apart.
DECORATION = re.compile(r"^__vdso_|@@?[A-Z].*|( \[(clone )?[^ ]*\])+$|"
                        r"(\.(lto_priv|isra|part|constprop|cold|localalias|llvm|abi0)(\.\d+)?)+$")


@dataclass
class Row:
    own: int
    total: int


Function = tuple[str, str]  # its object, and its name
Shares = defaultdict[Function, list[Row]]


def function_of(path: str, name: str) -> Function:
    """perf gives each nameless address a row, and names only some PLT stubs. So in each object
    these are taken together."""
    is_nameless = re.fullmatch(r"0x[0-9a-f]+|0+|.*\+0x[0-9a-f]+|\[unknown\]|.*@plt\b.*", name)
    return path, NAMELESS if is_nameless else DECORATION.sub("", name)


def by_perf(recording: Path) -> Shares:
    """Left to itself, perf would count only 127 frames of each stack that `record` wrote."""
    text = run("perf", "report", "--input", recording, "--stdio", "--children", "--call-graph=none",
               "--no-inline", "--sort=dso,symbol", "--show-nr-samples", "--verbose",
               "--field-separator=\t", "--column-widths=0,0,0,0,32000", "--max-stack=4096")
    rows = re.findall(r"^ *([\d.]+)% *\t.*?\t *(\d+) *\t(.*?) *\t.*?\[[.k]\] ([^\t\n]*)", text,
                      re.MULTILINE)
    samples = sum(int(row[1]) for row in rows)
    require(0 < samples < 10000, f"perf's two decimals cannot be turned into {samples} samples")
    shares: Shares = defaultdict(list)
    for percent, own, path, name in rows:
        shares[function_of(path, name.strip())].append(
            Row(int(own), round(float(percent) * samples / 100)))
    return shares


def by_us(report: Any) -> Shares:
    shares: Shares = defaultdict(list)
    for row in report["functions"]:
        if row["name"] != "[truncated]":
            shares[function_of(row["object"] or "[unknown]", row["name"])].append(
                Row(row["self_samples"], row["total_samples"]))
    return shares


@functools.cache
def symbols(path: str) -> dict[str, set[tuple[str, str]]]:
    """The addresses and sizes that binutils, or the kernel, gives each name."""
    listing = ""
    if path == KERNEL:
        listing = Path("/proc/kallsyms").read_text()
    elif Path(path).is_file() and not path.endswith(".map"):
        files = [path] + [f"/usr/lib/debug/.build-id/{start}/{rest}.debug" for start, rest in
                          re.findall(r"Build ID: (..)(\w+)", run("readelf", "--notes", path))]
        listing = "".join(
            run("nm", "--demangle", "--no-sort", "--print-size", *table, *files, statuses=(0, 1, 2))
            for table in ([], ["--dynamic"]))
    found = defaultdict(set)
    for address, size, name in re.findall(r"^(\w+) (\w{16} )?[tTwWi] ([^@\t\n]+)", listing, re.M):
        found[name].add((address, size))
    return dict(found)


def is_alias(perfs: Function, ours: Function) -> bool:
    if perfs[0] != ours[0] or NAMELESS in (perfs[1], ours[1]):
        return False
    if perfs[1].endswith(" " + ours[1]):  # perf gives a template's return type
        return True
    table = symbols(ours[0])
    places = table.get(perfs[1], set())
    addresses = {address for address, _ in places}
    return any(address in addresses for name, others in table.items()
               if places and (name == ours[1] or name.endswith(" " + ours[1]))
               for address, _ in others)


def past_an_end(recording: Path) -> Counter[str]:
    """For each object, the samples with a return address that perf puts in no function, or at the
    first byte of one."""
    text = run("perf", "script", "--input", recording, "--no-inline", "--fields=ip,sym,symoff,dso")
    return Counter(path for stack in text.split("\n\n") for path in
                   set(re.findall(r"(?:\[unknown\]|\+0x0) \((/.*?)(?:\+0x\w+)?\)$",
                                  stack.strip().partition("\n")[2], re.MULTILINE)))


def touches_a_final_call(function: Function) -> bool:
    """Whether objdump shows a call as its last instruction, or as that of the function before."""
    path, name = function
    extents = {(other, int(address, 16), int(address, 16) + int(size, 16))
               for other, places in symbols(path).items() for address, size in places if size}
    borders = {border for other, *ends in extents if other == name for border in ends}
    return any(re.search(r"\t(addr32 )?call.*\n*$",
                         run("objdump", "--disassemble", "--no-show-raw-insn",
                             f"--start-address={start}", f"--stop-address={end}", path))
               for _, start, end in extents if end in borders)


@dataclass
class Leeway:
    """By how many samples a function's total may differ from perf's."""
    doubtful: int  # the stacks that one of the two did not unwind to a root
    # With -g perf names a caller by its return address, which a final call puts past its end.
    misnamed: Mapping[str, int]

    def of(self, function: Function) -> int:
        misnamed = self.misnamed.get(function[0], 0)
        return self.doubtful + (misnamed if misnamed and touches_a_final_call(function) else 0)


def own_samples(rows: list[Row]) -> int:
    return sum(row.own for row in rows)


def reconcile(perf: Shares, ours: Shares) -> None:
    """Gives both the same name for the same code."""
    unmatched = [function for function in ours if function not in perf]
    for function in [function for function in perf if function not in ours]:
        alias = next((other for other in unmatched if is_alias(function, other)), None)
        if alias:
            perf[alias] += perf.pop(function)
    # perf stretches a symbol without a size up to the next, over any nameless code between.
    for path, name in list(perf):
        differs = own_samples(perf[path, name]) != own_samples(ours.get((path, name), []))
        places = symbols(path).get(name) if differs and path != KERNEL else None
        if places and not any(size for _, size in places):
            for shares in (perf, ours):
                shares[path, NAMELESS] += shares.pop((path, name), [])


def difference(function: Function, perfs: list[Row], ours: list[Row], leeway: Leeway) -> str:
    if own_samples(perfs) != own_samples(ours):
        return f"self {own_samples(ours)}, and perf's {own_samples(perfs)}"
    if function[1] == NAMELESS:
        return ""
    if sum(row.own > 0 for row in ours) > sum(row.own > 0 for row in perfs):
        return "more rows than perf's"
    # The totals of several rows cannot be added, since one stack may hold them all.
    totals = [rows[0].total if rows else 0 for rows in (ours, perfs) if len(rows) <= 1]
    gap = abs(totals[0] - totals[1]) if len(totals) == 2 else 0
    if gap > leeway.doubtful and gap > leeway.of(function):  # the second is slow
        return f"total {totals[0]}, and perf's {totals[1]}"
    return ""


def compare(perf: Shares, ours: Shares, leeway: Leeway) -> int:
    """Returns the number of functions. Self samples must be equal, and totals within the leeway."""
    reconcile(perf, ours)
    functions = sorted({*perf, *ours})
    faults = [f"{function[1]} in {function[0]}: {fault}" for function in functions if
              (fault := difference(function, perf.get(function, []), ours.get(function, []),
                                   leeway))]
    require(not faults, "the shares differ from perf's:\n  " + "\n  ".join(faults[:20]))
    return len(functions)
