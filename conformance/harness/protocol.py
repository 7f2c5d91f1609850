"""The names and numbers that MCP and JSON-RPC define."""

from typing import Any

JsonObject = dict[str, Any]

# Revisions are dates, so they compare as strings. Each tuple is newest first.
MODERN = ("2026-07-28",)
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
REVISIONS = MODERN + LEGACY
BATCH_REVISION = "2025-03-26"
# Later revisions moved tasks to an extension.
TASK_REVISION = "2025-11-25"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022
URL_ELICITATION_REQUIRED = -32042

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"
LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
RELATED_TASK_KEY = "io.modelcontextprotocol/related-task"

ELICIT = "elicitation/create"
SAMPLE = "sampling/createMessage"
LIST_ROOTS = "roots/list"
LISTEN = "subscriptions/listen"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
CANCELLED = "notifications/cancelled"
LOG = "notifications/message"
PROGRESS = "notifications/progress"
RESOURCE_UPDATED = "notifications/resources/updated"
TASK_STATUS = "notifications/tasks/status"

FEATURES = ("tools", "prompts", "resources")

# Each list method, with the key of its result that holds the entries.
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}

CLIENT_INFO = {"name": "conformance-harness", "version": "1"}
UNKNOWN_METHOD = "conformance/no-such-method"
UNKNOWN_TOOL: JsonObject = {"name": "conformance_no_such_tool", "arguments": {}}
UNKNOWN_VERSION = "1900-01-01"


def since(first: str) -> tuple[str, ...]:
    """The revision `first` and every later one."""
    return tuple(revision for revision in REVISIONS if revision >= first)


def modern_meta(version: str, capabilities: JsonObject) -> JsonObject:
    """The `_meta` that replaces the handshake in each request of the modern era."""
    return {VERSION_KEY: version, CAPABILITIES_KEY: capabilities, CLIENT_INFO_KEY: CLIENT_INFO}


def as_object(value: object) -> JsonObject:
    """Read on past a value of the wrong type, which a check of shapes reports once."""
    return value if isinstance(value, dict) else {}


def as_array(value: object) -> list[Any]:
    """Like `as_object`, for arrays."""
    return value if isinstance(value, list) else []
