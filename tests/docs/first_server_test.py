#!/usr/bin/env python3
"""Usage: first_server_test.py SERVER. Makes the requests that docs/getting-started.md makes."""
import http.client
import socket
import struct
import subprocess
import sys

with subprocess.Popen([sys.argv[1], "0"], stderr=subprocess.PIPE, text=True) as server:
    try:
        port = int(server.stderr.readline().rpartition(":")[2])
        for last_words in (b"", b"GET / HT"):  # a client that resets must not end the server
            with socket.create_connection(("127.0.0.1", port)) as rude:
                rude.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                rude.sendall(last_words)
        for path, expected in (("/", b"Hello\n"), ("/primes?1", b"17984\n")):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", path)
            reply = connection.getresponse().read()
            if reply != expected:
                sys.exit(f"{path} gave {reply!r}, not {expected!r}")
    finally:
        server.kill()
