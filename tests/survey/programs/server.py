"""An HTTP server on the loopback port given, which does some work for each request."""

import asyncio
import json
import sys


async def serve(reader, writer):
    while await reader.readuntil(b"\r\n\r\n"):
        body = json.dumps({str(n): n * n for n in range(200)}).encode()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()


asyncio.run(main())
