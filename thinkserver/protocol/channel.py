"""What the protocol needs from a transport."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from thinkserver.protocol.identity import Identity
from thinkserver.wire.messages import Response

T = TypeVar("T")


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
