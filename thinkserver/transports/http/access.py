"""Who may talk to the endpoint: the Host and Origin checks, and the bearer token."""

import hmac
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from thinkserver.transports.http.request import HttpError

ANY_HOST = "*"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, token: str | None, hosts: Iterable[str], origins: Iterable[str]) -> None:
        if token is not None and not token.strip():
            raise ValueError("The token must not be empty")
        if isinstance(hosts, str) or isinstance(origins, str):
            raise TypeError("allowed_hosts and allowed_origins are lists of strings")
        self._token = token and token.strip().encode()
        self._hosts = {_hostname(f"//{host}") for host in hosts} - {None}
        self._origins = {origin.lower().rstrip("/") for origin in origins}

    def check(self, headers: Mapping[str, str]) -> None:
        """Raises `HttpError`. A page that rebinds its own name to this machine fails here."""
        host = _hostname(f"//{headers.get('host', '')}")
        if not (is_loopback(host) or self._hosts & {host, ANY_HOST}):
            raise HttpError(403, "The Host header names a host that is not allowed")
        origin = headers.get("origin")
        if origin is not None and not self._allows_origin(origin):
            raise HttpError(403, "The Origin header names an origin that is not allowed")
        if self._token:
            scheme, _, sent = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(sent.strip().encode("latin-1"), self._token)
            if not (matches and scheme.lower() == "bearer"):
                raise HttpError(401, "A bearer token is required", {"www-authenticate": "Bearer"})

    def _allows_origin(self, origin: str) -> bool:
        return is_loopback(_hostname(origin)) or origin.lower() in self._origins


def _hostname(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises for "localhost:80.example.com"
    except ValueError:
        return None
    return None if "@" in parts.netloc or parts.path else parts.hostname
