"""One request on its way through the server, and the ways in which a handler can end it."""

from typing import Any, Literal, TypeVar, get_args

import msgspec

from thinkserver.protocol.client import Channel, ClientState
from thinkserver.protocol.revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, VERSION_KEY, Revision
from thinkserver.wire.messages import INVALID_PARAMS, Request, RpcError

T = TypeVar("T")

LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
LOG_LEVELS: tuple[str, ...] = get_args(LogLevel)

# With the hook, 1e999 becomes infinity and fails as an argument, not as the whole request.
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode


class ToolError(Exception):
    """Raise it in a tool to answer with `isError`. The model reads the message.

    For any other request it becomes a JSON-RPC error with that message.
    """


class RefusedError(ToolError):
    """The cause lies with the request, so as a JSON-RPC error it is no internal one."""


class Meta(msgspec.Struct, frozen=True):
    version: str | None = msgspec.field(default=None, name=VERSION_KEY)
    capabilities: dict[str, Any] | None = msgspec.field(default=None, name=CAPABILITIES_KEY)
    log_level: str | None = msgspec.field(default=None, name=LOG_LEVEL_KEY)
    progress_token: str | int | float | None = msgspec.field(default=None, name="progressToken")


_NO_META = Meta()


class UriParams(msgspec.Struct):
    uri: str


class _Paged(msgspec.Struct):
    cursor: str | None = None


class InputRequired(BaseException):
    """Ends this round of a request. Not an Exception, so that no handler swallows it."""

    def __init__(self, requests: dict[str, Any], state: str) -> None:
        self.result = {
            "resultType": "input_required",
            "inputRequests": requests,
            "requestState": state,
        }


class Call(msgspec.Struct):
    request: Request
    params: dict[str, Any]
    meta: Meta
    revision: Revision
    client: ClientState
    channel: Channel
    state_key: bytes
    answers: dict[str, Any] = {}
    """What the client has answered so far in this round, by the digest of each question."""

    @property
    def client_capabilities(self) -> dict[str, Any]:
        return (self.meta.capabilities or {}) if self.revision.modern else self.client.capabilities

    def client_has_extension(self, extension: str) -> bool:
        declared = self.client_capabilities.get("extensions")
        return isinstance(declared, dict) and extension in declared

    def read(self, shape: type[T]) -> T:
        return _convert(self.params, shape)

    def cursor(self) -> str | None:
        return self.read(_Paged).cursor or None

    def refuse_cursor(self) -> None:
        """For a list that always fits on one page."""
        if self.cursor():
            raise invalid_cursor()


def invalid_cursor() -> RpcError:
    return RpcError(INVALID_PARAMS, "The cursor is not one that this server gave out")


def decode_params(request: Request) -> tuple[dict[str, Any], Meta]:
    if request.decoded is None:
        try:
            params = _decode_object(request.params)
        except msgspec.DecodeError as error:
            raise RpcError(INVALID_PARAMS, f"Invalid params: {error}") from None
        meta = params.get("_meta")
        request.decoded = params, _NO_META if meta is None else _convert(meta, Meta, "_meta")
    decoded: tuple[dict[str, Any], Meta] = request.decoded
    return decoded


def _convert(value: object, shape: type[T], name: str = "params") -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_PARAMS, f"Invalid {name}: {error}") from None


def check_log_level(level: str) -> str:
    if level not in LOG_LEVELS:
        raise RpcError(INVALID_PARAMS, f"The log level must be one of {', '.join(LOG_LEVELS)}")
    return level
