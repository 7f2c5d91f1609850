"""The keys with which an OAuth issuer signs its tokens."""

import asyncio
import math
import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import jwt
import msgspec

from thinkserver.log import Log
from thinkserver.team.single_flight import SingleFlight
from thinkserver.transports.http.access import is_loopback
from thinkserver.transports.http.request import HttpError
from thinkserver.version import __version__

T = TypeVar("T")

FRESH_SECONDS = 300
ALGORITHMS = {
    "EdDSA",
    *(kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")),
}
"""Only those with a public key: with any other, whoever can check a token could make one."""

_PAUSE_SECONDS = 1
"""Between two fetches, so that tokens with made-up key ids cannot flood the issuer."""
_TIMEOUT_SECONDS = 3
_MOST_BYTES = 1024 * 1024
_HEADERS = {"User-Agent": f"thinkserver/{__version__}"}  # some issuers refuse urllib's own


class _Metadata(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


Key = dict[str, jwt.PyJWK]
"""One key, for each algorithm that it may be used with."""


class IssuerKeys:
    """Fetched on a thread, when first needed. While the issuer is down, the last ones serve."""

    def __init__(self, issuer: str, log: Log) -> None:
        self._issuer = issuer
        self._log = log
        self._keys: dict[str | None, Key] = {}
        self._tried_at = -math.inf
        self._refresh = SingleFlight(self._try_fetching)

    async def find(self, key_id: str | None, *, anew: bool = False) -> Key | None:
        """An unknown id is looked for anew, as it may come from a rotation."""
        if anew or key_id not in self._keys or time.monotonic() - self._tried_at > FRESH_SECONDS:
            is_current = await self._refresh()
            if not is_current and key_id not in self._keys:
                raise HttpError(503, "The issuer's keys cannot be fetched", {"retry-after": "5"})
        return self._keys.get(key_id)

    async def _try_fetching(self) -> bool:
        await asyncio.sleep(max(0, self._tried_at + _PAUSE_SECONDS - time.monotonic()))
        try:
            self._keys = await asyncio.to_thread(self._fetch)
        except (OSError, HTTPException, ValueError, msgspec.DecodeError) as error:
            self._log.warning("issuer's keys not fetched", issuer=self._issuer, cause=str(error))
            return False
        finally:
            self._tried_at = time.monotonic()
        return True

    def _fetch(self) -> dict[str | None, Key]:
        metadata = self._metadata()
        if metadata.issuer != self._issuer:
            raise ValueError(f"it calls itself {metadata.issuer}: give exactly that")
        published = _get(metadata.jwks_uri, _KeySet).keys
        usable = [(it.get("kid"), key) for it in published if (key := _signing_key(it))]
        if not usable:
            raise ValueError("it publishes no key for an algorithm that is allowed")
        if len(usable) == 1:  # then a token need not name it
            usable.append((None, usable[0][1]))
        return {key_id: key for key_id, key in usable if isinstance(key_id, str | None)}

    def _metadata(self) -> _Metadata:
        """From where RFC 8414 puts it, else from either place of OpenID Connect's."""
        parts = urlsplit(self._issuer)
        origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")
        for url in (
            f"{origin}/.well-known/oauth-authorization-server{path}",
            f"{origin}/.well-known/openid-configuration{path}",
            f"{origin}{path}/.well-known/openid-configuration",
        ):
            with suppress(HTTPError, msgspec.DecodeError):
                return _get(url, _Metadata)
        raise ValueError("it publishes no metadata with a jwks_uri under /.well-known/")


def _get(url: str, shape: type[T]) -> T:
    request = Request(check_secure(url), headers=_HEADERS)
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
        check_secure(response.url)  # it may have been redirected
        return msgspec.json.decode(response.read(_MOST_BYTES), type=shape)


def _signing_key(published: dict[str, Any]) -> Key:
    """One that names no algorithm serves all of its kind. It is empty if it serves none."""
    key = {}
    for algorithm in ALGORITHMS:
        if published.get("use", "sig") == "sig" and published.get("alg", algorithm) == algorithm:
            with suppress(jwt.PyJWTError, ValueError, TypeError):
                key[algorithm] = jwt.PyJWK(published, algorithm)
    return key


def check_secure(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and is_loopback(parts.hostname)
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError(f"{url} must start with https://, or with http:// on loopback")
    return url
