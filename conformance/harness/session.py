"""What a check is given: the server as a whole, or a conversation with it under one revision."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from .clients import PLAIN, Client, has_capability
from .connection import Connection
from .errors import NoReplyError, NotApplicableError, ViolationError
from .launcher import Launcher
from .protocol import LEGACY, LISTS, JsonObject, as_array
from .schemas import Schemas
from .survey import Dialect, Survey, open_connection
from .transcript import Kind, Sent, Transcript

MOST_SAMPLES = 20

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class ToolCall:
    name: str
    arguments: JsonObject

    @property
    def params(self) -> JsonObject:
        return {"name": self.name, "arguments": self.arguments}


class _Once:
    """Runs an exchange for the first check that needs it, and gives the others the same outcome."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, exchange: Callable[[], _T]) -> _T:
        if key not in self._outcomes:
            try:
                self._outcomes[key] = exchange()
            except ViolationError as violation:
                self._outcomes[key] = violation
        outcome: _T | ViolationError = self._outcomes[key]
        if isinstance(outcome, ViolationError):
            raise outcome
        return outcome


class Server:
    def __init__(
        self, launcher: Launcher, survey: Survey, calls: list[ToolCall], schemas: Schemas | None
    ) -> None:
        self.launcher = launcher
        self.survey = survey
        self.calls = calls
        self.schemas = schemas
        self.once = _Once()

    def dialect(self, revision: str) -> Dialect:
        if revision not in self.survey.dialects:
            raise NotApplicableError(f"the server does not speak {revision}")
        return self.survey.dialects[revision]

    def capabilities_in(self, transcript: Transcript) -> JsonObject:
        """What the server declared to this client, which it may not declare to another."""
        if transcript.handshake:
            stated = transcript.handshake.result.get("capabilities")
        else:
            stated = self.dialect(transcript.revision).capabilities
        if not isinstance(stated, dict):
            raise NotApplicableError("the server's capabilities could not be read")
        return stated


class Session:
    """Checks share a process until one of them leaves it unusable; the next then gets a new one."""

    def __init__(self, server: Server, dialect: Dialect) -> None:
        self.server = server
        self.dialect = dialect
        self.revision = dialect.revision
        self.once = _Once()
        self._connection: Connection | None = None
        self._confirmed: Sent | None = None

    @property
    def connection(self) -> Connection:
        return self.connect(PLAIN)

    def connect(self, client: Client) -> Connection:
        """Go on as this client. A handshake fixes the client, so there it takes a new process."""
        connection = self._connection
        if (
            connection is None
            or not connection.usable
            or (self.revision in LEGACY and connection.client is not client)
        ):
            connection = open_connection(self.server.launcher, self.revision, client)
            self._connection = connection
            self.confirm_alive()
        connection.client = client
        return connection

    def retire_if_upset(self, *, failed: bool) -> None:
        """End a process that may yet react to what a check did, and so mislead the next check."""
        if connection := self._connection:
            sent = connection.transcript.sent
            if failed or any(each.kind is Kind.INVALID and not each.replies for each in sent):
                self.server.launcher.close()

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
        return has_capability(self.dialect.capabilities or {}, capability)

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
            raise NoReplyError(
                expected, sent=sent, received=error.received, stderr=error.stderr
            ) from None

    def pages(self, method: str) -> list[Sent]:
        """Every page of a list; the last may be an error."""
        return self.once(method, lambda: self.connection.pages(method))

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
