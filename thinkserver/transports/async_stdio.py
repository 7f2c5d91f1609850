"""Standard input and output under asyncio, be they pipes, files or a terminal.

The descriptors stay in blocking mode, because other processes may share them. So each read and
write waits until it cannot block. Windows cannot tell that of a pipe, and uses threads instead.
"""

import asyncio
import select
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from thinkserver.transports.standard_streams import read_some, write_all
from thinkserver.transports.threads import run_in_thread


class Descriptors:
    def __init__(self, source: int, sink: int) -> None:
        self._source, self._sink = source, sink
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()

    async def read(self, n: int, /) -> bytes:
        if sys.platform == "win32":
            return await run_in_thread(partial(read_some, self._source), abandon=True)
        with suppress(OSError):  # a file or /dev/null cannot be watched, and is always ready
            await _until_ready(self._source, self._loop.add_reader, self._loop.remove_reader)
        return read_some(self._source)

    def write(self, data: bytes, /) -> None:
        self._unsent += data

    async def drain(self) -> None:
        if sys.platform == "win32":
            data, self._unsent = bytes(self._unsent), bytearray()
            await run_in_thread(partial(write_all, self._sink, data))
            return
        while self._unsent:
            if not select.select([], [self._sink], [], 0)[1]:
                await _until_ready(self._sink, self._loop.add_writer, self._loop.remove_writer)
            # A descriptor that is ready takes this much without blocking.
            write_all(self._sink, bytes(self._unsent[: select.PIPE_BUF]))
            del self._unsent[: select.PIPE_BUF]


async def _until_ready(
    descriptor: int, watch: Callable[..., object], unwatch: Callable[[int], object]
) -> None:
    ready = asyncio.Event()
    watch(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        unwatch(descriptor)
