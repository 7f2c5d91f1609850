"""JSON-RPC 2.0 envelopes. Ids and params stay raw: one is echoed, the other decoded later."""

import re
from typing import Any

import msgspec
from msgspec import Raw

from thinkserver.lenient import json_text
from thinkserver.wire.framing import Flaw, Oversized

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

NULL_ID = Raw(b"null")

_ABSENT = Raw()
_NO_PARAMS = Raw(b"{}")
_STRING = rb'"(?:[^"\\]|\\.)*"'
_SCALAR_MEMBER = rb"\s*%b\s*:\s*(?:%b|[\w.+-]+)\s*" % (_STRING, _STRING)
_TOO_DEEP = f"JSON nests deeper than the limit of {json_text.MAX_NESTING} levels"


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class Request(msgspec.Struct):
    id: Raw
    method: str
    params: Raw
    decoded: Any = None
    """What was made of `params`, kept so that they are decoded once."""


class Notification(msgspec.Struct):
    method: str
    params: Raw


class Response(msgspec.Struct):
    """The client's answer to a request of ours."""

    id: Raw
    result: Raw
    """Empty if it answered with an error."""


class Malformed(msgspec.Struct):
    code: int
    problem: str
    id: Raw | None = None


Message = Request | Notification | Response | Malformed


class ErrorObject(msgspec.Struct, omit_defaults=True):
    code: int
    message: str
    data: Any = None


class Reply(msgspec.Struct, omit_defaults=True):
    jsonrpc: str
    id: Raw | None = None
    result: Any = None
    error: ErrorObject | None = None

    @classmethod
    def failure(cls, request_id: Raw | None, code: int, text: str, data: object = None) -> "Reply":
        return cls("2.0", request_id, error=ErrorObject(code, text, data))


class _Envelope(msgspec.Struct):
    jsonrpc: Any = None
    method: Any = msgspec.UNSET
    id: Raw = _ABSENT
    params: Raw = _ABSENT
    result: Raw = _ABSENT
    error: Raw = _ABSENT


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_batch = msgspec.json.Decoder(list[Raw]).decode
encode = msgspec.json.Encoder().encode


def encode_reply(reply: Reply | list[Reply]) -> bytes:
    """A handler can return text that has no UTF-8 form. Its request is still owed an answer."""
    if isinstance(reply, list):
        return b"[%b]" % b",".join(map(encode_reply, reply))
    try:
        return encode(reply)
    except UnicodeEncodeError:
        problem = "The result holds a lone surrogate, which is not text"
        return encode(Reply.failure(reply.id, INTERNAL_ERROR, problem))


def encode_call(method: str, params: object, request_id: str | None = None) -> bytes:
    """Encode a request, or without an id a notification."""
    identity = {} if request_id is None else {"id": request_id}
    return encode({"jsonrpc": "2.0", **identity, "method": method, "params": params})


def parse(body: bytes | Oversized | Flaw) -> Message | list[Message]:
    """Read one frame's body. Never raises: what is wrong comes back as `Malformed`."""
    if isinstance(body, Oversized):
        return Malformed(INVALID_REQUEST, Flaw.TOO_LARGE.value, _id_of_oversized(body))
    if isinstance(body, Flaw):
        return Malformed(PARSE_ERROR, body.value)
    try:
        try:
            body.decode()  # msgspec does not check for UTF-8 inside Raw
            return _parse_json(body)
        except (UnicodeDecodeError, msgspec.DecodeError):
            return _parse_json(json_text.repair(body))
    except msgspec.DecodeError as error:
        return Malformed(PARSE_ERROR, f"Parse error: {error}")
    except RecursionError:
        return Malformed(INVALID_REQUEST, _TOO_DEEP)


def id_key(request_id: Raw) -> object:
    """An id's value, to match two spellings of it."""
    try:
        return json_text.decode(bytes(request_id))
    except msgspec.DecodeError:  # an integer too long for Python to read
        return bytes(request_id)


def _id_of_oversized(body: Oversized) -> Raw | None:
    """Hosts write the id before the params or after them, and wait for a reply that has it."""
    before = re.match(rb"\s*\{(?:%b,)*" % _SCALAR_MEMBER, body.head)
    after = re.search(rb"(?:,%b)*\}\s*\Z" % _SCALAR_MEMBER, body.tail)
    if before is None or after is None:
        return None
    envelope = parse(before[0] + b'"params":{}' + after[0])
    return envelope.id if isinstance(envelope, Request) else None


def _parse_json(body: bytes) -> Message | list[Message]:
    if not body.lstrip().startswith(b"["):
        return _parse_message(body)
    batch = [_parse_message(bytes(each)) for each in _decode_batch(body)]
    return batch or Malformed(INVALID_REQUEST, "A batch must not be empty")


def _parse_message(body: bytes) -> Message:
    try:
        envelope = _decode_envelope(body)
    except msgspec.ValidationError:
        msgspec.json.decode(body, type=Raw)  # raises if this is not JSON at all
        return Malformed(INVALID_REQUEST, "A message must be a JSON object")
    if envelope.method is msgspec.UNSET and (envelope.result or envelope.error):
        return Response(envelope.id, envelope.result)
    if problem := _envelope_problem(envelope, body):
        readable = envelope.id and bytes(envelope.id)[0] in b'"-0123456789'
        return Malformed(INVALID_REQUEST, problem, envelope.id if readable else None)
    params = envelope.params if envelope.params and envelope.params != NULL_ID else _NO_PARAMS
    if envelope.id:
        return Request(envelope.id, envelope.method, params)
    return Notification(envelope.method, params)


def _envelope_problem(envelope: _Envelope, body: bytes) -> str | None:
    if envelope.jsonrpc != "2.0":
        return 'jsonrpc must be "2.0"'
    if not isinstance(envelope.method, str):
        return "method must be a string"
    if not (token := bytes(envelope.id)):
        return None  # a notification is never answered, whatever its params
    if not (token.isdigit() or token.startswith(b'"') or _is_whole_number(token)):
        return "id must be a string or an integer"
    if envelope.params and bytes(envelope.params)[0] not in b"{[n":
        return "params must be an object"
    return _TOO_DEEP if json_text.nests_too_deep(body) else None


def _is_whole_number(token: bytes) -> bool:
    is_number = token[0] in b"-0123456789"
    return is_number and (token[1:].isdigit() or float(token).is_integer())
