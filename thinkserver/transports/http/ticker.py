"""One timer for all the requests in flight, which also notices that the server is shutting down.

ASGI gives no warning of that in time: uvicorn waits for every response to end before it sends the
lifespan's shutdown event, and a mounted application never gets that event at all. An event stream
would hold it for ever. A library must not install a signal handler, so this looks at uvicorn's:
it is a method of the server, which sets `should_exit`.
"""

import asyncio
import signal
from collections.abc import Callable
from time import monotonic

TICK_SECONDS = 0.1

Watcher = Callable[[float, float | None], None]
"""Gets the seconds since it was added, and those since the shutdown began, if it has."""


class Ticker:
    """Runs only while there are watchers."""

    def __init__(self) -> None:
        self._added: dict[Watcher, float] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._stopping_since: float | None = None

    def add(self, watcher: Watcher) -> None:
        self._added[watcher] = monotonic()
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._stopping_since = loop, None
            loop.call_later(TICK_SECONDS, self._tick, loop)

    def remove(self, watcher: Watcher) -> None:
        del self._added[watcher]

    def _tick(self, loop: asyncio.AbstractEventLoop) -> None:
        if loop is not self._loop:
            return
        if not self._added:
            self._loop = None
            return
        loop.call_later(TICK_SECONDS, self._tick, loop)
        now = monotonic()
        if self._stopping_since is None and _server_should_exit():
            self._stopping_since = now
        stopping_for = None if self._stopping_since is None else now - self._stopping_since
        for watcher, added in list(self._added.items()):
            watcher(now - added, stopping_for)


def _server_should_exit() -> bool:
    server = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    return bool(getattr(server, "should_exit", False))
