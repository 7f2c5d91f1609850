"""Tell the requests in flight that the server is shutting down.

ASGI gives no warning in time: uvicorn waits for every response to end before it sends the
lifespan's shutdown event, and a mounted application never gets that event at all. An event stream
would hold it for ever. A library must not install a signal handler, so this looks at uvicorn's:
it is a method of the server, which sets `should_exit`.
"""

import asyncio
import signal
from collections.abc import Callable

POLL_SECONDS = 0.1


class ShutdownWatch:
    """Polls with one timer, and only while somebody is waiting."""

    def __init__(self) -> None:
        self._callbacks: set[Callable[[], None]] = set()
        self._polling_on: asyncio.AbstractEventLoop | None = None

    def add(self, callback: Callable[[], None]) -> None:
        """`callback` is called at most once. Discard it when it is no longer needed."""
        self._callbacks.add(callback)
        if (loop := asyncio.get_running_loop()) is not self._polling_on:
            self._polling_on = loop
            loop.call_later(POLL_SECONDS, self._poll, loop)

    def discard(self, callback: Callable[[], None]) -> None:
        self._callbacks.discard(callback)

    def _poll(self, loop: asyncio.AbstractEventLoop) -> None:
        if loop is not self._polling_on:
            return
        server = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
        while getattr(server, "should_exit", False) and self._callbacks:
            self._callbacks.pop()()
        if self._callbacks:
            loop.call_later(POLL_SECONDS, self._poll, loop)
        else:
            self._polling_on = None
