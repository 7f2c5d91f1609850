"""Standard input and output under asyncio, be they pipes, files or a terminal."""

import asyncio
import select
import sys
from collections.abc import Callable
from functools import partial
from threading import Thread
from typing import TypeVar

from thinkserver.protocol.catalog import Catalog
from thinkserver.transports import streams
from thinkserver.transports.standard_streams import protocol_descriptors, read_some, write_all

T = TypeVar("T")


async def serve(catalog: Catalog) -> None:
    with protocol_descriptors() as (source, sink):
        await streams.serve(catalog, _Input(source), _Output(sink))


class _Input:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    async def read(self, n: int, /) -> bytes:
        return await _when_ready(self._descriptor, partial(read_some, self._descriptor), "reader")


class _Output:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = b""

    def write(self, data: bytes, /) -> None:
        self._unsent += data

    async def drain(self) -> None:
        data, self._unsent = self._unsent, b""
        # A descriptor that is ready takes this much without blocking.
        step = getattr(select, "PIPE_BUF", len(data) + 1)
        for start in range(0, len(data), step):
            write = partial(write_all, self._descriptor, data[start : start + step])
            await _when_ready(self._descriptor, write, "writer")


async def _when_ready(descriptor: int, transfer: Callable[[], T], role: str) -> T:
    """The descriptor stays in blocking mode, because other processes may share it."""
    if sys.platform == "win32":
        return await _on_daemon_thread(transfer)
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    try:
        getattr(loop, f"add_{role}")(descriptor, ready.set)
    except OSError:  # a file or /dev/null cannot be watched, and is always ready
        return transfer()
    try:
        await ready.wait()
    finally:
        getattr(loop, f"remove_{role}")(descriptor)
    return transfer()


async def _on_daemon_thread(transfer: Callable[[], T]) -> T:
    """Windows cannot watch a pipe, nor interrupt a read, so the thread must not hold up exit."""
    from concurrent.futures import Future

    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(transfer())
        except OSError as error:
            result.set_exception(error)

    Thread(target=run, name="thinkserver-stdio", daemon=True).start()
    return await asyncio.wrap_future(result)
