#!/usr/bin/env python3
"""Usage: curl_test.py SCENE CLEARFIBER GDB_EXTENSION

Four tools must give one stack for a fiber that waits inside libcurl, which has no frame pointers.
"""
import re
import shutil
import subprocess
import sys
import tempfile

# The functions that have a name in any build of libcurl and of ours, innermost first.
WANTED = ["curl_multi_poll", "curl_easy_perform", "fetch_page", "handle_request", "clf_fiber_main",
          "clf_fiber_root"]


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT).stdout


def stack_in(text):
    """The lines of the frames of the stack that has libcurl in it."""
    stacks = re.findall(r"(?:^ *#\d+ .*\n)+", text, re.M)
    return next((stack for stack in stacks if "curl_easy_perform" in stack), text).splitlines()


def check(tool, frames):
    """Gives the number of frames that are libcurl's, with a name or without."""
    names = [next((name for name in WANTED if re.search(rf"\b{name}\b", frame)), None)
             for frame in frames]
    assert [name for name in names if name] == WANTED, (tool, frames)
    hook = max(i for i, frame in enumerate(frames) if re.search(r"\bpoll\b", frame))
    return names.index("fetch_page") - hook - 1


def main(scene, clearfiber, extension):
    with tempfile.NamedTemporaryFile() as profile, subprocess.Popen(
            [scene, profile.name], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE) as process:
        own = ""
        while (line := process.stdout.readline()) != "ready\n":
            assert line, own
            own += line
        pid = str(process.pid)
        folded = output_of(clearfiber, "report", "--format", "folded", profile.name).splitlines()
        stacks = {
            "clf_dump": stack_in(own),
            "wait profile": [line for line in folded if ";curl_multi_poll;" in line][0]
            .split(";")[::-1],
            "clearfiber dump": stack_in(output_of(clearfiber, "dump", pid)),
            "gdb": stack_in(output_of("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                                      "-p", pid, "-x", extension, "-ex", "fiber backtrace all")),
        }
        depths = {tool: check(tool, frames) for tool, frames in stacks.items()}
        assert len(set(depths.values())) == 1, (depths, stacks)
        process.stdin.close()
        assert process.wait() == 0


if __name__ == "__main__":
    if not shutil.which("gdb"):
        print("skipped: gdb is not installed")
        sys.exit(77)
    main(*sys.argv[1:])
