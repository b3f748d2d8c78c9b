"""The surveyed programs, and the verdict that each must get.

An expectation follows from the evidence beside it, by the definitions in docs/check.md, and never
from our output. Each run has gdb confirm that evidence, so a new build of a program that changes
the facts fails as such. These are the kinds of observation:

    rbp       where a walk of frame pointers ends
    cfi       where gdb's backtrace ends
    callers   the objects on that backtrace that have a function without a frame record
    eh_frame  whether the program has that section, by readelf
"""

from dataclasses import dataclass
from functools import partial
from typing import Callable, ContextManager

import launchers


@dataclass(frozen=True)
class Seen:
    """At least this share of gdb's stops gave an observation that matches the pattern."""
    walk: str
    pattern: str
    share: float = 0.5


@dataclass(frozen=True)
class Expected:
    verdict: str  # sound, broken or useless
    evidence: Seen
    cause: str = ""  # if broken: of most of the losses that count
    culprit: str = ""  # and a pattern for their object
    root: str = ""  # if sound: a pattern for the commonest


@dataclass(frozen=True)
class Subject:
    name: str
    launch: Callable[[], ContextManager[int]]
    fp: Expected
    dwarf: Expected
    passes: bool = False  # whether both modes together are sound


def lacks_frame_pointers(program: str) -> Expected:
    """The program's own functions make no frame record."""
    return Expected("broken", Seen("callers", program), "no_frame_pointers", program)


def lives_in(library: str) -> Expected:
    """The functions without a frame record are the system's, and are under most stacks."""
    return Expected("useless", Seen("callers", rf"in (libc\.so\.6 )?{library}\S*$"))


def unterminated(base: str, library: str) -> Expected:
    """A backtrace runs on past a fiber's first frame."""
    return Expected("broken", Seen("cfi", f"{base} in {library}.*, then junk", 0.1),
                    "unterminated_fiber_stack", library)


def reaches(root: str, share: float = 0.5) -> Expected:
    """The frame pointers lead to where the thread began."""
    return Expected("sound", Seen("rbp", f"^{root} in ", share), root=root)


THREAD_STARTS = "_start|clone3"
UNWINDS = Expected("sound", Seen("cfi", f"^({THREAD_STARTS}) in .*, the outermost", 0.9),
                   root=THREAD_STARTS)
# No file backs this code, so nothing gives it CFI. V8's builtins, which call it, have none either.
MEETS_GENERATED_CODE = Expected("broken", Seen("cfi", "generated code|^Builtins_.*junk", 0.25),
                                "no_cfi", r"/tmp/perf-\d+\.map")

SUBJECTS = [
    Subject("redis", launchers.redis, lacks_frame_pointers("redis-check-rdb"), UNWINDS),
    Subject("nginx", launchers.nginx, lacks_frame_pointers("nginx"), UNWINDS),
    Subject("postgresql", launchers.postgresql, lacks_frame_pointers("postgres"), UNWINDS),
    Subject("python", launchers.python, lacks_frame_pointers(r"python3\.12"), UNWINDS),
    Subject("python-perf", partial(launchers.python, "-X", "perf"),
            lacks_frame_pointers(r"python3\.12"), MEETS_GENERATED_CODE),
    Subject("node", partial(launchers.node, "--perf-basic-prof"),
            lacks_frame_pointers("libuv"), MEETS_GENERATED_CODE),
    Subject("java", launchers.java,
            Expected("broken", Seen("rbp", "^generated code, then", 0.25), "no_frame_pointers",
                     r"/tmp/perf-\d+\.map"),
            MEETS_GENERATED_CODE),
    Subject("java-fp", partial(launchers.java, "-XX:+PreserveFramePointer"),
            reaches("start_thread"), MEETS_GENERATED_CODE, passes=True),
    Subject("rclone", launchers.rclone, reaches("runtime.goexit.*", 0.1),
            Expected("broken", Seen("eh_frame", "none"), "no_cfi", "rclone"), passes=True),
    Subject("ripgrep", launchers.ripgrep, lacks_frame_pointers("rg"), UNWINDS),
    # make_fcontext's address is the stack's last word, which perf 6.1 does not read (`perf script
    # -v` says "not inside range"). Its walk then ends one frame sooner, in SimGrid.
    Subject("simgrid", launchers.simgrid, lives_in("libsimgrid"),
            unterminated("make_fcontext", "(libboost_context|libsimgrid)")),
    # The nameless code is makecontext's __start_context, which gdb seeks a byte before its start.
    Subject("qemu-img", launchers.qemu_img, lacks_frame_pointers("qemu-img"),
            unterminated(r"\?", r"libc\.so")),
    Subject("ruby", launchers.ruby, lives_in("libruby"), unterminated("", "libruby")),
    # A greenlet has no stack of its own: its frames are copied to and from the thread's.
    Subject("greenlet", launchers.greenlet, lacks_frame_pointers(r"python3\.\d+"), UNWINDS),
]
