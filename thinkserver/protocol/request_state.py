"""Carry a handler's earlier answers through the client, which must not be able to change them.

Under 2026-07-28 the server keeps nothing between the rounds of a request. See the
specification's "Multi Round-Trip Requests", server requirements 4 and 5.
"""

import base64
import hmac
import time

import msgspec

from thinkserver.protocol.call import Call
from thinkserver.protocol.content import JsonObject
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

LIFETIME_SECONDS = 3600


class _State(msgspec.Struct):
    expires: int
    answers: JsonObject


def seal(call: Call, answers: JsonObject) -> str:
    state = _State(int(time.time()) + LIFETIME_SECONDS, answers)
    payload = base64.urlsafe_b64encode(msgspec.json.encode(state))
    return (payload + b"." + _signature(call, payload)).decode()


def unseal(call: Call, sealed: str) -> JsonObject:
    payload, _, signature = sealed.encode().rpartition(b".")
    if not hmac.compare_digest(signature, _signature(call, payload)):
        raise RpcError(INVALID_PARAMS, "requestState was not issued here for this request")
    state = msgspec.json.decode(base64.urlsafe_b64decode(payload), type=_State)
    if state.expires < time.time():
        raise RpcError(INVALID_PARAMS, "requestState has expired; send the request afresh")
    return state.answers


def _signature(call: Call, payload: bytes) -> bytes:
    subject = [call.params.get(key) or None for key in ("name", "uri", "arguments")]
    request = [call.request.method, *subject]
    signed = msgspec.json.encode(request, order="sorted") + payload
    return hmac.new(call.state_key, signed, "sha256").hexdigest().encode()
