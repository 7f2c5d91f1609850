"""Serve one client over a pair of asyncio streams."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Protocol

from thinkserver.protocol.client import Identity
from thinkserver.transports.scheduler import MAX_RUNNING, Scheduler, expects_reply
from thinkserver.transports.standard_streams import READ_SIZE
from thinkserver.transports.threads import end_idle_threads, outlast_cancellation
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


class StreamServer:
    def __init__(
        self, scheduler: Scheduler, reader: Reader, writer: Writer, identity: Identity | None
    ) -> None:
        self._scheduler = scheduler
        self._reader = reader
        self._outbox = _Outbox(writer)
        self._identity = identity
        self._framing: Framing | None = None
        self._admitted: dict[asyncio.Task[None], int] = {}

    async def serve(self) -> None:
        """Return when input has ended and is answered, or when the client is gone."""
        sides = [asyncio.create_task(side) for side in (self._read_all(), self._outbox.write_all())]
        try:
            done, _ = await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for side in sides:
                side.cancel()
            try:
                await outlast_cancellation(*sides, asyncio.create_task(self._scheduler.close()))
            finally:
                end_idle_threads()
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
            if len(data) == READ_SIZE:
                await asyncio.sleep(0)  # a read from a full buffer never yields by itself
        self._scheduler.end_input()
        if self._admitted:
            await asyncio.wait(self._admitted)
        await self._outbox.flush()

    async def _admit(self, frame: Frame) -> None:
        message = messages.parse(frame.body)
        size = len(frame.body) if isinstance(frame.body, bytes) else 0
        while self._is_full(size) and (isinstance(message, list) or expects_reply(message)):
            await asyncio.wait(self._admitted, return_when=asyncio.FIRST_COMPLETED)
        send = partial(self._outbox.send, frame.framing)
        if frame.framing is not self._framing:
            self._framing = frame.framing
            self._scheduler.send_unsolicited(send)
        deliver = partial(self._outbox.deliver, frame.framing)
        if task := self._scheduler.receive(message, self._identity, send, deliver):
            self._admitted[task] = size
            task.add_done_callback(self._admitted.pop)

    def _is_full(self, size: int) -> bool:
        too_many = len(self._admitted) >= MAX_ADMITTED
        return too_many or sum(self._admitted.values()) + size > MAX_ADMITTED_BYTES


class _Outbox:
    """A request's task writes its own reply. `write_all` writes what nobody waits for."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._waiting: list[bytes] = []
        self._unsent_bytes = 0
        self._flushing = asyncio.Lock()
        self._needs_flush = asyncio.Event()
        self._failure: Exception | None = None

    def send(self, framing: Framing, message: bytes, droppable: bool) -> None:
        if not (droppable and self._unsent_bytes > MAX_UNSENT_BYTES):
            self._add(framing.wrap(message))
            self._needs_flush.set()

    async def deliver(self, framing: Framing, reply: Reply | list[Reply]) -> None:
        """A request counts as running until its reply is out: a slow reader slows the server."""
        self._add(framing.wrap(messages.encode_reply(reply)))
        try:
            await self.flush()
        except asyncio.CancelledError:
            self._needs_flush.set()  # half a frame must not stay half
            raise

    async def write_all(self) -> None:
        """Ends only by raising what made a write fail."""
        while self._failure is None:
            await self._needs_flush.wait()
            self._needs_flush.clear()
            await self.flush()
        raise self._failure

    async def flush(self) -> None:
        async with self._flushing:
            data = b"".join(self._waiting)
            self._waiting.clear()
            try:
                if self._failure is None:
                    self._writer.write(data)
                    await self._writer.drain()
            except Exception as error:
                self._failure = error
                self._needs_flush.set()
            finally:
                self._unsent_bytes -= len(data)

    def _add(self, frame: bytes) -> None:
        self._waiting.append(frame)
        self._unsent_bytes += len(frame)
