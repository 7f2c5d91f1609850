"""One HTTP request and its response, in ASGI's terms."""

from collections.abc import Awaitable, Callable, MutableMapping
from functools import lru_cache
from typing import Any

from thinkserver.protocol.client import Identity
from thinkserver.wire import messages
from thinkserver.wire.messages import Reply

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]


class HttpError(Exception):
    """A refusal of the HTTP request as a whole. An `identify` function may raise it too."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}
        self.reply = Reply.failure(None, messages.INVALID_REQUEST, message)


class HttpRequest:
    def __init__(self, scope: Event, receive: Receive, send: Send) -> None:
        self.scope = scope
        self.identity: Identity | None = None
        self.method: str = scope["method"]
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1").strip()
            self.headers[name] = f"{self.headers[name]}, {value}" if name in self.headers else value
        self.response_headers: dict[str, str] = {}
        self.streaming = False
        self.receive = receive
        self._send = send

    def accepts(self, media_type: str) -> bool:
        return _accepts(self.headers.get("accept", "*/*"), media_type)

    async def disconnected(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass

    async def respond(self, status: int, reply: Reply | list[Reply] | None = None) -> None:
        await self.respond_json(status, b"" if reply is None else messages.encode_reply(reply))

    async def respond_json(self, status: int, body: bytes) -> None:
        media = {"content-type": "application/json"} if body else {}
        await self._start(status, media | {"content-length": str(len(body))})
        await self._send({"type": "http.response.body", "body": body})

    async def refuse(self, error: HttpError) -> None:
        self.response_headers |= error.headers
        await self.respond(error.status, error.reply)

    async def send_event(self, message: bytes) -> None:
        """Send a server-sent event, or for no message a comment that keeps the stream alive."""
        if not self.streaming:
            self.streaming = True
            unbuffered = {"cache-control": "no-cache", "x-accel-buffering": "no"}
            await self._start(200, {"content-type": "text/event-stream", **unbuffered})
        event = b"event: message\ndata: %b\n\n" % message if message else b":\n\n"
        await self._send({"type": "http.response.body", "body": event, "more_body": True})

    async def end_events(self) -> None:
        if not self.streaming:
            await self.send_event(b"")
        await self._send({"type": "http.response.body", "body": b""})

    async def _start(self, status: int, headers: dict[str, str]) -> None:
        pairs = [(k.encode(), v.encode()) for k, v in (headers | self.response_headers).items()]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})


@lru_cache(maxsize=32)  # clients send the same header with every request
def _accepts(header: str, media_type: str) -> bool:
    ranges = {each.partition(";")[0].strip() for each in header.lower().split(",")}
    return bool(ranges & {media_type, f"{media_type.partition('/')[0]}/*", "*/*"})
