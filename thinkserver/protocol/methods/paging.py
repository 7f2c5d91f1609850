"""The cursor of a list request."""

import msgspec

from thinkserver.protocol.call import Call
from thinkserver.wire.messages import INVALID_PARAMS, RpcError


class _Paged(msgspec.Struct):
    cursor: str | None = None


def cursor_of(call: Call) -> str | None:
    return call.read(_Paged).cursor or None


def invalid_cursor() -> RpcError:
    return RpcError(INVALID_PARAMS, "The cursor is not one that this server gave out")


def refuse_cursor(call: Call) -> None:
    """For a list that always fits on one page."""
    if cursor_of(call):
        raise invalid_cursor()
