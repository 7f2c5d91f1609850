"""Serve one client over a pair of asyncio streams."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Protocol

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState
from thinkserver.transports.scheduler import MAX_RUNNING, Scheduler, expects_reply
from thinkserver.transports.standard_streams import READ_SIZE
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.framing import MAX_FRAME_BYTES, Frame, FrameReader, Framing
from thinkserver.wire.messages import Reply

# Some requests may wait for a turn, so that a cancellation sent after them is still read.
MAX_ADMITTED = 4 * MAX_RUNNING
MAX_ADMITTED_BYTES = 2 * MAX_FRAME_BYTES
MAX_UNSENT_BYTES = 4 * 1024 * 1024


class Reader(Protocol):
    async def read(self, n: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...

    async def drain(self) -> None: ...


async def serve(catalog: Catalog, reader: Reader, writer: Writer) -> None:
    """Return when input has ended and is answered, or when the client is gone."""
    await _Stream(catalog, reader, writer).serve()


class _Stream:
    def __init__(self, catalog: Catalog, reader: Reader, writer: Writer) -> None:
        self._scheduler = Scheduler(catalog, ClientState())
        self._reader = reader
        self._writer = writer
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._unsent_bytes = 0
        self._caught_up = asyncio.Event()
        self._admitted: dict[asyncio.Task[None], int] = {}

    async def serve(self) -> None:
        sides = [asyncio.create_task(self._read_all()), asyncio.create_task(self._write_all())]
        try:
            done, _ = await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for side in sides:
                side.cancel()
            await outlast_cancellation(*sides, asyncio.create_task(self._scheduler.close()))
        for side in done:
            with suppress(ConnectionError):
                side.result()

    async def _read_all(self) -> None:
        frames = FrameReader()
        data = None
        while data != b"":
            data = await self._reader.read(READ_SIZE)
            for frame in frames.feed(data):
                await self._admit(frame)
            await asyncio.sleep(0)  # a read from a full buffer never yields by itself
        self._scheduler.end_input()
        if self._admitted:
            await asyncio.wait(self._admitted)
        await self._outbox.join()

    async def _admit(self, frame: Frame) -> None:
        message = messages.parse(frame.body)
        size = len(frame.body) if isinstance(frame.body, bytes) else 0
        while (isinstance(message, list) or expects_reply(message)) and self._is_full(size):
            await asyncio.wait(self._admitted, return_when=asyncio.FIRST_COMPLETED)
        send = partial(self._send, frame.framing)
        self._scheduler.send_unsolicited(send)
        if task := self._scheduler.receive(message, send, partial(self._deliver, frame.framing)):
            self._admitted[task] = size
            task.add_done_callback(self._admitted.pop)

    def _is_full(self, size: int) -> bool:
        too_many = len(self._admitted) >= MAX_ADMITTED
        return too_many or sum(self._admitted.values()) + size > MAX_ADMITTED_BYTES

    def _send(self, framing: Framing, message: bytes, droppable: bool) -> None:
        if not (droppable and self._unsent_bytes > MAX_UNSENT_BYTES):
            self._outbox.put_nowait(framed := framing.wrap(message))
            self._unsent_bytes += len(framed)
            self._caught_up.clear()

    async def _deliver(self, framing: Framing, reply: Reply | list[Reply]) -> None:
        """A request keeps its turn until its reply is out: a slow reader slows the server."""
        self._send(framing, messages.encode_reply(reply), False)
        await self._caught_up.wait()

    async def _write_all(self) -> None:
        while True:
            data = await self._outbox.get()
            self._writer.write(data)
            await self._writer.drain()
            self._unsent_bytes -= len(data)
            self._outbox.task_done()
            if self._outbox.empty():
                self._caught_up.set()
