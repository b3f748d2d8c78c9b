"""Starting and stopping the surveyed programs. All of it runs in a scratch directory."""

import atexit
import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

SOURCES = Path(__file__).resolve().with_name("programs")
PATIENCE = 180  # seconds


class Wrong(Exception):
    """A result is not the expected one, or a program could not be run."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


def run(*command: object, statuses: tuple[int, ...] = (0,), **options: Any) -> str:
    """Standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                          errors="replace", check=False, timeout=PATIENCE, **options)
    require(done.returncode in statuses,
            f"exit status {done.returncode} from {shlex.join(words)}\n{done.stderr[-2000:]}")
    return str(done.stdout)


def check(*arguments: object) -> Any:
    return json.loads(run("clearfiber", "check", "--json", *arguments, statuses=(0, 1, 2)))


def duration_for(pid: int) -> str:
    """The option for as long as the process needs for a second of CPU time on this machine."""
    began = time.monotonic()
    warm_up(pid, 0.25)
    return f"--duration={4 * (time.monotonic() - began):.1f}"


def sample(pid: int, call_graph: str) -> Any:
    """Checks a running process, and keeps the recordings. The copy of the stack is `record`'s."""
    result = check("--call-graph", call_graph, "--keep=.", duration_for(pid),
                   "--stack-size=32768", "--pid", pid)
    require(result["modes"], f"nothing was judged: {result.get('reason')}")
    return result


def report(recording: object) -> Any:
    return json.loads(run("clearfiber", "report", "--format=json", "--no-inline",
                          "--weight=samples", recording))


def conda(environment: str, program: str) -> Path:
    return Path(os.environ["SURVEY_CONDA"], environment, "bin", program)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def warm_up(pid: int, seconds: float) -> None:
    """Lets the process use that much more CPU time, so that start-up is not what is sampled."""
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= goal, "the program is busy")


@contextlib.contextmanager
def started(*command: object, **options: Any) -> Iterator[int]:
    """The process id. Its output goes to the file `log`, and its children end with it."""
    with open("log", "ab") as log:
        process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                   stdout=log, stderr=log, start_new_session=True, **options)
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        atexit.register(Path(f"/tmp/perf-{process.pid}.map").unlink, missing_ok=True)


def end_gently(pid: int) -> None:
    """Lets a process from `started` run its handlers for exit."""
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT), "it ends")


@contextlib.contextmanager
def serving(port: int, server: list[object], client: list[object]) -> Iterator[int]:
    with started(*server) as pid:
        wait_until(lambda: is_listening(port), f"{server[0]} listens")
        with started(*client):
            yield pid
