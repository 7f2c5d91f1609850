"""HTTP session ids that any process with the same key can take up.

Such an id carries what the handshake settled. No process can see another's activity, so beside
the idle time that each one keeps, an id has a fixed time after which nobody else takes it up.
"""

import secrets
import time
from collections import OrderedDict
from collections.abc import Collection
from typing import Any

import msgspec

from thinkserver.protocol.client import ClientState, Identity
from thinkserver.protocol.revisions import REVISIONS
from thinkserver.protocol.sealing import Seal

MAX_REMEMBERED = 50_000


class Handshake(msgspec.Struct, frozen=True, array_like=True):
    connection_id: str
    version: str
    capabilities: dict[str, Any]
    expires: float

    def client(self) -> ClientState:
        client = ClientState(remote=True)
        client.connection_id = self.connection_id
        client.negotiated = client.latest = REVISIONS[self.version]
        client.capabilities = self.capabilities
        return client


class SignedIds:
    def __init__(self, key: bytes, lifetime_seconds: float) -> None:
        self._key = key
        self._lifetime_seconds = min(lifetime_seconds, 10**9)  # JSON has no infinity
        self._ended: OrderedDict[str, float] = OrderedDict()
        """The connections that ended in this process, and when their ids expire."""
        self._forgotten_until = 0.0

    def issue(
        self, client: ClientState, identity: Identity | None, extensions: Collection[str]
    ) -> str:
        assert client.negotiated is not None
        client.connection_id = secrets.token_urlsafe(16)
        handshake = Handshake(
            client.connection_id,
            client.negotiated.version,
            _needed(client.capabilities, extensions),
            time.time() + self._lifetime_seconds,
        )
        return self._seal_for(identity).wrap(handshake)

    def take_up(self, session_id: str, identity: Identity | None) -> ClientState | None:
        handshake = self._seal_for(identity).unwrap(session_id, Handshake)
        usable = (
            handshake is not None
            and handshake.version in REVISIONS
            and handshake.expires > max(time.time(), self._forgotten_until)
            and handshake.connection_id not in self._ended
        )
        return handshake.client() if handshake and usable else None

    def revoke(self, session_id: str, identity: Identity | None) -> None:
        if handshake := self._seal_for(identity).unwrap(session_id, Handshake):
            self._ended[handshake.connection_id] = handshake.expires
        if len(self._ended) > MAX_REMEMBERED:
            # To forget one safely, refuse all that are as old: their clients initialize again.
            self._forgotten_until = max(self._forgotten_until, self._ended.popitem(last=False)[1])

    def _seal_for(self, identity: Identity | None) -> Seal:
        return Seal(self._key, "Mcp-Session-Id", identity)


def _needed(capabilities: dict[str, Any], extensions: Collection[str]) -> dict[str, Any]:
    """Only what the server looks at, so that the id fits in a header whatever the client sent."""
    wanted = {"elicitation": ("form", "url"), "sampling": (), "roots": (), "extensions": extensions}
    return {
        name: {key: {} for key in keys if key in capabilities[name]}
        for name, keys in wanted.items()
        if isinstance(capabilities.get(name), dict)
    }
