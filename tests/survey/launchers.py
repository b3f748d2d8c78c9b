"""Each of these starts one program, keeps it busy, and yields the process to sample."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any, ContextManager, Iterator

from harness import SOURCES, conda, free_port, run, serving, started, wait_until

DEBIAN_PYTHON = "/usr/bin/python3"

NGINX_CONFIGURATION = """
%s daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log /dev/null;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen 127.0.0.1:%d; root .; }
}
"""


def wrk(port: int, path: str = "/") -> list[object]:
    return ["wrk", "--threads=1", "--connections=8", "--duration=1h",
            f"http://127.0.0.1:{port}{path}"]


def http_server(*command: object) -> ContextManager[int]:
    """For a server whose last argument is its port."""
    port = free_port()
    return serving(port, [*command, port], wrk(port))


def redis() -> ContextManager[int]:
    # The server is this same file, and its own package would start a service.
    os.symlink("/usr/bin/redis-check-rdb", "redis-server")
    port = free_port()
    return serving(port, ["./redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                   ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 10**9, "-r", 10000,
                    "-P", 64, "-c", 8, "-q", "zadd", "set", "__rand_int__", "__rand_int__"])


def nginx() -> ContextManager[int]:
    port = free_port()
    user = "user root root;" if os.geteuid() == 0 else ""  # Debian lacks its default group
    Path("nginx.conf").write_text(NGINX_CONFIGURATION % (user, port))
    Path("index.html").write_text("survey\n")
    return serving(port, [conda("servers", "nginx"), "-p", Path.cwd(), "-e", "stderr", "-c",
                          "nginx.conf"], wrk(port))


@contextlib.contextmanager
def postgresql() -> Iterator[int]:
    # It refuses to run as root.
    owner: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
    os.mkdir("data")
    if owner:
        shutil.chown("data", **owner)
    port = free_port()
    address = ["-h", "127.0.0.1", "-p", port, "-U", "survey"]
    run(conda("servers", "initdb"), "--no-sync", "-U", "survey", "data", **owner)

    def backend() -> str:
        return run(conda("servers", "psql"), *address, "-XAt", "-d", "postgres", "-c",
                   "select pid from pg_stat_activity where application_name = 'pgbench' and "
                   "query like 'SELECT abalance%'")

    with started(conda("servers", "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k",
                 "", "-F", "-c", "shared_buffers=32MB", **owner):
        try:
            wait_until(lambda: "accepting" in run(conda("servers", "pg_isready"), *address,
                                                  statuses=(0, 1, 2)), "PostgreSQL listens")
            run(conda("servers", "pgbench"), *address, "--initialize", "postgres")
            with started(conda("servers", "pgbench"), *address, "-S", "-T", 3600, "postgres"):
                wait_until(backend, "pgbench has connected")
                yield int(backend())
        finally:
            # Its children leave its process group, and only it frees its shared memory.
            run(conda("servers", "pg_ctl"), "stop", "-D", "data", "-m", "immediate",
                statuses=(0, 1), **owner)


def python(*options: str, environment: str = "servers") -> ContextManager[int]:
    return http_server(conda(environment, "python"), *options, SOURCES / "server.py")


def node(*options: str) -> ContextManager[int]:
    return http_server(conda("servers", "node"), *options, SOURCES / "server.js")


def java(*options: str) -> ContextManager[int]:
    run("javac", "-d", ".", SOURCES / "Server.java")
    return http_server("java", *options, "-cp", ".", "Server")


def rclone() -> ContextManager[int]:
    port = free_port()
    for number in range(100):
        Path("files", str(number)).mkdir(parents=True, exist_ok=True)
    return serving(port, [conda("servers", "rclone"), "serve", "http", "--addr",
                          f"127.0.0.1:{port}", "files"], wrk(port))


@contextlib.contextmanager
def ripgrep() -> Iterator[int]:
    os.mkfifo("text")
    with started("sh", "-c", "exec yes 'the quick brown fox jumps over 13 lazy dogs' >text"):
        with started("/usr/bin/rg", "--no-config", "--count", r"\w+ \d+ \w+", "text") as pid:
            yield pid


def simgrid_command() -> list[object]:
    run("cc", "-O2", "-fno-omit-frame-pointer", SOURCES / "actors.c", "-lsimgrid", "-o", "actors")
    return ["./actors", SOURCES / "platform.xml", "--cfg=contexts/factory:boost"]


def simgrid() -> ContextManager[int]:
    return started(*simgrid_command())


def qemu_img_command() -> list[object]:
    run("qemu-img", "create", "-f", "qcow2", "disk", "1G")
    return ["qemu-img", "bench", "-f", "qcow2", "-c", 2 * 10**9, "-s", "64K", "disk"]


def qemu_img() -> ContextManager[int]:
    return started(*qemu_img_command())


def greenlet() -> ContextManager[int]:
    return started(DEBIAN_PYTHON, SOURCES / "greenlets.py")


def ruby() -> ContextManager[int]:
    return started("/usr/bin/ruby", SOURCES / "fibers.rb")
