"""Walks a JSON Schema without mistaking a property's name or a default value for a keyword."""

from collections import deque
from collections.abc import Iterator

from .protocol import JsonObject, as_array, as_object

_SINGLE = (
    *("items", "additionalProperties", "not", "if", "then", "else", "contains"),
    *("propertyNames", "unevaluatedItems", "unevaluatedProperties"),
)
_LISTED = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def subschemas(root: object, root_path: str) -> Iterator[tuple[str, JsonObject]]:
    """The schema and every schema within it, each with its path."""
    pending = deque([(root_path, root)])
    while pending:
        path, schema = pending.popleft()
        if not isinstance(schema, dict):
            continue
        yield path, schema
        pending.extend((f"{path}.{keyword}", schema.get(keyword)) for keyword in _SINGLE)
        for keyword in _LISTED:
            listed = enumerate(as_array(schema.get(keyword)))
            pending.extend((f"{path}.{keyword}[{index}]", child) for index, child in listed)
        for keyword in _NAMED:
            named = as_object(schema.get(keyword)).items()
            pending.extend((f"{path}.{keyword}.{name}", child) for name, child in named)
