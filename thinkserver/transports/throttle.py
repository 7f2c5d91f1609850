"""Keep a crowd of clients from entering the built-in handlers all at once.

They share one store. A hundred threads that fight over its lock and the interpreter's finish no
sooner than four, and burn more CPU. The wait is short, so calls that are stuck hold up no others.
"""

import asyncio
from weakref import WeakKeyDictionary

AT_ONCE = 4
MAX_WAIT_SECONDS = 0.25


class Throttle:
    def __init__(self) -> None:
        self._inside = 0
        self._waiting: dict[asyncio.Future[None], None] = {}
        """In the order of arrival."""

    async def __aenter__(self) -> None:
        if self._inside >= AT_ONCE:
            loop = asyncio.get_running_loop()
            self._waiting[waiter := loop.create_future()] = None
            timer = loop.call_later(MAX_WAIT_SECONDS, self._admit, waiter)
            try:
                await waiter
            finally:
                timer.cancel()
                self._waiting.pop(waiter, None)
        self._inside += 1

    async def __aexit__(self, *_: object) -> None:
        self._inside -= 1
        if self._waiting and self._inside < AT_ONCE:
            self._admit(next(iter(self._waiting)))

    def _admit(self, waiter: "asyncio.Future[None]") -> None:
        self._waiting.pop(waiter, None)
        if not waiter.done():
            waiter.set_result(None)


_throttles: WeakKeyDictionary[asyncio.AbstractEventLoop, Throttle] = WeakKeyDictionary()


def throttle_of(loop: asyncio.AbstractEventLoop) -> Throttle:
    return _throttles.get(loop) or _throttles.setdefault(loop, Throttle())
