"""Carry what the server says during one request into that request's response."""

import asyncio
from typing import Any

from thinkserver.transports.http.headers import status_of
from thinkserver.transports.http.request import HttpRequest
from thinkserver.transports.streams import MAX_UNSENT_BYTES
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.messages import Reply

KEEP_ALIVE_SECONDS = 15


class Responder:
    """The response is plain JSON unless something is sent before the reply; then it streams."""

    def __init__(self, request: HttpRequest) -> None:
        self.send = self._send if request.accepts("text/event-stream") else None
        self.reply: Reply | list[Reply] | None = None
        self._request = request
        self._events: list[bytes] = []
        self._unsent_bytes = 0
        self._news = asyncio.Event()

    async def deliver(self, reply: Reply | list[Reply]) -> None:
        self.reply = reply

    async def relay(self, work: "asyncio.Task[Any]") -> bool:
        """Stream events until `work` is done. False if the client left first."""
        gone = asyncio.create_task(self._request.disconnected())
        for ending in (work, gone):
            ending.add_done_callback(lambda _: self._news.set())
        try:
            while self._events or not (work.done() or gone.done()):
                await self._next_event()
            return work.done() or not gone.done()
        except OSError:
            return False
        finally:
            gone.cancel()
            await outlast_cancellation(gone)

    async def finish(self, *, modern: bool) -> None:
        """With no reply, as after a cancellation, the response is a stream that just ends."""
        request, reply = self._request, self.reply
        if reply and request.accepts("application/json") and not request.streaming:
            await request.respond(status_of(reply, modern=modern), reply)
            return
        if reply:
            await request.send_event(messages.encode_reply(reply))
        await request.end_events()

    async def _next_event(self) -> None:
        if self._events:
            events, self._events = self._events, []
            for event in events:
                await self._request.send_event(event)
                self._unsent_bytes -= len(event)
            return
        self._news.clear()
        timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._keep_alive)
        try:
            await self._news.wait()
        finally:
            timer.cancel()

    def _keep_alive(self) -> None:
        if self._request.streaming:
            self._send(b"", True)

    def _send(self, message: bytes, droppable: bool) -> None:
        if not (droppable and self._unsent_bytes > MAX_UNSENT_BYTES):
            self._events.append(message)
            self._unsent_bytes += len(message)
            self._news.set()
