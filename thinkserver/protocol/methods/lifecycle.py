"""Meeting a client: `initialize` in the handshake era, `server/discover` after it."""

from typing import Any

import msgspec

from thinkserver.protocol.call import Call, check_log_level
from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.revisions import SUPPORTED, Revision, negotiate


class _Initialize(msgspec.Struct, rename="camel"):
    protocol_version: str
    capabilities: dict[str, Any] | None = None


class _SetLevel(msgspec.Struct):
    level: str


async def initialize(call: Call) -> JsonObject:
    params = call.read(_Initialize)
    revision = call.peer.negotiated = call.peer.latest = negotiate(params.protocol_version)
    call.peer.capabilities = params.capabilities or {}
    return present(
        protocolVersion=revision.version,
        capabilities=_capabilities(revision),
        serverInfo=call.catalog.identity,
        instructions=call.catalog.instructions,
    )


async def discover(call: Call) -> JsonObject:
    return present(
        supportedVersions=SUPPORTED,
        capabilities=_capabilities(call.revision),
        instructions=call.catalog.instructions,
    )


async def ping(call: Call) -> JsonObject:
    return {}


async def set_log_level(call: Call) -> JsonObject:
    call.peer.log_level = check_log_level(call.read(_SetLevel).level)
    return {}


def _capabilities(revision: Revision) -> JsonObject:
    return present(
        tools={},
        prompts={},
        resources={"subscribe": True},
        logging={},
        completions={} if revision.completions_capability else None,
    )
