"""HTTP sessions: handshake-era connections, held together by the Mcp-Session-Id header.

A signed id carries what the handshake settled, so any process with the same key can take it up. No
process can see another's activity, so such an id has a fixed time after which nobody else does.
"""

import asyncio
import secrets
import time
from collections import OrderedDict
from collections.abc import Collection
from typing import Any

import msgspec

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState, Identity
from thinkserver.protocol.revisions import REVISIONS
from thinkserver.protocol.sealing import Seal, owner_of
from thinkserver.transports.http.request import HttpError
from thinkserver.transports.scheduler import Scheduler

MAX_REMEMBERED = 50_000
MAX_SESSIONS = 1000
IDLE_SECONDS = 4 * 3600
IDLE_PERIODS_PER_ID = 6
"""How long a signed id can be taken up: a day, by default."""


class Handshake(msgspec.Struct, frozen=True, array_like=True):
    connection_id: str
    version: str
    capabilities: dict[str, Any]
    expires: float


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
        if handshake is None or handshake.connection_id in self._ended:
            return None
        revision = REVISIONS.get(handshake.version)
        if revision is None or handshake.expires <= max(time.time(), self._forgotten_until):
            return None
        return ClientState(
            remote=True,
            connection_id=handshake.connection_id,
            negotiated=revision,
            latest=revision,
            capabilities=handshake.capabilities,
        )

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


class _Held(msgspec.Struct):
    scheduler: Scheduler
    identity: Identity | None
    last_used: float = msgspec.field(default_factory=time.monotonic)


class HttpSessions:
    """Expiry is seen to as requests come, so no timer or task outlives them.

    With a `shared_key`, it also serves the sessions of other processes that have that key.
    """

    def __init__(
        self,
        catalog: Catalog,
        limit: int = MAX_SESSIONS,
        idle_seconds: float = IDLE_SECONDS,
        shared_key: bytes | None = None,
    ) -> None:
        if limit < 1 or idle_seconds <= 0:
            raise ValueError("max_sessions and session_idle_seconds must be above 0")
        self._catalog = catalog
        self._limit = limit
        self._idle_seconds = idle_seconds
        self._signed: SignedIds | None = None
        self._open: OrderedDict[str, _Held] = OrderedDict()
        """The one that was used longest ago comes first."""
        if shared_key:
            self.share(shared_key)

    def share(self, key: bytes) -> None:
        """For a key that comes later, but before the first session."""
        self._signed = SignedIds(key, IDLE_PERIODS_PER_ID * self._idle_seconds)

    def add(self, scheduler: Scheduler, identity: Identity | None) -> str:
        self._expire()
        if self._signed:
            session_id = self._signed.issue(scheduler.client, identity, self._catalog.extensions)
        else:
            session_id = secrets.token_urlsafe(24)
        self._hold(session_id, scheduler, identity)
        return session_id

    def use(self, session_id: str, identity: Identity | None) -> Scheduler:
        """To anyone but its owner, a session does not exist."""
        self._expire()
        held = self._open.get(session_id) or self._take_up(session_id, identity)
        if held is None or owner_of(held.identity) != owner_of(identity):
            raise HttpError(404, "The HTTP session is unknown or has ended: send initialize again")
        self.touch(session_id)
        return held.scheduler

    def touch(self, session_id: str) -> None:
        if held := self._open.get(session_id):
            held.last_used = time.monotonic()
            self._open.move_to_end(session_id)

    async def end(self, session_id: str) -> None:
        await self._remove(session_id).close()

    async def end_all(self) -> None:
        await asyncio.gather(*(self._remove(each).close() for each in list(self._open)))

    def _take_up(self, session_id: str, identity: Identity | None) -> _Held | None:
        client = self._signed.take_up(session_id, identity) if self._signed else None
        if client is None:
            return None
        held = self._hold(session_id, Scheduler(self._catalog, client), identity)
        held.scheduler.dispatcher.follow_lists(identity)  # its handshake was finished elsewhere
        return held

    def _hold(self, session_id: str, scheduler: Scheduler, identity: Identity | None) -> _Held:
        if len(self._open) >= self._limit:
            # Few clients end their sessions, so at the limit the stalest idle one makes room.
            idle = next((key for key, held in self._open.items() if not held.scheduler.tasks), None)
            if idle is None:
                problem = f"All {self._limit} HTTP sessions are busy"
                raise HttpError(503, problem, {"retry-after": "5"})
            self._remove(idle).disconnect()
        held = self._open[session_id] = _Held(scheduler, identity)
        return held

    def _remove(self, session_id: str) -> Scheduler:
        held = self._open.pop(session_id)
        if self._signed:
            self._signed.revoke(session_id, held.identity)
        return held.scheduler

    def _expire(self) -> None:
        cutoff = time.monotonic() - self._idle_seconds
        while self._open:
            session_id, held = next(iter(self._open.items()))
            if held.last_used >= cutoff:
                return
            if held.scheduler.tasks:
                self.touch(session_id)
            else:
                self._remove(session_id).disconnect()
