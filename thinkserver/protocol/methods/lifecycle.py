"""Meeting a client: `initialize` in the handshake era, `server/discover` after it."""

from typing import Any

import msgspec

from thinkserver.protocol.call import Call, check_log_level
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.revisions import SUPPORTED, Revision, negotiate


class _Initialize(msgspec.Struct, rename="camel"):
    protocol_version: str
    capabilities: dict[str, Any] | None = None


class _SetLevel(msgspec.Struct):
    level: str


async def initialize(catalog: Catalog, call: Call) -> JsonObject:
    params = call.read(_Initialize)
    revision = call.client.negotiated = call.client.latest = negotiate(params.protocol_version)
    call.client.capabilities = params.capabilities or {}
    return present(
        protocolVersion=revision.version,
        capabilities=_capabilities(catalog, revision),
        serverInfo=catalog.server_info,
        instructions=catalog.instructions,
    )


async def discover(catalog: Catalog, call: Call) -> JsonObject:
    return present(
        supportedVersions=SUPPORTED,
        capabilities=_capabilities(catalog, call.revision),
        instructions=catalog.instructions,
    )


async def ping(catalog: Catalog, call: Call) -> JsonObject:
    return {}


async def set_log_level(catalog: Catalog, call: Call) -> JsonObject:
    call.client.log_level = check_log_level(call.read(_SetLevel).level)
    return {}


def _capabilities(catalog: Catalog, revision: Revision) -> JsonObject:
    return present(
        tools={"listChanged": True},
        prompts={"listChanged": True},
        resources={"subscribe": True, "listChanged": True},
        logging={},
        completions={} if revision.completions_capability else None,
        extensions=catalog.extensions or None,
    )
