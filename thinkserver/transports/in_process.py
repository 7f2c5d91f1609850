"""A connection with no transport: dicts in, dicts out."""

import asyncio
import json
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import msgspec

from thinkserver.protocol.call import ToolError
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState, Identity
from thinkserver.protocol.revisions import CAPABILITIES_KEY, MODERN, VERSION_KEY
from thinkserver.transports.scheduler import Scheduler
from thinkserver.transports.threads import end_idle_threads, outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.framing import MAX_FRAME_BYTES, Oversized
from thinkserver.wire.messages import Reply

_MODERN_PARAMS = {"_meta": {VERSION_KEY: MODERN.version, CAPABILITIES_KEY: {}}}


class Connection:
    """What `Server.connect` gives. Use it in `async with`.

    Calls may overlap, and cancelling one cancels its handler.
    """

    def __init__(
        self,
        catalog: Catalog,
        on_message: Callable[[dict[str, Any]], object] | None,
        identity: Identity | None = None,
        conversation: str | None = None,
    ) -> None:
        self._conversation = conversation
        self._catalog = catalog
        self._on_message = on_message
        self._identity = identity
        self._scheduler: Scheduler | None = None
        self._request_ids = count(1)

    async def __aenter__(self) -> "Connection":
        self._scheduler = Scheduler(self._catalog, ClientState(conversation=self._conversation))
        self._scheduler.send_unsolicited(self._send)
        return self

    async def __aexit__(self, *_: object) -> None:
        scheduler, self._scheduler = self._scheduler, None
        try:
            if scheduler:
                await scheduler.close()
        finally:
            end_idle_threads()

    async def list_tools(self) -> list[dict[str, Any]]:
        """Each has `name`, `description` and `inputSchema`, as in MCP."""
        tools: list[dict[str, Any]] = (await self._result_of("tools/list", {}))["tools"]
        return tools

    async def call_tool(
        self, name: str, arguments: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The result as in MCP: `content`, `isError` and perhaps `structuredContent`.

        Raises `ToolError` if the request was refused as a whole, and so has no result.
        """
        return await self._result_of("tools/call", {"name": name, "arguments": arguments})

    async def receive(self, message: Mapping[str, Any] | list[Any]) -> Any:
        """Serve one JSON-RPC message and return the reply as a dict (a list, for a batch).

        None for a notification, a response, or a request that the client cancelled.
        """
        scheduler = self._open_scheduler()
        replies: list[Any] = []

        async def deliver(reply: Reply | list[Reply]) -> None:
            replies.append(msgspec.json.decode(messages.encode_reply(reply)))

        # Through bytes, so that this gives exactly what a transport would.
        body = json.dumps(message, default=_as_builtin).encode()
        parsed = messages.parse(body if len(body) <= MAX_FRAME_BYTES else Oversized.of(body))
        send = self._send if self._on_message else None
        if task := scheduler.receive(parsed, self._identity, send, deliver):
            try:
                await asyncio.wait([task])
            finally:
                scheduler.cancel(task)
                await outlast_cancellation(task)
        return replies[0] if replies else None

    async def _result_of(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if not self._open_scheduler().client.negotiated:
            params |= _MODERN_PARAMS
        request_id = f"connection-{next(self._request_ids)}"
        request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        reply = await self.receive(request)
        if reply is None or "error" in reply:
            raise ToolError(reply["error"]["message"] if reply else "The connection was closed")
        result: dict[str, Any] = reply["result"]
        return result

    def _open_scheduler(self) -> Scheduler:
        if self._scheduler is None:
            raise RuntimeError("Use the connection inside `async with server.connect()`")
        return self._scheduler

    def _send(self, message: bytes, droppable: bool) -> None:
        if self._on_message:
            self._on_message(msgspec.json.decode(message))


def _as_builtin(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else msgspec.to_builtins(value)
