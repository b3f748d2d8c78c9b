#!/usr/bin/env python3
"""Usage: recipes_test.py RECIPES BIN_DIRECTORY (user | root)

Runs each recipe as it is written: those that say "as root", or the others. Then it shows that a
wrong recipe would have been caught.

A recipe is a section of the page. If it says "Practise on `COMMAND`", that runs meanwhile, as $pid
and on $port. Each line of an sh block must exit with 0, unless it ends in "# exits with N". Each
line of a text block must be in the output of the sh block before it, where a number stands for any
number, and "..." for any text.
"""
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^```(sh|text)\n(.*?)^```$", re.M | re.S)
PRACTICE = re.compile(r"Practise(?:, as root,)? on\s+`([^`]+)`")
NUMBER = r"(?:0x[0-9a-f]+|\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)(?: (?:ns|us|µs|ms|s)\b)?"


class Wrong(Exception):
    pass


@contextlib.contextmanager
def practice(command):
    """Gives the recipe's variables, once the program has printed that it is under way."""
    with subprocess.Popen(["sh", "-c", f"exec env {command}"], text=True, start_new_session=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as program:
        try:
            greeting = program.stdout.readline()
            if "slow_server" in command and "Round 2\n" not in program.stdout:
                raise Wrong(f"{command} ended: {greeting}")
            yield {"pid": str(program.pid), "port": greeting.split()[-1]}
        finally:
            os.killpg(program.pid, signal.SIGKILL)


def run(line, variables):
    status = re.search(r"# exits with (\d+)", line)
    done = subprocess.run(["bash", "-c", f"ulimit -c 0; {line}"], env={**os.environ, **variables},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    got = done.returncode if done.returncode >= 0 else 128 - done.returncode
    if got != (int(status[1]) if status else 0):
        raise Wrong(f"`{line}` exited with {got}:\n{done.stdout}")
    return done.stdout


def require_in(output, sample):
    def plain(text):
        return re.sub(NUMBER, "0", " ".join(text.split()))

    for line in sample.splitlines():
        if not re.search(".*".join(map(re.escape, plain(line).split("..."))), plain(output)):
            raise Wrong(f"`{line}` is not in:\n{output}")


def follow(recipe):
    blocks, program = BLOCK.findall(recipe), PRACTICE.search(recipe)
    if {kind for kind, _ in blocks} != {"sh", "text"}:
        raise Wrong("it needs commands, and some of their output")
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory), \
            practice(program[1]) if program else contextlib.nullcontext({}) as variables:
        output = ""
        for kind, text in blocks:
            if kind == "sh":
                output = "".join(run(line, variables) for line in text.splitlines())
            else:
                require_in(output, text)


def is_right(recipe):
    try:
        follow(recipe)
    except Wrong as why:
        print(f"{recipe.splitlines()[0]}: {why}")
        return False
    return True


def catches_faults():
    right = "Planted\n```sh\necho took 15 ms in all\n```\n```text\ntook 2.5 s ... all\n```\n"
    faults = [("echo", "false; echo; exit 1;"), ("in all\n", "in all # exits with 1\n"),
              ("took 2.5", "waited 2.5"), ("2.5 s", "long"), ("```text", "```")]
    return is_right(right) and not any(is_right(right.replace(*fault)) for fault in faults)


def main():
    page, programs, who = sys.argv[1:]
    if who == "root" and os.geteuid() != 0:
        print("Skipped: it needs root")
        return 77
    os.environ["PATH"] = f"{programs}:{os.environ['PATH']}"
    recipes = [section for section in Path(page).read_text("utf-8").split("\n## ")[1:]
               if ("Practise, as root," in section) == (who == "root")]
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # where `record` keeps the objects that were hit
        return 0 if recipes and all([*map(is_right, recipes), catches_faults()]) else 1


sys.exit(main())
