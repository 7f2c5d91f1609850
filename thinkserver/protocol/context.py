"""What a handler knows of its request, and its ways of reaching the client."""

from typing import TYPE_CHECKING, Any

from thinkserver.protocol.call import LOG_LEVELS, Call, LogLevel
from thinkserver.protocol.content import present
from thinkserver.protocol.identity import Identity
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
