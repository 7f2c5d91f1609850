"""A connection with no transport: dicts in, dicts out."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState
from thinkserver.transports.scheduler import Scheduler
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.framing import MAX_FRAME_BYTES, Flaw
from thinkserver.wire.messages import Reply


class Connection:
    """What `Server.connect` gives. Use it in `async with`."""

    def __init__(
        self, catalog: Catalog, on_message: Callable[[dict[str, Any]], object] | None
    ) -> None:
        self._catalog = catalog
        self._on_message = on_message
        self._scheduler: Scheduler | None = None

    async def __aenter__(self) -> "Connection":
        self._scheduler = Scheduler(self._catalog, ClientState())
        self._scheduler.send_unsolicited(self._send)
        return self

    async def __aexit__(self, *_: object) -> None:
        scheduler, self._scheduler = self._scheduler, None
        if scheduler:
            await scheduler.close()

    async def receive(self, message: Mapping[str, Any] | list[Any]) -> Any:
        """Serve one JSON-RPC message and return the reply as a dict (a list, for a batch).

        None for a notification, a response, or a request that the client cancelled.
        Calls may overlap, and cancelling one cancels its handler.
        """
        scheduler = self._scheduler
        if scheduler is None:
            raise RuntimeError("Use the connection inside `async with server.connect()`")
        replies: list[Any] = []

        async def deliver(reply: Reply | list[Reply]) -> None:
            replies.append(msgspec.json.decode(messages.encode_reply(reply)))

        # Through bytes, so that this gives exactly what a transport would.
        body = json.dumps(message).encode()
        parsed = messages.parse(body if len(body) <= MAX_FRAME_BYTES else Flaw.TOO_LARGE)
        if task := scheduler.receive(parsed, self._send if self._on_message else None, deliver):
            try:
                await asyncio.wait([task])
            finally:
                scheduler.cancel(task)
                await outlast_cancellation(task)
        return replies[0] if replies else None

    def _send(self, message: bytes, droppable: bool) -> None:
        if self._on_message:
            self._on_message(msgspec.json.decode(message))
