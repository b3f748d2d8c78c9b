"""Follows each runtime's remedies. Options are taken from the text that was printed, and the
program is then run or built with them. Each trial returns what it applied."""

import re
import shlex
from typing import Any, Callable, ContextManager

import launchers
import verdicts
from harness import (SOURCES, check, conda, end_gently, report, require, run, sample, started,
                     warm_up)


def judge(launch: ContextManager[int], call_graph: str) -> Any:
    with launch as pid:
        warm_up(pid, 0.5)
        return sample(pid, call_graph)["modes"][0]


def remedy_for(mode: Any, cause: str, runtime: str) -> str:
    require(mode["verdict"] == "broken", f"{mode['verdict']} before the remedy")
    loss = verdicts.main_loss(mode)
    require((loss["cause"], loss["runtime"]) == (cause, runtime), f"the main loss is {loss}")
    return str(loss["remedy"])


def taken_from(text: str, pattern: str) -> str:
    found = re.search(pattern, text)
    require(found, f"no {pattern} in: {text}")
    assert found
    return found.group(found.lastindex or 0)


def require_sound(mode: Any) -> None:
    require(verdicts.verdict_of(mode) == "sound" and mode["complete_percent"] > 80,
            f"after the remedy: {verdicts.verdict_of(mode)}, {mode['complete_percent']:.1f}% "
            f"complete ({mode.get('reason')})")


def require_report_says(call_graph: str, words: str) -> None:
    notes = report(f"{call_graph}.data")["notes"]
    require(any(words in note for note in notes), f"`report` does not say {words}: {notes}")


def names_remedy(mode: Any) -> str:
    require(mode["missing_symbols"] > mode["samples"] / 4, "there were names before the remedy")
    return str(mode["objects_missing_symbols"][0]["remedy"])


def require_names(recording: str) -> None:
    mode = check(recording)["modes"][0]
    require(mode["missing_symbols"] < mode["samples"] / 10, "after the remedy, names are missing")
    require("no names" not in run("clearfiber", "check", recording, statuses=(0, 1)),
            "the verdict still says that names are missing")
    hottest = report(recording)["functions"][0]["name"]
    require("fibonacci" in hottest, f"the hottest function is {hottest}")


def run_briefly(*command: object) -> Any:
    return check("--call-graph=fp", "--keep=.", "--", *command)["modes"][0]


def follow_flag(compiler: str, fault: list[str], call_graph: str, cause: str) -> str:
    def built(*flags: str) -> ContextManager[int]:
        run(compiler, "-O2", *fault, *flags, SOURCES / "fibonacci.c", "-o", "built")
        return started("./built")

    flag = taken_from(remedy_for(judge(built(), call_graph), cause, "native"), r" (-f[-\w]+)")
    require_report_says(call_graph, flag)
    require_sound(judge(built(flag), call_graph))
    return flag


def follow_flags(compiler: str) -> str:
    no_tables = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-exceptions"]
    return "; ".join([follow_flag(compiler, ["-fomit-frame-pointer"], "fp", "no_frame_pointers"),
                      follow_flag(compiler, no_tables, "dwarf", "no_cfi")])


def c_flags() -> str:
    return follow_flags("gcc")


def cxx_flags() -> str:
    return follow_flags("g++")


def java_frame_pointers() -> str:
    by_dwarf = remedy_for(judge(launchers.java(), "dwarf"), "no_cfi", "java")
    option = taken_from(remedy_for(judge(launchers.java(), "fp"), "no_frame_pointers", "java"),
                        r"-XX:[+\w]+")
    require_report_says("fp", option)
    require(option in by_dwarf, f"DWARF mode's remedy differs: {by_dwarf}")
    require_sound(judge(launchers.java(option), taken_from(by_dwarf, r"--call-graph (\w+)")))
    return option


def java_names() -> str:
    with launchers.java("-XX:+PreserveFramePointer") as pid:
        warm_up(pid, 2)
        remedy = names_remedy(sample(pid, "fp")["modes"][0])
        require("no names" in run("clearfiber", "check", "fp.data", statuses=(0, 1)),
                "the verdict does not say that names are missing")
        require_report_says("fp", "jcmd")
        command = taken_from(remedy, "`(jcmd .*?)`")
        run(*shlex.split(command.replace("PID", str(pid))))
        require_names("fp.data")
    options = re.findall(r"-XX:[+\w]+", remedy)
    with launchers.java(*options) as pid:
        warm_up(pid, 2)
        sample(pid, "fp")
        end_gently(pid)
        require_names("fp.data")
    return f"{command}; {shlex.join(options)}"


def node_by_dwarf() -> str:
    def spinning() -> ContextManager[int]:
        return started(conda("servers", "node"), SOURCES / "fibonacci.js", 3600)

    remedy = remedy_for(judge(spinning(), "dwarf"), "no_cfi", "node")
    require_sound(judge(spinning(), taken_from(remedy, r"--call-graph (\w+)")))
    return taken_from(remedy, r"--call-graph \w+")


def node_names() -> str:
    node, script = conda("servers", "node"), [SOURCES / "fibonacci.js", 3600]
    option = taken_from(names_remedy(judge(started(node, *script), "fp")), r"--perf[-\w]+")
    require_report_says("fp", option)
    with started(node, option, *script) as pid:
        warm_up(pid, 1)
        sample(pid, "fp")
        require_names("fp.data")
    return option


def node_jitdump() -> str:
    command = [conda("servers", "node"), "--perf-prof", SOURCES / "fibonacci.js", 2]
    record, inject = re.findall("`(perf .*?)`", names_remedy(run_briefly(*command)))
    require_report_says("fp", inject)
    run(*shlex.split(record), "--event=cpu-clock", "--freq=997", "--no-bpf-event", "--", *command)
    run(*shlex.split(inject))
    require_names(shlex.split(inject)[-1])
    return f"{record}; {inject}"


def python_trampolines() -> str:
    remedy = remedy_for(judge(launchers.python("-X", "perf"), "dwarf"), "no_cfi", "python")
    require_report_says("dwarf", "without -X perf")
    taken_from(remedy, "run without -X perf")
    require_sound(judge(launchers.python(), "dwarf"))

    version = taken_from(remedy, r"(3\.\d+) or later")
    by_fp = remedy_for(judge(launchers.python("-X", "perf"), "fp"), "no_frame_pointers", "python")
    require(version in by_fp, f"-g's remedy differs: {by_fp}")
    require_sound(judge(launchers.python("-X", "perf", environment=f"python{version}"), "fp"))
    return f"no -X perf; Python {version} with -g"


def rust(*flags: str) -> ContextManager[int]:
    run("/usr/bin/rustc", "-O", *flags, SOURCES / "fibonacci.rs", "-o", "built")
    return started("./built")


def rust_flags(remedy: str) -> list[str]:
    return taken_from(remedy, 'RUSTFLAGS="(.*?)"').split()


def rust_frame_pointers() -> str:
    flags = rust_flags(remedy_for(judge(rust(), "fp"), "no_frame_pointers", "rust"))
    require_report_says("fp", shlex.join(flags))
    require_sound(judge(rust(*flags), "fp"))
    return shlex.join(flags)


def rust_unwind_tables() -> str:
    fault = ["-Cpanic=abort", "-Cforce-unwind-tables=no"]
    flags = rust_flags(remedy_for(judge(rust(*fault), "dwarf"), "no_cfi", "rust"))
    mode = judge(rust(*fault, *flags), "dwarf")
    if mode["verdict"] == "broken" and verdicts.main_loss(mode)["last_good_frame"] == "main":
        flags += taken_from(remedy_for(mode, "no_cfi", "rust"), "adding `(.*?)`").split()
        mode = judge(rust(*fault, *flags), "dwarf")
    require_sound(mode)
    return shlex.join(flags)


def rust_names() -> str:
    flags = rust_flags(names_remedy(judge(rust("-Cstrip=symbols"), "dwarf")))
    judge(rust("-Cstrip=symbols", *flags), "dwarf")
    require_names("dwarf.data")
    return shlex.join(flags)


def go(*arguments: str, **variables: str) -> ContextManager[int]:
    run("env", *(f"{name}={value}" for name, value in variables.items()), "GOPROXY=off",
        "/usr/bin/go", "build", *arguments, "-o", "built", SOURCES / "fibonacci.go")
    return started("./built")


def go_frame_pointers() -> str:
    remedy = remedy_for(judge(go(), "fp"), "no_frame_pointers", "go")
    flags = taken_from(remedy, 'CGO_CFLAGS="(.*?)"')
    require_sound(judge(go(CGO_CFLAGS=flags), "fp"))
    return f'CGO_CFLAGS="{flags}"'


def go_by_dwarf() -> str:
    remedy = remedy_for(judge(launchers.rclone(), "dwarf"), "no_cfi", "go")
    require_sound(judge(launchers.rclone(), taken_from(remedy, r"--call-graph (\w+)")))
    return taken_from(remedy, r"--call-graph \w+")


TRIALS: list[Callable[[], str]] = [
    c_flags, cxx_flags, java_frame_pointers, java_names, node_by_dwarf, node_names, node_jitdump,
    python_trampolines, rust_frame_pointers, rust_unwind_tables, rust_names, go_frame_pointers,
    go_by_dwarf,
]
