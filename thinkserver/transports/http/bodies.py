"""Read request bodies within limits of size, time and memory."""

import asyncio
import sys

from thinkserver.transports.http.request import HttpError, HttpRequest
from thinkserver.transports.http.ticker import Ticker
from thinkserver.wire.framing import MAX_FRAME_BYTES, Flaw

TIME_LIMIT_SECONDS = 30
SHUTDOWN_SECONDS = 1
"""The time that is left once the server begins to shut down."""
MAX_HELD_BYTES = 64 * 1024 * 1024
"""For all the unfinished bodies together."""
SMALL_BODY_BYTES = 64 * 1024
"""A body this small is read whatever is held, so stalled uploads cannot stop ordinary calls."""


class BodyReader:
    def __init__(self, ticker: Ticker) -> None:
        self._ticker = ticker
        self._held_bytes = 0

    async def read(self, request: HttpRequest) -> bytes:
        declared = request.headers.get("content-length", "0")
        if declared.isdecimal() and (len(declared) > 20 or int(declared) > MAX_FRAME_BYTES):
            raise HttpError(413, Flaw.TOO_LARGE.value)
        with _Deadline(self._ticker):
            return await self._collect(request)

    async def _collect(self, request: HttpRequest) -> bytes:
        pieces: list[bytes] = []
        size = 0
        try:
            while True:
                event = await request.receive()
                if event["type"] == "http.disconnect":
                    raise ConnectionResetError
                pieces.append(piece := event.get("body", b""))
                size += len(piece)
                self._held_bytes += len(piece)
                if size > MAX_FRAME_BYTES:
                    raise HttpError(413, Flaw.TOO_LARGE.value)
                if not event.get("more_body"):
                    return b"".join(pieces)
                if size > SMALL_BODY_BYTES and self._held_bytes > MAX_HELD_BYTES:
                    problem = f"Unfinished uploads fill the limit of {MAX_HELD_BYTES >> 20} MiB"
                    raise HttpError(503, problem, {"retry-after": "5"})
        finally:
            self._held_bytes -= size


class _Deadline:
    """Like `asyncio.timeout`, which Python 3.10 lacks."""

    def __init__(self, ticker: Ticker) -> None:
        self._ticker = ticker
        self._task = asyncio.current_task()
        self._refusal: HttpError | None = None

    def __enter__(self) -> None:
        self._ticker.add(self._watch)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ticker.remove(self._watch)
        if self._refusal and self._task and kind is asyncio.CancelledError:
            if sys.version_info >= (3, 11) and self._task.uncancel():
                return  # somebody else cancelled it as well
            raise self._refusal from None

    def _watch(self, seconds: float, stopping_for: float | None) -> None:
        if seconds > TIME_LIMIT_SECONDS:
            self._refuse(408, f"The body did not arrive within {TIME_LIMIT_SECONDS} seconds")
        elif stopping_for and stopping_for > SHUTDOWN_SECONDS:
            self._refuse(503, "The server is shutting down")

    def _refuse(self, status: int, problem: str) -> None:
        if self._task and not self._refusal:
            self._refusal = HttpError(status, problem, {"connection": "close"})
            self._task.cancel()
