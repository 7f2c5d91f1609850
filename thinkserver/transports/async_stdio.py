"""Standard input and output under asyncio, be they pipes, files or a terminal.

The descriptors stay in blocking mode, because other processes may share them. So each read and
write waits until it cannot block. Windows cannot tell that of a pipe, and uses threads instead.
"""

import asyncio
import select
import sys
from contextlib import closing
from functools import partial

from thinkserver.protocol.catalog import Catalog
from thinkserver.transports import streams
from thinkserver.transports.standard_streams import protocol_descriptors, read_some, write_all
from thinkserver.transports.threads import run_in_thread


async def serve(catalog: Catalog) -> None:
    with protocol_descriptors() as (source, sink), closing(_Input(source)) as reader:
        await streams.serve(catalog, reader, _Output(sink), None, remote=False)


class _Input:
    """Stays registered with the loop from one read to the next, which saves system calls."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._loop = asyncio.get_running_loop()
        self._watching = False
        self._wanted: asyncio.Future[bytes] | None = None

    async def read(self, n: int, /) -> bytes:
        if sys.platform == "win32":
            return await run_in_thread(partial(read_some, self._descriptor), abandon=True)
        if not self._watching:
            try:
                self._loop.add_reader(self._descriptor, self._on_readable)
            except OSError:  # a file or /dev/null cannot be watched, and is always ready
                return read_some(self._descriptor)
            self._watching = True
        self._wanted = self._loop.create_future()
        return await self._wanted

    def close(self) -> None:
        if self._watching:
            self._loop.remove_reader(self._descriptor)
            self._watching = False

    def _on_readable(self) -> None:
        if self._wanted and not self._wanted.done():
            self._wanted.set_result(read_some(self._descriptor))
        else:
            self.close()  # until the next read


class _Output:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()

    def write(self, data: bytes, /) -> None:
        self._unsent += data

    async def drain(self) -> None:
        if sys.platform == "win32":
            data, self._unsent = bytes(self._unsent), bytearray()
            await run_in_thread(partial(write_all, self._descriptor, data))
            return
        while self._unsent:
            if not select.select([], [self._descriptor], [], 0)[1]:
                await self._until_writable()
            # A descriptor that is ready takes this much without blocking.
            write_all(self._descriptor, bytes(self._unsent[: select.PIPE_BUF]))
            del self._unsent[: select.PIPE_BUF]

    async def _until_writable(self) -> None:
        loop, writable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_writer(self._descriptor, writable.set)
        try:
            await writable.wait()
        finally:
            loop.remove_writer(self._descriptor)
