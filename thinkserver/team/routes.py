"""The paths that the HTTP command serves, and whether the store behind them answers."""

import asyncio
from collections.abc import Callable

import msgspec

from thinkserver.log import Log
from thinkserver.team.single_flight import SingleFlight
from thinkserver.thinking.model.errors import StoreError
from thinkserver.transports.http.app import HttpApp
from thinkserver.transports.http.request import Event, HttpError, HttpRequest, Receive, Send

MCP_PATH = "/mcp"
HEALTH_PATH = "/healthz"
METADATA_PATH = "/.well-known/oauth-protected-resource"


class Health:
    """Anyone may ask, so one probe runs at a time, and only the log learns the cause."""

    def __init__(self, probe: Callable[[], object], log: Log, *, is_ready: bool) -> None:
        """`probe` blocks, and raises `StoreError`."""
        self.is_ready = is_ready
        """False while the server needs something that only a good probe brings."""
        self.is_good = SingleFlight(self._check)
        self._probe = probe
        self._log = log
        self._cause: str | None = None

    async def _check(self) -> bool:
        try:
            await asyncio.to_thread(self._probe)
            self._cause, self.is_ready = None, True
        except StoreError as error:
            if self._cause != str(error):
                self._log.warning("store does not answer", cause=str(error))
            self._cause = str(error)
        return self._cause is None


class Routes:
    """With `metadata`, users log in, and the endpoint's path goes on with a project."""

    def __init__(
        self, endpoint: HttpApp, health: Health, metadata: Callable[[str], object] | None
    ) -> None:
        self._endpoint = endpoint
        self._health = health
        self._metadata = metadata

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._endpoint(scope, receive, send)
        path = scope["path"].rstrip("/")
        is_endpoint = path == MCP_PATH or (self._metadata and path.startswith(f"{MCP_PATH}/"))
        if is_endpoint and (self._health.is_ready or await self._health.is_good()):
            return await self._endpoint(scope, receive, send)
        request = HttpRequest(scope, receive, send)
        if is_endpoint:
            down = "The database cannot be reached. If this was a thought, it was not recorded"
            refusal = HttpError(503, down, {"retry-after": "1"})
        elif path == HEALTH_PATH:
            if await self._health.is_good():
                return await _send_json(request, 200, {"status": "ok", "database": "up"})
            return await _send_json(request, 503, {"status": "failing", "database": "down"})
        elif self._metadata and f"{path}/".startswith(f"{METADATA_PATH}/"):
            metadata = self._metadata(scope["path"].removeprefix(METADATA_PATH))
            return await _send_json(request, 200, metadata)
        else:
            endpoint = f"{MCP_PATH}/PROJECT" if self._metadata else MCP_PATH
            refusal = HttpError(404, f"The MCP endpoint is {endpoint}")
        return await request.refuse(refusal)


async def _send_json(request: HttpRequest, status: int, document: object) -> None:
    request.response_headers["cache-control"] = "no-store"
    await request.respond_json(status, msgspec.json.encode(document))
