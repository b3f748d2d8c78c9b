#!/usr/bin/env python3
"""Compares our recorder's chains with stock perf's DWARF unwinding, sample by sample.

Usage: twins.py COMMAND...
Both record the page faults of one run. perf takes every fault, so each of our samples has a twin
among perf's, with the same registers and stack: the one just before it in time, or just after.
COMMAND must not exec another program, after which perf 6.1 skips frames.
"""

import bisect
import re
import subprocess
import sys
from typing import List, Optional, Tuple

Chain = List[Tuple[int, str]]  # each frame's offset and object, leaf first
Sample = Tuple[float, Optional[Chain]]  # None marks the end of a loss
JUNK = ("[unknown]", "[stack]", "[heap]")


def read(path: str, pid: str) -> List[Sample]:
    text = subprocess.run(
        ["perf", "script", "-i", path, "--pid", pid, "--ns", "--no-inline", "--max-stack=999",
         "--show-lost-events", "-F", "time,ip,dso"],
        check=True, capture_output=True, text=True).stdout
    samples: List[Sample] = []
    for time, rest in re.findall(r"^ *(\d+\.\d+):(.*(?:\n\t.*)*)", text, re.M):
        frames = [(int(offset, 16), name) for offset, name in re.findall(r"(\w+) \((.*)\)", rest)]
        if "LOST" in rest and samples:  # it is stamped just after the sample that ends the loss
            samples[-1] = (samples[-1][0], None)
        samples.append((float(time), None if "LOST" in rest else frames))
    return samples


def agrees(ours: Chain, perfs: Chain) -> bool:
    """perf gives an unwound caller by the byte before its return address. Where it has lost the
    way, it ends early or in junk, so a shorter chain need agree only as far as it goes."""
    perfs = [frame for frame in perfs if frame[1] not in JUNK]
    return 0 < len(perfs) <= len(ours) and all(
        a[1] == b[1] and 0 <= a[0] - b[0] <= 1 for a, b in zip(ours, perfs))


def compare(ours: List[Sample], perfs: List[Sample]) -> Tuple[int, List[Chain]]:
    """How many chains are equal to their twins, and those that differ."""
    times = [time for time, _ in perfs]
    equal, different = 0, []
    for time, chain in ours:
        at = bisect.bisect(times, time)
        neighbours = [other for _, other in perfs[max(at - 1, 0):at + 1] if other]
        if not chain or len(neighbours) < 2:
            continue
        twins = [other for other in neighbours if agrees(chain, other)]
        equal += any(sum(name not in JUNK for _, name in twin) == len(chain) for twin in twins)
        if not twins:
            different.append(chain)
    return equal, different


def main() -> int:
    subprocess.run(
        ["clearfiber", "record", "-o", "ours", "--event=page-faults:u", "--frequency=50000", "--",
         "perf", "record", "-q", "-o", "perfs", "--no-bpf-event", "--per-thread", "-k", "monotonic",
         "-T", "-e", "page-faults:u", "--user-callchains", "-c1", "--call-graph=dwarf,16384", "--",
         *sys.argv[1:]], check=True)
    pid = subprocess.run(["perf", "script", "-i", "perfs", "-G", "-F", "pid"],
                         check=True, capture_output=True, text=True).stdout.split()[0]
    ours, perfs = read("ours", pid), read("perfs", pid)
    equal, different = compare(ours, perfs)
    print(f"Of {len(ours)} chains, {equal} equal their twins, and {len(different)} differ.")
    for chain in different[:5]:
        print(" <- ".join(f"{name}+{offset:#x}" for offset, name in chain))
    spoilt: List[Sample] = [(time, chain and chain[:1] + chain[2:]) for time, chain in ours]
    if not compare(spoilt, perfs)[1]:
        print("The comparison does not notice a missing caller.")
        return 1
    return int(bool(different) or equal < 10)


if __name__ == "__main__":
    sys.exit(main())
