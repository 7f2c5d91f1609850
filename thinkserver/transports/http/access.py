"""Who may talk to the endpoint: its peer, Host and Origin, the bearer token, and `identify`."""

import hmac
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from thinkserver.protocol.client import Identity
from thinkserver.transports.http.request import Event, HttpError, HttpRequest

Identify = Callable[[Event], Awaitable[Identity | None]]
"""From an ASGI scope to its user, or to None for a 401."""

ANY_HOST = "*"
_CHALLENGE = {"www-authenticate": "Bearer"}


@lru_cache(maxsize=32)
def is_loopback(host: str | None) -> bool:
    try:
        # A socket that listens on both families gives an IPv4 peer with this prefix.
        return host == "localhost" or ip_address((host or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(
        self,
        token: str | None,
        hosts: Iterable[str],
        origins: Iterable[str],
        identify: Identify | None = None,
    ) -> None:
        if token is not None and not token.strip():
            raise ValueError("The token must not be empty")
        if isinstance(hosts, str) or isinstance(origins, str):
            raise TypeError("allowed_hosts and allowed_origins are lists of strings")
        self._identify = identify
        self._token = token and token.strip().encode()
        self._hosts = {_hostname(f"//{host}") for host in hosts} - {None}
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._is_local_only = not (self._token or self._hosts or identify)

    async def admit(self, request: HttpRequest) -> Identity | None:
        """Raises `HttpError`. None means that this endpoint has no users."""
        # Any client but a browser can write what it likes in Host, so the peer is checked too.
        peer, _ = request.scope.get("client") or (None, None)
        if self._is_local_only and not is_loopback(peer):
            raise HttpError(
                403, "With no token, identify or allowed_hosts, only loopback peers are served"
            )
        self._check(request.headers)
        if self._identify is None:
            return None
        identity = await self._identify(request.scope)
        if identity is None:
            raise HttpError(401, "Authentication is required", _CHALLENGE)
        if not isinstance(identity, Identity):
            raise TypeError(f"identify must return an Identity or None, not {type(identity)}")
        return identity

    def _check(self, headers: Mapping[str, str]) -> None:
        # A web page that rebinds its own name to this machine fails on the Host header.
        host = _hostname(f"//{headers.get('host', '')}")
        if not (is_loopback(host) or self._hosts & {host, ANY_HOST}):
            raise HttpError(403, "The Host header names a host that is not allowed")
        origin = headers.get("origin")
        is_listed = origin is None or origin.lower() in self._origins
        if not (is_listed or is_loopback(_hostname(origin))):
            raise HttpError(403, "The Origin header names an origin that is not allowed")
        if self._token:
            scheme, _, sent = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(sent.strip().encode("latin-1"), self._token)
            if not (matches and scheme.lower() == "bearer"):
                raise HttpError(401, "A bearer token is required", _CHALLENGE)


@lru_cache(maxsize=32)
def _hostname(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises for "localhost:80.example.com"
    except ValueError:
        return None
    return None if "@" in parts.netloc or parts.path else parts.hostname
