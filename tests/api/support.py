import asyncio
import functools
import json
import socket
import threading
from contextlib import asynccontextmanager

import thinkserver
from tests.support import line


def in_asyncio(test):
    """Runs an async test, and checks that it leaves no task or thread behind."""

    async def watched(**fixtures):
        threads = set(threading.enumerate())
        await test(**fixtures)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert set(threading.enumerate()) <= threads

    return functools.wraps(test)(lambda **fixtures: asyncio.run(watched(**fixtures)))


class StreamClient:
    def __init__(self, reader, writer, serving):
        self.reader, self.writer, self.serving = reader, writer, serving

    def send(self, *messages):
        self.writer.write(b"".join(map(line, messages)))

    async def read(self):
        return json.loads(await self.reader.readline())

    async def exchange(self, message):
        self.send(message)
        return await self.read()


@asynccontextmanager
async def stream_client(server, **options):
    ours, theirs = socket.socketpair()
    serving = asyncio.create_task(
        thinkserver.serve_stream(server, *await asyncio.open_connection(sock=theirs), **options)
    )
    reader, writer = await asyncio.open_connection(sock=ours, limit=2**24)
    try:
        yield StreamClient(reader, writer, serving)
    finally:
        writer.close()
        await writer.wait_closed()
        await asyncio.wait([serving])
