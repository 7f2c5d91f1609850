"""What the protocol remembers of a client between its requests."""

from collections.abc import Callable
from typing import Any

from thinkserver.protocol.changes import Subscriber
from thinkserver.protocol.revisions import Revision


class ClientState:
    """Lasts as long as the client's connection, or for one request where there is none."""

    def __init__(self, *, connected: bool = True, remote: bool = False) -> None:
        self.connected = connected
        """False where each request stands alone, as under 2026-07-28 over HTTP."""
        self.remote = remote
        """True if the client may not be the user that the server runs as."""
        self.connection_id: str | None = None
        """Set where several processes may serve the connection, and the same in all of them."""
        self.conversation: str | None = None
        """Set where an application says which conversation the connection belongs to."""
        self.negotiated: Revision | None = None
        self.latest: Revision | None = None
        """The revision of the last request, for errors that belong to no request."""
        self.capabilities: dict[str, Any] = {}
        self.log_level = "info"
        self.subscriber: Subscriber | None = None
        """The changes that the client hears of in the handshake era."""
        self.notify: Callable[[bytes], None] | None = None
        """Where notifications go that belong to no request. The transport sets it."""
        self.out_of_time = False
        """The server is shutting down, and the built-in handlers are to give up waiting."""
        self.built_in_state: dict[Any, Any] = {}
        self.embedder_state: dict[Any, Any] = {}
