"""Values that a client keeps for the server, and can read but not change."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TypeVar

import msgspec

from thinkserver.protocol.client import Identity

T = TypeVar("T")


class Seal:
    """What it signs is valid only for the same key, purpose, user and project."""

    def __init__(self, key: bytes, purpose: object, identity: Identity | None) -> None:
        self._key = key
        self._binding = msgspec.json.encode([purpose, owner_of(identity)], order="sorted")

    def wrap(self, value: object) -> str:
        payload = urlsafe_b64encode(msgspec.json.encode(value))
        return (payload + b"." + self._signature(payload)).decode()

    def unwrap(self, sealed: str, shape: type[T]) -> T | None:
        payload, _, signature = sealed.encode().rpartition(b".")
        if not hmac.compare_digest(signature, self._signature(payload)):
            return None
        return msgspec.json.decode(urlsafe_b64decode(payload), type=shape)

    def _signature(self, payload: bytes) -> bytes:
        return hmac.new(self._key, self._binding + payload, "sha256").hexdigest().encode()


def owner_of(identity: Identity | None) -> tuple[str, str | None] | None:
    """`read_only` is left out: a user's rights may change from one token to the next."""
    return None if identity is None else (identity.user, identity.project)
