"""A client as the protocol knows it: who it is, what is remembered of it, and the way back."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

import msgspec

from thinkserver.protocol.changes import Subscriber
from thinkserver.protocol.revisions import Revision
from thinkserver.wire.messages import Response

T = TypeVar("T")


class Identity(msgspec.Struct, frozen=True):
    """A user, as the embedding application vouches for them.

    `project` decides which thoughts they reach; with None it is the server's own.
    A `read_only` user records nothing, and can call only the tools that are marked read-only.
    """

    user: str
    project: str | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        # An empty or mistyped name would quietly put different people together.
        if not (isinstance(self.user, str) and self.user):
            raise ValueError("An Identity's user must be a string that is not empty")
        if not (self.project is None or (isinstance(self.project, str) and self.project)):
            raise ValueError("An Identity's project must be None, or a string that is not empty")


class ClientState(msgspec.Struct, kw_only=True):
    """Lasts as long as the client's connection, or for one request where there is none."""

    connected: bool = True
    """False where each request stands alone, as under 2026-07-28 over HTTP."""
    remote: bool = False
    """True if the client may not be the user that the server runs as."""
    connection_id: str | None = None
    """Set where several processes may serve the connection, and the same in all of them."""
    conversation: str | None = None
    """Set where an application says which conversation the connection belongs to."""
    negotiated: Revision | None = None
    latest: Revision | None = None
    """The revision of the last request, for errors that belong to no request."""
    capabilities: dict[str, Any] = {}
    log_level: str = "info"
    subscriber: Subscriber = msgspec.field(default_factory=Subscriber)
    """The changes that it hears of in the handshake era. The transport sets where they go."""
    out_of_time: bool = False
    """The server is shutting down, and the built-in handlers are to give up waiting."""
    built_in_state: dict[Any, Any] = {}
    embedder_state: dict[Any, Any] = {}


class Channel(Protocol):
    """The way back to the sender of one request, and the place where its handler runs."""

    identity: Identity | None
    cancelled: bool
    """The handler is to stop."""

    def notify(self, message: bytes) -> None:
        """Send without waiting, from any thread. May drop it if the client is far behind."""

    def take_turn(self) -> Awaitable[None]:
        """Wait for the earlier requests that took a turn, and hold later ones until this ends."""

    def run(
        self, function: Callable[[], T], *, ordered: bool, abandon: bool = False
    ) -> Awaitable[T]:
        """Call a function that may block. If it is `ordered`, take a turn first.

        A cancellation waits for it to return, unless it may `abandon` it.
        """

    def request(self, method: str, params: object) -> Awaitable[Response]:
        """Send the client a request and wait for its response. Raises ConnectionError."""

    def request_blocking(self, method: str, params: object, timeout: float) -> Response:
        """The same, for a function that `run` called."""

    def until_input_ends(self) -> Awaitable[None]:
        """Keep the request open for as long as the connection is."""
