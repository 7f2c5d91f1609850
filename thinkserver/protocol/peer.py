"""What the protocol remembers of a client, and what it needs from a transport."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from thinkserver.protocol.revisions import Revision
from thinkserver.wire.messages import Response

T = TypeVar("T")


class Channel(Protocol):
    """The way back to the sender of one request, and the place where its handler runs."""

    cancelled: bool

    def notify(self, message: bytes) -> None:
        """Send without waiting, from any thread. May drop it if the client is far behind."""

    def run(self, function: Callable[[], T], *, ordered: bool) -> Awaitable[T]:
        """Call a function that may block."""

    def request(self, method: str, params: object) -> Awaitable[Response]:
        """Send the client a request and wait for its response."""

    def until_input_ends(self) -> Awaitable[None]:
        """Keep the request open for as long as the connection is."""


class Peer:
    """One connection's state. A connection is not a thinking session."""

    def __init__(self, *, connected: bool = True, remote: bool = False) -> None:
        self.connected = connected
        """False where each request stands alone, as under 2026-07-28 over HTTP."""
        self.remote = remote
        """True if the client may not be the user that the server runs as."""
        self.negotiated: Revision | None = None
        self.latest: Revision | None = None
        """The revision of the last request, for errors that belong to no request."""
        self.capabilities: dict[str, Any] = {}
        self.log_level = "info"
        self.subscriptions: set[str] = set()
        self.watcher: Callable[[str], None] | None = None
        self.notify: Callable[[bytes], None] | None = None
        """Where notifications go that belong to no request. The transport sets it."""
        self.state: dict[Any, Any] = {}
        """For the built-in tools, and kept apart from an embedder's."""
        self.handler_state: dict[Any, Any] = {}
