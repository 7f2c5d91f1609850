"""JSON Schemas from types, flattened to the subset that hosts and model providers accept."""

from typing import Any, Literal

import msgspec

Schema = dict[str, Any]
Purpose = Literal["input", "form", "output"]
"""An input leaves null out, since it only ever means that a field is absent. An output keeps it,
since clients validate results. A form, unlike a model, makes good use of defaults and bounds."""

_NOISE = {"title", "examples", "uniqueItems", "discriminator", "$defs"}
_NULL = {"type": "null"}
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


def schema_of(struct: type, purpose: Purpose) -> Schema:
    return flattened(msgspec.json.schema(struct), purpose)


def flattened(schema: Schema, purpose: Purpose) -> Schema:
    flat = _Flattener(schema.get("$defs", {}), purpose).flatten(schema, ())
    flat.pop("description", None)  # the Struct's docstring; a tool has its own
    return flat


class _Flattener:
    def __init__(self, definitions: Schema, purpose: Purpose) -> None:
        self._definitions = definitions
        self._purpose = purpose

    def flatten(self, schema: Schema, enclosing: tuple[str, ...]) -> Schema:
        node = {key: value for key, value in schema.items() if key not in _NOISE}
        if self._purpose != "form" or node.get("default") is None:
            node.pop("default", None)
        if "$ref" in node:
            name = node.pop("$ref").rpartition("/")[2]
            if name in enclosing:  # a type that contains itself has no flat form
                return {"type": "object", **node}
            return self.flatten(self._definitions[name] | node, (*enclosing, name))
        if "oneOf" in node and self._purpose != "form":  # how pydantic writes a tagged union
            node["anyOf"] = node.pop("oneOf")
        if "anyOf" in node:
            return self._flatten_union(node, enclosing)
        if node.pop("x-no-ceiling", False):
            node = {key: node[key] for key in node if key not in ("maximum", "maxLength")}
        if "enum" in node and len(kinds := {type(value) for value in node["enum"]}) == 1:
            node["type"] = _JSON_TYPES.get(kinds.pop(), "null")
        if node.get("type") == "array":
            node.setdefault("items", {})
        self._flatten_children(node, enclosing)
        return self._flatten_object(node, enclosing) if "properties" in node else node

    def _flatten_children(self, node: Schema, enclosing: tuple[str, ...]) -> None:
        for key in ("items", "additionalProperties", "propertyNames"):
            if isinstance(node.get(key), dict):
                node[key] = self.flatten(node[key], enclosing)
        if "prefixItems" in node:
            node["prefixItems"] = [self.flatten(item, enclosing) for item in node["prefixItems"]]
        if patterns := node.get("patternProperties"):
            node["patternProperties"] = {
                pattern: self.flatten(of, enclosing) for pattern, of in patterns.items()
            }

    def _flatten_union(self, node: Schema, enclosing: tuple[str, ...]) -> Schema:
        options = [
            option for option in node.pop("anyOf") if option != _NULL or self._purpose == "output"
        ]
        if node.pop("x-first-type", False) or len(options) == 1:
            return self.flatten(options[0] | node, enclosing)
        return node | {"anyOf": [self.flatten(option, enclosing) for option in options]}

    def _flatten_object(self, node: Schema, enclosing: tuple[str, ...]) -> Schema:
        declared = node.pop("required", ())
        fields = {name: self.flatten(of, enclosing) for name, of in node["properties"].items()}
        fields = {name: of for name, of in fields.items() if not of.get("x-unadvertised")}
        for field in fields.values():
            if "x-default" in field:  # a default that is worth its tokens
                field["default"] = field.pop("x-default")
        required = [
            name for name, field in fields.items() if field.pop("x-required", name in declared)
        ]
        if self._purpose == "input":
            # Some models fill optional numbers with 0, and their host then refuses the call.
            for name in fields.keys() - required:
                fields[name].pop("minimum", None)
        return node | {"properties": fields} | ({"required": required} if required else {})
