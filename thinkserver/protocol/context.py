"""What a handler knows of its request, and its ways of reaching the client."""

from typing import TYPE_CHECKING, Any

import msgspec

from thinkserver.protocol.call import LOG_LEVELS, Call, LogLevel
from thinkserver.protocol.client import Identity
from thinkserver.protocol.content import present
from thinkserver.wire.messages import encode_call

# Asking loads hmac, which the stdio command does without.
if TYPE_CHECKING:
    from thinkserver.protocol.asking import Question


class Context:
    """Handed to any handler that has a parameter of this type."""

    __slots__ = ("_call",)

    def __init__(self, call: Call) -> None:
        self._call = call

    @property
    def identity(self) -> Identity | None:
        """Who is calling, if the application said so."""
        return self._call.channel.identity

    @property
    def protocol_version(self) -> str:
        return self._call.revision.version

    @property
    def connection_state(self) -> dict[Any, Any]:
        """A dict that lasts as long as the connection: one request, where there is none."""
        return self._call.client.embedder_state

    @property
    def cancelled(self) -> bool:
        """For sync handlers to poll. An async handler gets CancelledError as well."""
        return self._call.channel.cancelled

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Report progress, if the client asked for it. Never blocks."""
        call = self._call
        if call.meta.progress_token is not None:
            params = present(
                progressToken=call.meta.progress_token,
                progress=progress,
                total=total,
                message=message if call.revision.progress_messages else None,
            )
            call.channel.notify(encode_call("notifications/progress", params))

    def log(self, level: LogLevel, data: object) -> None:
        """Send the client a log message, if it wants this level. Never blocks."""
        call = self._call
        wanted = call.meta.log_level if call.revision.modern else call.client.log_level
        if wanted and LOG_LEVELS.index(level) >= LOG_LEVELS.index(wanted):
            params = {"level": level, "data": data}
            call.channel.notify(encode_call("notifications/message", params))

    def can_ask(self, question: "Question") -> bool:
        """Whether the client declared the capability that `question` needs."""
        from thinkserver.protocol import asking

        return asking.can_ask(self._call, question)

    async def ask(self, /, **questions: "Question") -> dict[str, dict[str, Any]]:
        """Ask the client, and get its answers under the same names.

        Under 2026-07-28 the handler runs again from its start once the client has answered.
        So ask before any side effect. A question that has changed by then is asked again.
        """
        from thinkserver.protocol import asking

        return await asking.ask(self._call, questions)


class _Root(msgspec.Struct):
    uri: str


class _Roots(msgspec.Struct):
    roots: list[_Root]


class Caller:
    """What the built-in handlers know of a request. Unlike `Context`, it is not public."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.identity = call.channel.identity
        """A connection keeps its user and project, but `read_only` may differ by request."""
        self.meta: dict[str, Any] = call.params.get("_meta") or {}
        """As it was sent."""
        self.has_extension = call.client_has_extension
        self.connected = call.client.connected
        self.connection_id = call.client.connection_id
        self.conversation = call.client.conversation
        self.remote = call.client.remote
        self.is_local = self.identity is None and not self.remote
        """The server's own user, whose word on a path of this machine counts."""
        self.state = call.client.built_in_state
        """Lasts as long as the connection does in this process."""

    @property
    def cancelled(self) -> bool:
        """Time to stop waiting: the client cancelled or left, or the server is shutting down."""
        return self._call.channel.cancelled or self._call.client.out_of_time

    def roots(self, timeout: float) -> list[str]:
        """The URIs of the client's roots, or none if it cannot be asked or is slow to answer.

        It blocks, so only a sync handler may call it.
        """
        call = self._call
        if call.revision.modern or not isinstance(call.client_capabilities.get("roots"), dict):
            return []
        try:
            response = call.channel.request_blocking("roots/list", {}, timeout)
            return [root.uri for root in msgspec.json.decode(response.result, type=_Roots).roots]
        except (ConnectionError, msgspec.DecodeError, RecursionError):
            return []


def caller_of(context: Context) -> Caller:
    return Caller(context._call)
