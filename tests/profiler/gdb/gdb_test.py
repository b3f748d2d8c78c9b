#!/usr/bin/env python3
"""Runs real gdb on subject.c.

Usage: gdb_test.py live|core SUBJECT
       gdb_test.py groups CROWD
       gdb_test.py installed SUBJECT CMAKE EXTENSION_BUILD_DIRECTORY LIBRARY
       gdb_test.py foreign SUBJECT CORE SYSROOT      judges a core from another architecture
"""

import contextlib
import filecmp
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Dict, Iterator, List, NoReturn, Sequence

EXTENSION = Path(__file__).resolve().parents[3] / "profiler/gdb/clearfiber-gdb.py"
LOAD = ("-iex", f"source {EXTENSION}")
FEW, MANY = 9, 10_000
ENTRIES_IN_1_0 = 55
ROOT = "clf_coro_start clf_fiber_root"
KILL_GDB = "python import os; os.kill(os.getpid(), 9)"
MARK = "--- next command ---"


def skip(why: str) -> NoReturn:
    print(f"skipped: {why}")
    sys.exit(77)


def expect(text: str, pattern: str) -> None:
    if not re.search(pattern, text, re.M):
        sys.exit(f"FAILED: no match for {pattern!r} in:\n{text[:8000]}")


def gdb(arguments: Sequence[str], *commands: str, program: str = "gdb") -> Dict[str, str]:
    """What each command printed. A comment after `##` tells apart two that are the same."""
    if not shutil.which(program):
        skip(f"{program} is not installed")
    line = [program, "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    for command in commands:
        line += ["-ex", f"echo {MARK}\\n", "-ex", command.partition("##")[0]]
    output = subprocess.run([*line, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, encoding="utf-8", check=False).stdout
    if re.search("ptrace: Operation not permitted|Scripting in the .Python. language", output):
        skip("gdb may not trace here, or has no Python")
    if re.search("Python Exception|Traceback|internal-error", output):
        sys.exit(f"FAILED: an exception escaped:\n{output[:8000]}")
    return dict(zip(commands, output.split(f"{MARK}\n")[1:]))


def names(backtrace: str) -> str:
    """The functions on one line, with anything that is no frame, such as a complaint."""
    frame = r"^#\d+ +(?:0x\w+ (?:\[PAC\] )?in )?(<.*?>|[^ .]+).*"
    return " ".join(re.sub(frame, r"\1", line) for line in backtrace.splitlines() if line)


@contextlib.contextmanager
def subject(path: str, count: int) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([path, str(count)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def expect_unharmed(process: "subprocess.Popen[bytes]") -> None:
    process.communicate(b"w")
    expect(f"status {process.returncode}", "status 0")


def inspection(count: int) -> List[str]:
    """Commands for `judge`. They leave a parked fiber selected."""
    idlers = [f"fiber bt {each} -full" for each in sample_of_idlers(count)]
    return ["info fibers", "info fibers mutex", "fiber bt 1", "fiber bt 2", "fiber bt 4",
            "fiber bt 6", *idlers, "fiber select 4 1", "frame function consumer",
            "print outer_local", "fiber select 3", "frame 3",
            "frame function transfer", "fiber bt 5", "print amount", "bt"]


def sample_of_idlers(count: int) -> range:
    return range(count, 7, -2495)


def judge(said: Dict[str, str], count: int) -> None:
    listing = said["info fibers"]
    for row in (r'1 +running on LWP \d+, high priority +direct +"director"',
                r'2 +parked: mutex, for fiber 3 +transfer +"left"',
                r'3 +parked: mutex, for fiber 2 +transfer +"right"',
                r'5 +parked: read-write lock, for fiber 1, low priority +reader +'
                r'"café\\x0a\\x1b\[2J\\x22\\xff"',
                r"6 +runnable +yielder",
                rf'{count + 1} +new +identity +"late"',
                rf"{count} of {count} fibers\."):
        expect(listing, f"^{row}$")
    expect(listing, r"^\d+ +parked: read-write lock, for fiber 1 +idler$")
    idlers = re.findall(r"^\d+ +parked: sleep +idler$", listing, re.M)
    expect(f"{len(idlers)} idlers", f"^{count - 8} ")
    expect(said["info fibers mutex"], f"^2 of {count} fibers")

    tail = f"clf_fiber_main {ROOT}"
    expect(names(said["fiber bt 1"]), f" await_order direct {tail}$")
    expect(names(said["fiber bt 2"]), f'<fiber 2 "left"> [\\w ]+ take_the_other transfer {tail}$')
    expect(names(said["fiber bt 4"]),
           f' generator {ROOT} <fiber 4 "nested", stack 1> [\\w ]*consumer {tail}$')
    expect(names(said["fiber bt 6"]), f" clf_yield yielder {tail}$")
    for each in sample_of_idlers(count):
        expect(said[f"fiber bt {each} -full"],
               rf"^ +ticket = {each - 8}\n(.*\n)*.* clf_fiber_root ")
    expect(said["print outer_local"], "= 71$")
    expect(said["frame 3"], "^#3 ")
    expect(said["print amount"], "= 4201$")
    expect(names(said["bt"]), f'^<fiber 3 "right"> [\\w ]+ take_the_other transfer {tail}$')


def test_core(path: str) -> None:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if "/" in pattern or pattern[0] in "|@" or limit != resource.RLIM_INFINITY:
        skip("the kernel writes no core into the working directory")
    resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))
    with subject(path, MANY) as process:
        said = gdb([*LOAD, "-p", str(process.pid)], "set may-write-memory off",
                   "set may-write-registers off", "fiber select 2", "frame function transfer",
                   "print amount", KILL_GDB)
        expect(said["print amount"], "= 4200$")
        process.communicate(b"a")
    (core,) = os.listdir()
    judge(gdb([*LOAD, path, core], *inspection(MANY)), MANY)


def test_nothing_is_written(path: str) -> None:
    with subject(path, FEW) as process:
        said = gdb([*LOAD, "-p", str(process.pid)], "fiber gcore before", "fiber bt all",
                   *inspection(FEW), "fiber gcore after", "set var amount++",
                   "fiber gcore planted", "set var amount--", "step", "finish", KILL_GDB)
        expect_unharmed(process)
    judge(said, FEW)
    expect(names(said["fiber bt all"]), rf"^(fiber \d.*?{ROOT} ){{{FEW - 1}}}fiber .* identity\.$")
    expect(said["step"], "cannot be stepped")
    expect(said["finish"], "cannot be stepped")
    same = [name for name in ("after", "planted") if filecmp.cmp("before", name, shallow=False)]
    expect(f"unchanged: {same}", r"\['after'\]")


def test_saving_a_core(path: str) -> None:
    count = 1100  # the first 1,024 stacks have guards that plain gcore can pass
    with subject(path, count) as process:
        gdb([*LOAD, "-p", str(process.pid)], "fiber gcore saved")
        expect_unharmed(process)
    judge(gdb([*LOAD, path, "saved"], *inspection(count)), count)


def test_leaving_and_damage(path: str) -> None:
    with subject(path, FEW) as process:
        said = gdb([*LOAD, "-p", str(process.pid)], "fiber select 99", "fiber select 10",
                   "fiber select 2 1", "fiber select",
                   "set var clf__layout.version++", "info fibers", "bt",
                   "set var clf__layout.version--",
                   f"set var clf__layout.count = {ENTRIES_IN_1_0}", "info fibers reader",
                   "set $block = clf__record_blocks.first", "set var $block->next = $block",
                   "info fibers ## loop", "set var $block->next = 0",
                   "set $fiber = (clf_fiber *)(*(long *)mutexes & ~1)", "set $sound = *$fiber",
                   "set var $fiber->coro = 8", "set var $fiber->label = 8", "fiber bt all",
                   "set var *$fiber = $sound",
                   "fiber select 2")
        expect_unharmed(process)
    expect(said["fiber select 99"], "no fiber 99")
    expect(said["fiber select 10"], "no stack yet")
    expect(said["fiber select 2 1"], "no stack 1")
    expect(said["fiber select"], "^Usage")
    expect(said["info fibers"], "layout version 2, and the extension knows only 1")
    expect(names(said["bt"]), f" direct clf_fiber_main {ROOT}$")
    expect(said["info fibers reader"], r"^5 +parked: read-write lock, for fiber 1 +reader ")
    expect(said["info fibers ## loop"], "has a loop")
    expect(said["fiber bt all"], r'^fiber 2 "\[unreadable\]".*\nBacktrace stopped.*\n\nfiber 3 ')
    expect(said["fiber select 2"], r'^\[fiber 2 "left", parked')


def test_running_on_with_labels(path: str) -> None:
    said = gdb([*LOAD, path], "info fibers", "set environment CLEARFIBER_PERF_MAP=1",
               "break await_order", f"run {FEW}", "python print(gdb.selected_inferior().pid)", "bt",
               "disable unwinder global clearfiber", "maintenance flush register-cache",
               "bt ## unaided", "enable unwinder global clearfiber", "fiber bt 2", "fiber select 2",
               "fiber deselect", "next", "fiber select 3", "call (int)getpid()",
               "break clf_group_cancel", "continue",
               "bt ## later", "call (int)getpid() ## later", "fiber select 3 ## again",
               "continue ## to the end")
    Path(f"/tmp/perf-{int(said['python print(gdb.selected_inferior().pid)'])}.map").unlink()
    expect(said["info fibers"], "no process or core")
    expect(names(said["bt ## unaided"]), f"{ROOT} .")
    expect(names(said["bt"]), f"^await_order direct clf_fiber_main {ROOT}$")
    expect(names(said["fiber bt 2"]), f" transfer clf_fiber_main {ROOT}$")
    expect(said["next"], r"^\d+\s.*ready")
    expect(said["call (int)getpid()"], "may-call-functions is off")
    expect(said["call (int)getpid() ## later"], r"= \d+$")
    expect(names(said["bt ## later"]), f"clf_group_cancel direct clf_fiber_main {ROOT}$")
    expect(said["continue ## to the end"], "exited normally")


def test_live(path: str) -> None:
    test_nothing_is_written(path)
    test_saving_a_core(path)
    test_leaving_and_damage(path)
    test_running_on_with_labels(path)


def stacks_by_fiber(text: str) -> Dict[int, str]:
    """The frames that `fiber bt all` gives each fiber, whether under its own heading or not."""
    stacks = {}
    for group in re.split(r"^(?=fiber \d)", text, flags=re.M)[1:]:
        frames = " ".join(re.findall(r"^#\d+ +(0x\w+ (?:\[PAC\] )?in \w+)", group, re.M))
        stacks.update((int(each), frames) for each in re.findall(r"^ *fiber (\d+)", group, re.M))
    return stacks


def test_groups(path: str) -> None:
    with subject(path, 10) as process:
        said = gdb([*LOAD, "-p", str(process.pid)], "fiber bt all", "fiber bt all -each",
                   "fiber bt all -by-worker", "fiber bt all -full 1", "fiber workers",
                   "info fibers late", 'info fibers -by-worker "left"',
                   "python import clearfiber_gdb.groups as g; g.ADDRESS_MASK = 0",
                   "fiber bt all ## planted")
    truth = stacks_by_fiber(said["fiber bt all -each"])
    agreeing = [stacks_by_fiber(said[f"fiber bt all{how}"]) == truth
                for how in ("", " -by-worker", " ## planted")]
    expect(f"{len(truth)} {agreeing}", r"^63 \[True, True, False\]")
    for how, sizes in (("", "9 9 9 9 19"), (" -by-worker", "9 9 9 9 9 9"), (" -full 1", "")):
        found = re.findall(r"^The same for (\d+) more", said[f"fiber bt all{how}"], re.M)
        expect(f"sizes: {' '.join(found)}.", rf"^sizes: {sizes}\.")
    expect(said["fiber bt all"], r'^  fiber \d+ "right", parked: sleep, on worker 1$')
    expect(said["fiber workers"], r"^worker 1, LWP \d+: 1 running, 0 runnable, 50 parked, 1 new; "
                                  r'held for at least [\d.]+ s, running fiber \d+ "hog"$')
    expect(said["info fibers late"], r'^Id +Worker +State.*\n\d+ +1 +new +identity +"late"$')
    expect(said['info fibers -by-worker "left"'],
           r"^== worker 0, .*\nId .*\n(\d+ +0 .*\n){10}\n"
           r"== worker 1, .*\nId .*\n(\d+ +1 .*\n){10}20 of")


def test_installed(path: str, cmake: str, build: str, library: str) -> None:
    """Auto-loading, for a library with neither debug info nor a symbol table."""
    subprocess.run([cmake, "--install", build, "--prefix", "prefix"], check=True)
    (hook,) = Path("prefix").resolve().rglob("libclearfiber*-gdb.py")
    stripped = hook.with_name(Path(library).name)
    subprocess.run(["strip", "-o", stripped, library], check=True)
    said = gdb(["-iex", f"add-auto-load-safe-path {os.getcwd()}", path],
               f"set environment LD_PRELOAD={stripped}", "break await_order", f"run {FEW}",
               "info fibers", "fiber select 3", "frame function transfer", "print amount", "bt")
    expect(said["info fibers"], f"^{FEW} of {FEW} fibers")
    expect(said["print amount"], "= 4201$")
    expect(names(said["bt"]), r" transfer( 0x\w+){3}$")


def test_foreign(path: str, core: str, sysroot: str) -> None:
    arguments = [*LOAD, "-iex", f"set sysroot {sysroot}", "-iex",
                 f"set solib-search-path {Path(path).parents[2]}/lib", path, core]
    judge(gdb(arguments, *inspection(FEW), program="gdb-multiarch"), FEW)


def main() -> None:
    os.environ.update(LC_ALL="C.UTF-8", PYTHONDONTWRITEBYTECODE="1")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        globals()[f"test_{sys.argv[1]}"](*sys.argv[2:])


if __name__ == "__main__":
    main()
