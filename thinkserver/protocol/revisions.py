"""The revisions of MCP that are served, and what each one has."""

from thinkserver.wire.messages import RpcError

HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"


class Revision:
    def __init__(self, version: str) -> None:
        self.version = version
        self.modern = version >= "2026-07-28"
        """No handshake: each request carries its version and the client's capabilities."""
        self.batches = version == "2025-03-26"
        self.audio = version >= "2025-03-26"
        self.tool_annotations = version >= "2025-03-26"
        self.completions_capability = version >= "2025-03-26"
        self.progress_messages = version >= "2025-03-26"
        self.titles = version >= "2025-06-18"
        self.listed_meta = version >= "2025-06-18"
        """A listed tool or resource may have `_meta`."""
        self.structured_output = version >= "2025-06-18"
        self.resource_links = version >= "2025-06-18"
        self.elicitation = version >= "2025-06-18"
        self.multiple_choice = version >= "2025-11-25"
        self.errors_without_id = version >= "2025-11-25"
        """An error for an unreadable id leaves the id out, where JSON-RPC has null."""


SUPPORTED = ("2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
REVISIONS = {version: Revision(version) for version in SUPPORTED}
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
