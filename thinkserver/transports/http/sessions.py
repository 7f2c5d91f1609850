"""HTTP sessions: handshake-era connections, held together by the Mcp-Session-Id header."""

import secrets
import time

from thinkserver.transports.http.request import HttpError
from thinkserver.transports.scheduler import Scheduler

MAX_SESSIONS = 1000
IDLE_SECONDS = 4 * 3600


class HttpSessions:
    """Expiry is seen to as requests come, so no timer or task outlives them."""

    def __init__(self, limit: int = MAX_SESSIONS, idle_seconds: float = IDLE_SECONDS) -> None:
        if limit < 1 or idle_seconds <= 0:
            raise ValueError("max_sessions and session_idle_seconds must be above 0")
        self._limit = limit
        self._idle_seconds = idle_seconds
        self._open: dict[str, tuple[Scheduler, float]] = {}
        """With the time of last use, and in that order."""

    async def add(self, scheduler: Scheduler) -> str:
        await self._expire()
        while len(self._open) >= self._limit:
            # Few clients end their sessions, so at the limit the stalest idle one makes room.
            idle = next((key for key, (held, _) in self._open.items() if not held.tasks), None)
            if idle is None:
                raise HttpError(503, f"All {self._limit} sessions are busy", {"retry-after": "5"})
            await self.end(idle)
        session_id = secrets.token_urlsafe(24)
        self._open[session_id] = scheduler, time.monotonic()
        return session_id

    async def use(self, session_id: str) -> Scheduler:
        await self._expire()
        if session_id not in self._open:
            raise HttpError(404, "The session is unknown or has expired: send initialize again")
        self.touch(session_id)
        return self._open[session_id][0]

    def touch(self, session_id: str) -> None:
        if held := self._open.pop(session_id, None):
            self._open[session_id] = held[0], time.monotonic()

    async def end(self, session_id: str) -> None:
        if held := self._open.pop(session_id, None):
            await held[0].close()

    async def end_all(self) -> None:
        for session_id in list(self._open):
            await self.end(session_id)

    async def _expire(self) -> None:
        cutoff = time.monotonic() - self._idle_seconds
        while self._open:
            session_id, (scheduler, used) = next(iter(self._open.items()))
            if used >= cutoff:
                return
            if scheduler.tasks:
                self.touch(session_id)
            else:
                await self.end(session_id)
