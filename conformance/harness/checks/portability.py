"""Tool definitions that MCP allows, but that some hosts or model providers reject."""

import re
from collections.abc import Iterator

from ..message_shapes import TOOL_HINTS
from ..protocol import JsonObject, as_object, since
from ..registry import Level, probe
from ..session import Session
from ..subschemas import subschemas
from ..transcript import Sent

_SECTION = "server/tools#tool"
_LONGEST_DESCRIPTION = 1024
_UNPORTABLE_KEYWORDS = {
    *("$schema", "$ref", "$defs", "definitions", "anyOf", "oneOf", "allOf", "const"),
    *("exclusiveMinimum", "exclusiveMaximum", "examples", "uniqueItems", "additionalProperties"),
}


@probe("portability.keywords", Level.ADVICE, _SECTION, capability="tools")
def keywords(session: Session) -> None:
    """Input schemas avoid references, unions and other keywords that some hosts reject."""
    for page, path, schema in _input_subschemas(session):
        found = sorted(_UNPORTABLE_KEYWORDS & schema.keys())
        page.expect(not found, f"{path} to do without {', '.join(found)}")


@probe("portability.plain-types", Level.ADVICE, _SECTION, capability="tools")
def plain_types(session: Session) -> None:
    """Each property has one type, which is not null, and each array has `items`."""
    for page, path, schema in _input_subschemas(session):
        page.expect(schema.get("type") != "array" or "items" in schema, f"{path} to have items")
        for name, child in as_object(schema.get("properties")).items():
            stated = as_object(child).get("type")
            is_plain = isinstance(stated, str) and stated != "null"
            page.expect(is_plain, f"{path}.properties.{name} to have one plain type")


@probe("portability.properties", Level.ADVICE, _SECTION, capability="tools")
def properties(session: Session) -> None:
    """An input schema has `properties`, even if there are none."""
    for page, tool in session.entries("tools/list"):
        has_them = "properties" in as_object(tool.get("inputSchema"))
        page.expect(has_them, f"{tool.get('name')}.inputSchema to have properties")


@probe("portability.names", Level.ADVICE, _SECTION, capability="tools")
def names(session: Session) -> None:
    """Tool names are at most 64 letters, digits, `_` or `-`."""
    for page, tool in session.entries("tools/list"):
        name = str(tool.get("name"))
        page.expect(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"a plainer name than {name!r}")


@probe("portability.descriptions", Level.ADVICE, _SECTION, capability="tools")
def descriptions(session: Session) -> None:
    """Each tool has a description of at most 1,024 characters."""
    for page, tool in session.entries("tools/list"):
        length = len(str(tool.get("description") or ""))
        page.expect(
            0 < length <= _LONGEST_DESCRIPTION,
            f"{tool.get('name')}.description to have 1 to {_LONGEST_DESCRIPTION:,} characters,"
            f" not {length:,}",
        )


@probe(
    "portability.hints", Level.ADVICE, _SECTION, revisions=since("2025-03-26"), capability="tools"
)
def hints(session: Session) -> None:
    """Each tool states all four hints, since the defaults mark it as destructive."""
    for page, tool in session.entries("tools/list"):
        missing = [hint for hint in TOOL_HINTS if hint not in as_object(tool.get("annotations"))]
        page.expect(not missing, f"{tool.get('name')}.annotations to have {', '.join(missing)}")


def _input_subschemas(session: Session) -> Iterator[tuple[Sent, str, JsonObject]]:
    for page, tool in session.entries("tools/list"):
        for path, schema in subschemas(tool.get("inputSchema"), f"{tool.get('name')}.inputSchema"):
            yield page, path, schema
