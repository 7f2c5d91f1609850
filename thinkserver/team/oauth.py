"""An OAuth resource server: it checks the tokens that an issuer gave out, and gives out none."""

import math
import re
import time
from collections import OrderedDict
from typing import Any
from urllib.parse import urlsplit

import jwt

from thinkserver.log import Log
from thinkserver.protocol.client import Identity
from thinkserver.team.issuer_keys import ALGORITHMS, IssuerKeys, check_secure
from thinkserver.team.routes import MCP_PATH, METADATA_PATH
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects.locating import canonical_name
from thinkserver.transports.http.request import Event, HttpError

_CLOCK_LEEWAY_SECONDS = 60
"""An issuer whose clock runs a moment ahead would have its new tokens refused."""
# With no colon and no leading slash, it is never the name of somebody's folder.
_PROJECT = r"(?!\.)(?=.{1,255}\Z)[\w.~+@-]+(?:/[\w.~+@-]+)*"
_PLAIN_URL = r"[\w.~%+:/\[\]-]+"
_MINUTE = 60


class RateLimit:
    """A minute's worth may come at once, and the allowance then refills evenly. For one thread."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()
        """Each user's allowance and when it was counted, the longest ago first."""

    def wait_for(self, user: str) -> float:
        """0 if a request may be made now, which it counts. Otherwise the seconds until one may."""
        now, per_second = time.monotonic(), self.per_minute / _MINUTE
        while self._left and next(iter(self._left.values()))[1] < now - _MINUTE:
            self._left.popitem(last=False)  # its allowance is full again
        left, counted_at = self._left.pop(user, (self.per_minute, now))
        left = min(self.per_minute, left + (now - counted_at) * per_second)
        self._left[user] = (left - 1 if left >= 1 else left, now)
        return max(0, 1 - left) / per_second


class ResourceServer:
    def __init__(
        self,
        issuer: str,
        public_url: str,
        *,
        audience: str | None,
        claim: str | None,
        rate_limit: int,
        log: Log,
    ) -> None:
        """Raises ValueError for a URL that cannot serve."""
        for url in (issuer, public_url):
            if not re.fullmatch(_PLAIN_URL, url, re.ASCII):
                raise ValueError("the URLs must be ASCII, with no user, query or fragment")
            check_secure(url)
        parts = urlsplit(public_url)
        self.host = parts.netloc.lower()
        self.origin = f"{parts.scheme}://{self.host}"
        self._path = parts.path.rstrip("/")
        self._resource = self.origin + self._path
        self._issuer = issuer
        self._keys = IssuerKeys(issuer, log)
        self._claims = ["scope", claim] if claim else ["scope"]
        self._audiences = [self._resource, audience] if audience else [self._resource]
        self._limit = RateLimit(rate_limit)
        self._log = log

    def metadata(self, path: str) -> dict[str, object]:
        """RFC 9728's document. `path` is what follows `METADATA_PATH`, and may name a project."""
        path = path.removeprefix(self._path)
        project = _project_in(path)
        return {
            "resource": self.origin + self._endpoint(path),
            "resource_name": "thinkserver",
            "authorization_servers": [self._issuer],
            "scopes_supported": _scopes_for(project or "*"),
            "bearer_methods_supported": ["header"],
        }

    async def identify(self, scope: Event) -> Identity:
        """Raises `HttpError`."""
        path = scope["path"].removeprefix(MCP_PATH)
        project = _project_in(path)
        sent = b",".join(value for name, value in scope["headers"] if name == b"authorization")
        scheme, _, token = sent.partition(b" ")
        if scheme.lower() != b"bearer":
            raise self._challenge(401, "A bearer token is required", path)
        audiences = [*self._audiences, self.origin + self._endpoint(path)]
        try:
            claims = await self._verified(token.strip(), audiences)
        except jwt.PyJWTError as error:
            said = f"The token is not valid: {str(error)[:200]!a}"  # it may quote its header
            raise self._challenge(401, said, path, "invalid_token") from None
        if wait := self._limit.wait_for(claims["sub"]):
            limit = f"The limit is {self._limit.per_minute:,} requests a minute for each user"
            raise HttpError(429, limit, {"retry-after": str(math.ceil(wait))})
        if project is None:
            like = f"{self._resource}/github.com/org/repo"
            raise HttpError(404, f"The endpoint ends in a project's name or origin, as in {like}")
        rights = self._rights(claims, project)
        if not rights:
            self._log.info("call", user=claims["sub"], project=project, outcome="forbidden")
            lacking = f"The token has neither {' nor '.join(_scopes_for(project))}"
            raise self._challenge(403, lacking, path, "insufficient_scope")
        return Identity(claims["sub"], project, read_only="write" not in rights)

    async def _verified(
        self, token: bytes, audiences: list[str], *, anew: bool = False
    ) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        algorithm, key_id = str(header.get("alg")), header.get("kid")
        if algorithm not in ALGORITHMS:
            raise jwt.InvalidAlgorithmError("its algorithm is not allowed")
        if (key := await self._keys.find(key_id, anew=anew)) is None:
            raise jwt.InvalidSignatureError("the issuer has no such key")
        try:
            if algorithm not in key:
                raise jwt.InvalidSignatureError("its algorithm is not its key's")
            claims: dict[str, Any] = jwt.decode(
                token,
                key[algorithm],
                algorithms=[algorithm],
                audience=audiences,
                issuer=[self._issuer],
                leeway=_CLOCK_LEEWAY_SECONDS,
                options={"require": ["exp", "sub"], "verify_iat": False},
            )
        except jwt.InvalidSignatureError:
            if key_id or anew:
                raise
            # With no id, this is the only sign of a rotation.
            return await self._verified(token, audiences, anew=True)
        if int(claims["exp"]) <= time.time():  # the leeway must not lengthen its life
            raise jwt.ExpiredSignatureError("it has expired")
        if not 0 < len(claims["sub"]) <= MAX_NAME_LENGTH:
            raise jwt.InvalidTokenError("its subject is empty or too long")
        return claims

    def _rights(self, claims: dict[str, Any], project: str) -> set[str]:
        rights = set()
        for name in self._claims:
            held = _claim(claims, name)
            granted = held.split() if isinstance(held, str) else held
            for each in granted if isinstance(granted, list) else ():
                found = re.fullmatch(r"think:(read|write):(.+)", str(each))
                if found and canonical_name(found[2]) in (project, "*"):
                    rights.add(found[1])
        return rights

    def _endpoint(self, path: str) -> str:
        """Its public path, spelt as the client spelt it: a strict one compares the two."""
        return self._path + (path if path.startswith("/") and _project_in(path) else "")

    def _challenge(
        self, status: int, message: str, path: str, error: str | None = None
    ) -> HttpError:
        fields = {
            "error": error,
            "resource_metadata": f"{self.origin}{METADATA_PATH}{self._endpoint(path)}",
            "scope": " ".join(_scopes_for(_project_in(path) or "*")),
        }
        challenge = ", ".join(f'{name}="{value}"' for name, value in fields.items() if value)
        return HttpError(status, message, {"www-authenticate": f"Bearer {challenge}"})


def _claim(claims: object, name: str) -> object:
    """A dot leads into an object, as in `realm_access.roles`, or is part of a name, as in a URL."""
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    outer = (key for key in claims if name.startswith(f"{key}."))
    return next(filter(None, (_claim(claims[key], name[len(key) + 1 :]) for key in outer)), None)


def _project_in(path: str) -> str | None:
    name = path.removeprefix("/").removesuffix("/")
    return canonical_name(name) if re.fullmatch(_PROJECT, name, re.ASCII) else None


def _scopes_for(project: str) -> list[str]:
    """Both, so that a user who may only read is still granted one."""
    return [f"think:write:{project}", f"think:read:{project}"]
