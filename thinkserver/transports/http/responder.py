"""Carry what the server says during one request into that request's response."""

import asyncio
from typing import Any

from thinkserver.protocol import revisions
from thinkserver.transports.http.request import HttpRequest
from thinkserver.transports.http.ticker import Ticker
from thinkserver.transports.scheduler import Scheduler
from thinkserver.transports.streams import MAX_UNSENT_BYTES
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.messages import Reply

KEEP_ALIVE_SECONDS = 15
QUICK_SECONDS = 0.25
"""Watching for the client to leave takes a task, which a request this quick does without."""

_MALFORMED = {messages.PARSE_ERROR: 400, messages.INVALID_REQUEST: 400}
_MODERN_STATUS = _MALFORMED | {
    messages.INVALID_PARAMS: 400,
    messages.METHOD_NOT_FOUND: 404,
    revisions.HEADER_MISMATCH: 400,
    revisions.MISSING_CAPABILITY: 400,
    revisions.UNSUPPORTED_VERSION: 400,
}


class Responder:
    """The response is plain JSON unless something is sent before the reply; then it streams."""

    def __init__(self, request: HttpRequest, scheduler: Scheduler, wind_down: float) -> None:
        self.send = self._send if request.accepts("text/event-stream") else None
        self.reply: Reply | list[Reply] | None = None
        self._request = request
        self._scheduler = scheduler
        self._wind_down = wind_down
        self._kept_alive_at = 0.0
        self._events: list[bytes] = []
        self._unsent_bytes = 0
        self._news: asyncio.Future[None] | None = None
        self._gone: asyncio.Task[None] | None = None

    async def deliver(self, reply: Reply | list[Reply]) -> None:
        self.reply = reply
        self._wake()  # a turn of the loop sooner than the end of its task would

    async def relay(self, work: "asyncio.Task[Any]", ticker: Ticker) -> bool:
        """Stream events until `work` is done. False if the client left first."""
        work.add_done_callback(self._wake)
        ticker.add(self._watch)
        try:
            while self._events or not work.done():
                if self._gone and self._gone.done():
                    return False
                await self._next_events()
            return True
        except OSError:
            return False
        finally:
            ticker.remove(self._watch)
            if self._gone:
                self._gone.cancel()
                await outlast_cancellation(self._gone)

    async def finish(self) -> None:
        """With no reply, as after a cancellation, the response is a stream that just ends."""
        request, reply = self._request, self.reply
        if reply and request.accepts("application/json") and not request.streaming:
            await request.respond(self._status_of(reply), reply)
            return
        if reply:
            await request.send_event(messages.encode_reply(reply))
        await request.end_events()

    def _status_of(self, reply: Reply | list[Reply]) -> int:
        """In the handshake era 404 means that the session is over, so most errors travel as 200."""
        if isinstance(reply, list) or reply.error is None:
            return 200
        statuses = _MALFORMED if self._scheduler.client.connected else _MODERN_STATUS
        return statuses.get(reply.error.code, 200)

    async def _next_events(self) -> None:
        if not self._events:
            self._news = asyncio.get_running_loop().create_future()
            await self._news
        events, self._events = self._events, []
        for event in events:
            await self._request.send_event(event)
            self._unsent_bytes -= len(event)

    def _watch(self, seconds: float, stopping_for: float | None) -> None:
        if self._gone is None and seconds > QUICK_SECONDS:
            self._gone = asyncio.create_task(self._request.disconnected())
            self._gone.add_done_callback(self._wake)
        if self._request.streaming and seconds > self._kept_alive_at + KEEP_ALIVE_SECONDS:
            self._kept_alive_at = seconds
            self._send(b"", True)
        if stopping_for is not None:
            # Streams end at once. A call may finish, but not by waiting long for the store.
            self._scheduler.end_input()
            self._scheduler.client.out_of_time = stopping_for > self._wind_down

    def _send(self, message: bytes, droppable: bool) -> None:
        if not (droppable and self._unsent_bytes > MAX_UNSENT_BYTES):
            self._events.append(message)
            self._unsent_bytes += len(message)
            self._wake()

    def _wake(self, *_: object) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)
