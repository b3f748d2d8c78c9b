#!/usr/bin/env python3
"""Usage: service_test.py SERVICE

Runs docs/examples/service.c on one worker, with a real Redis and TLS clients, all on loopback.
"""
import contextlib
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time

POOL_SIZE = 8
NEVER_MS = 600_000


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def redis(*words):
    """Gives the reply's first line, or the text of a bulk reply; or "" while it is not up."""
    with socket.socket(socket.AF_UNIX) as control:
        if control.connect_ex("redis.socket"):
            return ""
        control.sendall(" ".join(map(str, words)).encode() + b"\r\n")
        reply = control.makefile("rb")
        line = reply.readline().decode().strip()
        return reply.read(int(line[1:])).decode() if line.startswith("$") else line


def wait_for_blocked(count):
    wait_until(lambda: f"blocked_clients:{count}\r" in redis("INFO", "clients"))


@contextlib.contextmanager
def running_redis(port):
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 "--unixsocket", "redis.socket", stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: redis("PING") == "+PONG" or process.poll() is not None)
        assert process.poll() is None, "Redis did not start"
        yield


@contextlib.contextmanager
def running_service(redis_port, timeout_ms):
    with running(SERVICE, "certificate.pem", "key.pem", 0, redis_port, timeout_ms, text=True,
                 stdout=subprocess.PIPE, env={**os.environ, "CLEARFIBER_WORKERS": "1"}) as process:
        process.address = ("127.0.0.1", int(process.stdout.readline().split()[-1]))
        yield process


class Client:
    def __init__(self, service):
        # The connection must end with TLS's own farewell, or a read raises an error.
        settings = ssl.create_default_context(cafile="certificate.pem")
        settings.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
        self.socket = settings.wrap_socket(socket.create_connection(service.address),
                                           server_hostname="localhost", suppress_ragged_eofs=False)
        self.lines = self.socket.makefile("r")

    def send(self, text):
        self.socket.sendall(text.encode() + b"\n")
        return self

    def expect(self, wanted):
        got = self.lines.readline()
        assert got == wanted, (got, wanted)
        return self


def counts_and_refuses(service):
    with socket.create_connection(service.address) as half_handshake:
        half_handshake.sendall(b"\x16\x03")  # OpenSSL now waits for the rest
        client = Client(service).send("a\r\na b\na").expect("1\n").expect("1\n").expect("2\n")
    with socket.create_connection(service.address) as plain:
        plain.sendall(b"a name without TLS\n")
        with contextlib.suppress(ConnectionResetError):
            assert not plain.recv(1).isdigit()
    Client(service).send("x" * 256).expect("")
    redis("SET", "text", "no-number")
    client.send("text").expect("ERROR Invalid argument\n").send("a").expect("3\n")


def shares_the_pool(service):
    redis("CLIENT", "PAUSE", NEVER_MS, "WRITE")
    clients = [Client(service).send("many") for _ in range(3 * POOL_SIZE)]
    wait_for_blocked(POOL_SIZE)  # which one worker can reach only if hiredis parks its fibers
    redis("CLIENT", "UNPAUSE")
    counts = sorted(int(client.lines.readline()) for client in clients)
    assert counts == list(range(1, len(clients) + 1)), counts
    assert len(redis("CLIENT", "LIST").split("cmd=incr")) == POOL_SIZE + 1


def stops_cleanly(service):
    idle = Client(service).send("idle").expect("1\n")
    with socket.create_connection(service.address) as half_handshake:
        half_handshake.sendall(b"\x16\x03")
        redis("CLIENT", "PAUSE", NEVER_MS, "WRITE")
        busy = Client(service).send("last")
        wait_for_blocked(1)
        service.send_signal(signal.SIGTERM)
        idle.expect("")
        assert service.poll() is None
        redis("CLIENT", "UNPAUSE")
        busy.expect("1\n").expect("")
        assert service.stdout.read() == f"Stopped after {7 + 3 * POOL_SIZE} requests\n"
        assert service.wait() == 0


def keeps_its_deadline(port):
    with running_service(port, 200) as service:
        redis("CLIENT", "PAUSE", NEVER_MS, "WRITE")
        Client(service).send("late").expect("ERROR Connection timed out\n")
        wait_for_blocked(0)  # it has dropped the connection
        redis("CLIENT", "UNPAUSE")


def outlives_redis(port):
    with running_service(port, NEVER_MS) as service:
        with running_redis(port):
            redis("CLIENT", "PAUSE", NEVER_MS, "WRITE")
            client = Client(service).send("a")
            wait_for_blocked(1)
        client.expect("ERROR Connection reset by peer\n")
        client.send("a").expect("ERROR Connection refused\n")
        with running_redis(port):
            client.send("a").expect("1\n")


def main():
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                    "/CN=localhost", "-keyout", "key.pem", "-out", "certificate.pem"],
                   check=True, capture_output=True)
    with socket.socket() as holder:  # keeps the port from other tests, but not from Redis
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port = holder.getsockname()[1]
        with running_redis(port):
            with running_service(port, NEVER_MS) as service:
                counts_and_refuses(service)
                shares_the_pool(service)
                stops_cleanly(service)
            keeps_its_deadline(port)
        outlives_redis(port)


if __name__ == "__main__":
    SERVICE = os.path.abspath(sys.argv[1])
    if not (shutil.which("redis-server") and shutil.which("openssl")):
        print("skipped: it needs redis-server and openssl")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
