"""Walks a message without mistaking an application's own data for the protocol's."""

from collections.abc import Iterator

from .protocol import JsonObject

# The keys under which MCP defines further objects. Anything else may hold whatever a server likes.
_DEFINED = (
    *("result", "params", "serverInfo", "tools", "prompts", "resources", "resourceTemplates"),
    *("content", "contents", "messages", "resource"),
)


def protocol_objects(message: JsonObject) -> Iterator[JsonObject]:
    """The message, and every object within it whose fields MCP defines."""
    pending: list[object] = [message]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            yield value
            pending += (value[key] for key in _DEFINED if key in value)
            if isinstance(requests := value.get("inputRequests"), dict):
                pending += requests.values()
