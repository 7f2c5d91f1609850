"""What the built-in handlers know of a request. Unlike `Context`, it is not public."""

from typing import Any

import msgspec

from thinkserver.protocol.call import Call
from thinkserver.protocol.context import Context
from thinkserver.protocol.identity import Identity


class _Root(msgspec.Struct):
    uri: str


class _Roots(msgspec.Struct):
    roots: list[_Root]


class Caller:
    __slots__ = ("_call",)

    def __init__(self, call: Call) -> None:
        self._call = call

    @property
    def identity(self) -> Identity | None:
        """A connection keeps its user and project, but `read_only` may differ by request."""
        return self._call.channel.identity

    @property
    def meta(self) -> dict[str, Any]:
        """The request's `_meta` as it was sent."""
        return self._call.params.get("_meta") or {}

    @property
    def capabilities(self) -> dict[str, Any]:
        return self._call.client_capabilities

    @property
    def connected(self) -> bool:
        """False where each request stands alone, as under 2026-07-28 over HTTP."""
        return self._call.client.connected

    @property
    def conversation(self) -> str | None:
        return self._call.client.conversation

    @property
    def remote(self) -> bool:
        """True if the client may not be the user that the server runs as."""
        return self._call.client.remote

    @property
    def is_local(self) -> bool:
        """The server's own user, whose word on a path of this machine counts."""
        return self.identity is None and not self.remote

    @property
    def connection_id(self) -> str | None:
        """A random id that is the same in every process that serves this connection.

        None where only this process can, so that `state` is enough.
        """
        return self._call.client.connection_id

    @property
    def state(self) -> dict[Any, Any]:
        """Lasts as long as the connection does in this process."""
        return self._call.client.built_in_state

    @property
    def cancelled(self) -> bool:
        """Time to stop waiting: the client cancelled or left, or the server is shutting down."""
        return self._call.channel.cancelled or self._call.client.out_of_time

    def has_extension(self, extension: str) -> bool:
        return self._call.client_has_extension(extension)

    def roots(self, timeout: float) -> list[str]:
        """The URIs of the client's roots, or none if it cannot be asked or is slow to answer.

        It blocks, so only a sync handler may call it.
        """
        call = self._call
        if call.revision.modern or not isinstance(self.capabilities.get("roots"), dict):
            return []
        try:
            response = call.channel.request_blocking("roots/list", {}, timeout)
            return [root.uri for root in msgspec.json.decode(response.result, type=_Roots).roots]
        except (ConnectionError, msgspec.DecodeError, RecursionError):
            return []


def caller_of(context: Context) -> Caller:
    return Caller(context._call)
