"""What a check is given: the server as a whole, or a conversation with it under one revision."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from conformance.harness.connection import Connection
from conformance.harness.errors import NoReplyError, NotApplicableError, ViolationError
from conformance.harness.launcher import Launcher
from conformance.harness.protocol import LISTS, JsonObject, as_array
from conformance.harness.schemas import Schemas
from conformance.harness.survey import Dialect, Survey, open_connection
from conformance.harness.transcript import Sent

MOST_PAGES = 100
MOST_SAMPLES = 20


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: JsonObject


@dataclass
class Server:
    launcher: Launcher
    survey: Survey
    calls: list[ToolCall]
    schemas: Schemas | None
    # Shared fetches that got no reply, kept so that no other revision waits for them again.
    unanswered: dict[str, NoReplyError] = field(default_factory=dict)


class Session:
    """Checks share a process until one of them leaves it unusable; the next then gets a new one."""

    def __init__(self, server: Server, dialect: Dialect) -> None:
        self.server = server
        self.dialect = dialect
        self.revision = dialect.revision
        self._connection: Connection | None = None
        self._fetched: dict[str, list[Sent]] = {}
        self._confirmed: Sent | None = None

    @property
    def connection(self) -> Connection:
        if self._connection is None or not self._connection.usable:
            self._connection = open_connection(self.server.launcher, self.revision)
            self.confirm_alive()
        return self._connection

    def request(self, method: str, params: JsonObject | None = None) -> Sent:
        return self.connection.request(method, params)

    def echo_request(self, meta: JsonObject | None = None) -> JsonObject:
        """A request that is known to get a reply, for checks of how it travels."""
        return self.connection.build(self.dialect.echo_method, meta=meta)

    def typical_request(self) -> JsonObject:
        """A request for a feature, since a server may treat its opening methods specially."""
        if self.declares("tools"):
            with contextlib.suppress(NotApplicableError):
                self.entries("tools/list")
                return self.connection.build("tools/list")
        return self.echo_request()

    def declares(self, capability: str) -> bool:
        return capability in (self.dialect.capabilities or {})

    def confirm_alive(self) -> None:
        """Make a round trip, so that a hang or an exit is laid to the message that caused it."""
        connection = self._connection
        if connection is None or not connection.usable:
            return
        last = next(reversed(connection.transcript.sent), None)
        if last is not None and last is self._confirmed:
            return
        try:
            self._confirmed = connection.request(self.dialect.echo_method)
        except NoReplyError as error:
            sent = last.text if last else error.sent
            expected = "the server to go on answering requests"
            raise NoReplyError(expected, sent=sent, received=error.received) from None

    def pages(self, method: str) -> list[Sent]:
        """Every page of a list; the last may be an error."""
        return self._fetch_once(method, lambda: self._walk_pages(method))

    def entries(self, method: str) -> list[tuple[Sent, JsonObject]]:
        """Each entry of a list with its page. A faulty list is left to the check of that list."""
        try:
            pages = self.pages(method)
        except ViolationError:
            raise NotApplicableError(f"{method} failed") from None
        entries = [
            (page, entry)
            for page in pages
            for entry in as_array(page.result.get(LISTS[method]))
            if isinstance(entry, dict)
        ]
        if not entries:
            raise NotApplicableError(f"{method} has no entries")
        return entries

    def tool_calls(self) -> list[Sent]:
        """The calls that the user asked for, made once however many checks look at them."""
        if not self.server.calls:
            raise NotApplicableError("no tool is called without --call")
        return self._fetch_once("tools/call", self._call_tools)

    def answered_tool_calls(self) -> list[Sent]:
        """Like `tool_calls`, but a call with no reply is left to the check of calls."""
        try:
            return self.tool_calls()
        except ViolationError:
            raise NotApplicableError("tools/call failed") from None

    def _fetch_once(self, method: str, fetch: Callable[[], Iterator[Sent]]) -> list[Sent]:
        if method in self.server.unanswered:
            raise self.server.unanswered[method]
        if method not in self._fetched:
            try:
                self._fetched[method] = list(fetch())
            except NoReplyError as error:
                self.server.unanswered[method] = error
                raise
        return self._fetched[method]

    def _walk_pages(self, method: str) -> Iterator[Sent]:
        cursors: list[str] = []
        while len(cursors) < MOST_PAGES:
            page = self.request(method, {"cursor": cursors[-1]} if cursors else None)
            yield page
            cursor = page.result.get("nextCursor")
            if not isinstance(cursor, str) or cursor in cursors:
                return
            cursors.append(cursor)

    def _call_tools(self) -> Iterator[Sent]:
        for number, call in enumerate(self.server.calls):
            params = {"name": call.name, "arguments": call.arguments}
            yield self.connection.request("tools/call", params, {"progressToken": f"call-{number}"})
