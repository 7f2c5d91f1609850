"""The headers that mirror a 2026-07-28 request's body, and the status that its reply gets."""

import base64
from collections.abc import Mapping
from typing import Any

from thinkserver.protocol import revisions
from thinkserver.protocol.revisions import HEADER_MISMATCH, REVISIONS
from thinkserver.wire import messages
from thinkserver.wire.messages import Reply, RpcError

VERSION_HEADER = "mcp-protocol-version"
SESSION_HEADER = "mcp-session-id"

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_MALFORMED = {messages.PARSE_ERROR: 400, messages.INVALID_REQUEST: 400}
_MODERN_STATUS = _MALFORMED | {
    messages.INVALID_PARAMS: 400,
    messages.METHOD_NOT_FOUND: 404,
    HEADER_MISMATCH: 400,
    revisions.MISSING_CAPABILITY: 400,
    revisions.UNSUPPORTED_VERSION: 400,
}


def needs_no_session(version: str | None) -> bool:
    """An unknown version counts too: it gets -32022, and no demand for a handshake."""
    return version is not None and (version not in REVISIONS or REVISIONS[version].modern)


def check_mirrored(
    headers: Mapping[str, str], method: str, params: dict[str, Any], version: str
) -> None:
    """A proxy may route on the headers, so they must say what the body says."""
    expected: dict[str, object] = {VERSION_HEADER: version}
    if version in REVISIONS:
        expected["mcp-method"] = method
        if key := _NAMED_BY.get(method):
            expected["mcp-name"] = params.get(key)
    for name, value in expected.items():
        if name not in headers:
            raise RpcError(HEADER_MISMATCH, f"The {name} header is missing")
        if (_decoded(headers[name]) if name == "mcp-name" else headers[name]) != value:
            raise RpcError(HEADER_MISMATCH, f"The {name} header does not match the body")


def status_of(reply: Reply | list[Reply], *, modern: bool) -> int:
    """In the handshake era 404 means that the session is over, so most errors travel as 200."""
    if isinstance(reply, list) or reply.error is None:
        return 200
    return (_MODERN_STATUS if modern else _MALFORMED).get(reply.error.code, 200)


def _decoded(value: str) -> str:
    try:
        if value.startswith("=?base64?") and value.endswith("?="):
            return base64.b64decode(value[len("=?base64?") : -len("?=")], validate=True).decode()
    except ValueError:
        raise RpcError(HEADER_MISMATCH, "The mcp-name header is not valid Base64") from None
    return value
