"""What the checks of a release share. Each runs in a scratch directory, with the subject built."""

import contextlib
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, List, Set, Tuple

SUBJECT = Path(__file__).resolve().with_name("subject.c")


class Broken(Exception):
    """Something that the release promised no longer holds."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Broken(complaint)


def run(*command: object, status: int = 0, **variables: object) -> str:
    """Standard output. Any other exit status than `status` is a break."""
    words = [str(word) for word in command]
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, env=environment,
                          encoding="utf-8", errors="replace", check=False)
    require(done.returncode == status, f"exit status {done.returncode}, not {status}, from "
            f"{shlex.join(words)}\n{done.stderr}{done.stdout[:2000]}")
    return done.stdout


@dataclass
class Installation:
    prefix: Path

    @property
    def command(self) -> Path:
        return self.prefix / "bin/clearfiber"

    @property
    def libraries(self) -> Path:
        return self.prefix / "lib"

    @property
    def gdb_script(self) -> Path:
        return self.prefix / "share/clearfiber/gdb/clearfiber-gdb.py"

    def flags(self, *options: str) -> List[str]:
        said = run("pkg-config", *options, PKG_CONFIG_PATH=self.libraries / "pkgconfig")
        return shlex.split(said)

    def run(self, line: str, status: int = 0) -> str:
        return run(self.command, *shlex.split(line), status=status)

    def json(self, line: str, status: int = 0) -> Any:
        return json.loads(self.run(line, status))


@dataclass
class Release(Installation):
    source: Path
    build: Path

    def build_subjects(self) -> None:
        common = ["cc", "-O2", "-g", SUBJECT]
        run(*common, "-o", "subject", f"-Wl,-rpath,{self.libraries}",
            *self.flags("--cflags", "--libs", "clearfiber"))
        run(*common, "-o", "subject_static", "-static",
            *self.flags("--static", "--cflags", "--libs", "clearfiber"))


@contextlib.contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def parked(program: str) -> Iterator[int]:
    """The process id of a subject whose fibers have all parked."""
    with running(program, "park") as process:
        require(process.stdout and process.stdout.readline() == b"ready\n", f"{program} failed")
        yield process.pid


def fields(value: Any, path: str = "") -> Set[Tuple[str, str]]:
    """The path and the JSON type of everything in a document."""
    found = {(path, "number" if type(value) in (int, float) else type(value).__name__)}
    if isinstance(value, dict):
        found.update(*(fields(each, f"{path}.{name}") for name, each in value.items()))
    elif isinstance(value, list):
        found.update(*(fields(each, f"{path}[]") for each in value))
    return found


def require_fields(released: Any, today: Any, what: str) -> None:
    lost = sorted(fields(released) - fields(today))
    require(not lost, f"{what} has lost JSON fields, or changed their types: {lost}")
