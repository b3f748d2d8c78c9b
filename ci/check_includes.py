#!/usr/bin/env python3
"""Fails on an #include that points up the layers of docs/architecture.md, or that closes a cycle.

Usage: check_includes.py TOP_OF_THE_TREE
"""

import graphlib
import re
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Optional, Tuple

# Each folder may include those after it in its list. Folders that share a string may not include
# each other.
SHARED = ["runtime/formats", "runtime/base"]
PUBLIC = ["runtime/include"]
ORDERS = [
    ["runtime/intercept runtime/observe", "runtime/sync runtime/io", "runtime/sched",
     "runtime/coro", "runtime/stack", *SHARED, "arch", *PUBLIC],
    [*(f"profiler/{name}" for name in
       "cli output check trace record control dump input unwind symbols profile base".split()),
     *SHARED, *PUBLIC],
    ["profiler/sampler", *SHARED, *PUBLIC],
    ["runtime/context", "arch"],
]
# Orders among the parts of one folder. What is in no part is above them all.
INNER_ORDERS = [[f"profiler/input/perf/{name}" for name in ("convert", "decode", "container")]]
# Where the build has the compiler look, after the including file's own folder.
SEARCH_PATH = ["runtime", "profiler", "runtime/include", "profiler/sampler/include", "arch",
               "arch/x86_64", "arch/aarch64"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def rank(path: Path, order: List[str]) -> Optional[Tuple[int, str]]:
    for index, folders in enumerate(order):
        for folder in folders.split():
            if path.is_relative_to(folder):
                return index, folder
    return None


def may_include(source: Path, header: Path) -> bool:
    for order in INNER_ORDERS:
        above, below = rank(source, order), rank(header, order)
        if above and header.is_relative_to(Path(above[1]).parent):
            return below is not None and (above == below or above[0] < below[0])
    ranks = ((rank(source, order), rank(header, order)) for order in ORDERS)
    return any(above and below and (above == below or above[0] < below[0])
               for above, below in ranks)


def candidates(top: Path, source: Path, name: str) -> List[Path]:
    """The project's files that an include may mean. None for a system or generated header."""
    found = {(top / folder / name).resolve() for folder in (str(source.parent), *SEARCH_PATH)}
    return sorted(path.relative_to(top) for path in found
                  if path.is_file() and path.is_relative_to(top))


def faults(top: Path) -> Iterator[str]:
    graph: Dict[Path, List[Path]] = {}
    sources = [path.relative_to(top) for tree in ("arch", "runtime", "profiler")
               for path in sorted((top / tree).rglob("*"))
               if path.suffix in (".c", ".h", ".cc", ".hpp", ".S", ".inc")]
    if not sources:
        yield f"{top}: there are no sources"
    for source in sources:
        if not any(rank(source, order) for order in ORDERS):
            yield f"{source}: its folder is in no layer"
            continue
        for number, line in enumerate((top / source).read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            for header in candidates(top, source, match[1]) if match else []:
                if not may_include(source, header):
                    yield f"{source}:{number}: {header} is not in a layer below"
                elif not source.is_relative_to(*PUBLIC):
                    graph.setdefault(source, []).append(header)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        yield "these include each other: " + " <- ".join(map(str, cycle.args[1]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or 0)
