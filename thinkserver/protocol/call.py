"""One request on its way through the server."""

from functools import partial
from typing import Any, TypeVar

import msgspec

from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.peer import Channel, Peer
from thinkserver.protocol.revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, VERSION_KEY, Revision
from thinkserver.wire.messages import INVALID_PARAMS, Request, RpcError

T = TypeVar("T")

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class Meta(msgspec.Struct, frozen=True):
    version: str | None = msgspec.field(default=None, name=VERSION_KEY)
    capabilities: dict[str, Any] | None = msgspec.field(default=None, name=CAPABILITIES_KEY)
    log_level: str | None = msgspec.field(default=None, name=LOG_LEVEL_KEY)
    progress_token: str | int | float | None = msgspec.field(default=None, name="progressToken")


class _WithMeta(msgspec.Struct):
    meta: Meta | None = msgspec.field(default=None, name="_meta")


_NO_META = Meta()


class UriParams(msgspec.Struct):
    uri: str


class InputRequired(BaseException):
    """Ends this round of a request. Not an Exception, so that no handler swallows it."""

    def __init__(self, requests: dict[str, Any], state: str) -> None:
        self.requests = requests
        self.state = state


class Call(msgspec.Struct):
    request: Request
    meta: Meta
    revision: Revision
    catalog: Catalog
    peer: Peer
    channel: Channel

    @property
    def client_capabilities(self) -> dict[str, Any]:
        return (self.meta.capabilities or {}) if self.revision.modern else self.peer.capabilities

    def params(self, shape: type[T]) -> T:
        return read_params(self.request, shape)

    async def run_blocking(self, function: Any, *arguments: object) -> Any:
        return await self.channel.run(partial(function, *arguments), ordered=False)


def read_params(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(request.params, type=shape)
    except msgspec.DecodeError as error:
        raise RpcError(INVALID_PARAMS, f"Invalid params: {error}") from None


def read_meta(request: Request) -> Meta:
    return read_params(request, _WithMeta).meta or _NO_META


def check_log_level(level: str) -> str:
    if level not in LOG_LEVELS:
        raise RpcError(INVALID_PARAMS, f"The log level must be one of {', '.join(LOG_LEVELS)}")
    return level
