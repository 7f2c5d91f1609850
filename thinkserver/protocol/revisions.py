"""The revisions of MCP that are served, and what each one has."""

from typing import NamedTuple

from thinkserver.wire.messages import RpcError

HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"


class Revision(NamedTuple):
    version: str
    modern: bool
    """No handshake: each request carries its version and the client's capabilities."""
    batches: bool
    audio: bool
    tool_annotations: bool
    completions_capability: bool
    progress_messages: bool
    titles: bool
    listed_meta: bool
    """A listed tool or resource may have `_meta`."""
    structured_output: bool
    resource_links: bool
    elicitation: bool
    multiple_choice: bool
    errors_without_id: bool
    """An error for an unreadable id leaves the id out, where JSON-RPC has null."""


def _revision(version: str) -> Revision:
    return Revision(
        version,
        modern=version >= "2026-07-28",
        batches=version == "2025-03-26",
        audio=version >= "2025-03-26",
        tool_annotations=version >= "2025-03-26",
        completions_capability=version >= "2025-03-26",
        progress_messages=version >= "2025-03-26",
        titles=version >= "2025-06-18",
        listed_meta=version >= "2025-06-18",
        structured_output=version >= "2025-06-18",
        resource_links=version >= "2025-06-18",
        elicitation=version >= "2025-06-18",
        multiple_choice=version >= "2025-11-25",
        errors_without_id=version >= "2025-11-25",
    )


SUPPORTED = ("2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
REVISIONS = {version: _revision(version) for version in SUPPORTED}
MODERN = REVISIONS["2026-07-28"]
NEWEST_HANDSHAKE = REVISIONS["2025-11-25"]


def revision_named(version: str) -> Revision:
    if version not in REVISIONS:
        data = {"supported": SUPPORTED, "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)
    return REVISIONS[version]


def negotiate(requested: str) -> Revision:
    """The revision for an `initialize`: the one asked for, or else a counter-offer."""
    revision = REVISIONS.get(requested)
    return revision if revision and not revision.modern else NEWEST_HANDSHAKE
