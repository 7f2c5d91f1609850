"""Carry a handler's questions and answers through the client, from one round to the next.

Under 2026-07-28 the server keeps nothing between the rounds of a request. See the
specification's "Multi Round-Trip Requests", server requirements 4 and 5.
"""

import time

import msgspec

from thinkserver.protocol.call import Call
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.sealing import Seal
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

LIFETIME_SECONDS = 3600


class RequestState(msgspec.Struct):
    """Questions are known by a digest of their name and content."""

    asked: list[str] = []
    """In the last round."""
    answers: JsonObject = {}
    """From the rounds before it."""
    expires: int = msgspec.field(default_factory=lambda: int(time.time()) + LIFETIME_SECONDS)


def seal(call: Call, state: RequestState) -> str:
    return _seal_for(call).wrap(state)


def unseal(call: Call, sealed: str | None) -> RequestState:
    state = _seal_for(call).unwrap(sealed, RequestState) if sealed else RequestState()
    if state is None:
        raise RpcError(INVALID_PARAMS, "requestState was not issued here for this request and user")
    if state.expires < time.time():
        raise RpcError(INVALID_PARAMS, "requestState has expired; send the request afresh")
    return state


def _seal_for(call: Call) -> Seal:
    subject = [call.params.get(key) or None for key in ("name", "uri", "arguments")]
    return Seal(call.state_key, [call.request.method, *subject], call.channel.identity)
