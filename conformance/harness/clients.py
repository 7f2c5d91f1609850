"""The clients that the harness plays: what each declares, and how it answers a server."""

from dataclasses import dataclass

from .protocol import ELICIT, LIST_ROOTS, SAMPLE, JsonObject, as_array, as_object
from .shapes import is_number

_TEXT_BY_FORMAT = {
    "email": "conformance@example.invalid",
    "uri": "https://example.invalid/",
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
}


@dataclass(frozen=True, eq=False)
class Client:
    capabilities: JsonObject
    fills_forms: bool = False
    wants_logs: bool = False

    def answer(self, request: JsonObject) -> JsonObject | None:
        """The result for a server's request; None if this client does not offer that."""
        if missing_capability(request, self.capabilities):
            return None
        method, params = request.get("method"), as_object(request.get("params"))
        if method == ELICIT:
            if self.fills_forms:
                return {"action": "accept", "content": _fill(params.get("requestedSchema"))}
            return {"action": "decline"}
        if method == SAMPLE:
            content = {"type": "text", "text": "A reply from the conformance harness."}
            return {"role": "assistant", "content": content, "model": "none"}
        if method == LIST_ROOTS:
            return {"roots": []}
        return {} if method == "ping" else None

    def makes_up(self, request: JsonObject) -> bool:
        """Whether its answer is one that a server may have no use for. To decline is not."""
        method = request.get("method")
        return method in (SAMPLE, LIST_ROOTS) or (method == ELICIT and self.fills_forms)


PLAIN = Client({})
# It lacks URL mode and tools in sampling, so a server that takes those for granted is seen to.
ACCEPTING = Client(
    {"elicitation": {"form": {}}, "sampling": {}, "roots": {}}, fills_forms=True, wants_logs=True
)
DECLINING = Client({"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}, "roots": {}})


def missing_capability(request: JsonObject, capabilities: JsonObject) -> str | None:
    """What a client would have to declare, beyond these capabilities, to be sent this request."""
    method, params = str(request.get("method")), as_object(request.get("params"))
    if method.startswith("tasks/") or "task" in params:
        needed = "tasks"
    elif method == ELICIT:
        needed = "elicitation.url" if params.get("mode") == "url" else "elicitation"
    elif method == SAMPLE:
        needed = "sampling.tools" if params.get("tools") or params.get("toolChoice") else "sampling"
    elif method == LIST_ROOTS:
        needed = "roots"
    else:
        return None
    return None if has_capability(capabilities, needed) else needed


def has_capability(capabilities: JsonObject, dotted_name: str) -> bool:
    """Either side declares a capability with an object, or an option of one with `true`."""
    value: object = capabilities
    for name in dotted_name.split("."):
        value = as_object(value).get(name)
    return value is not None and value is not False


def _fill(form: object) -> JsonObject:
    fields = as_object(as_object(form).get("properties"))
    required = as_array(as_object(form).get("required"))
    return {name: _value(as_object(field)) for name, field in fields.items() if name in required}


def _value(field: JsonObject) -> object:
    if "default" in field:
        return field["default"]
    if choices := _choices(field):
        return choices[0]
    match field.get("type"):
        case "boolean":
            # A box that is not ticked by default may well be "delete everything".
            return False
        case "integer" | "number":
            return next(filter(is_number, (field.get("minimum"), field.get("maximum"), 1)))
        case "array":
            return _choices(as_object(field.get("items")))[:1]
        case _:
            return _TEXT_BY_FORMAT.get(str(field.get("format")), "conformance")


def _choices(field: JsonObject) -> list[object]:
    titled = as_array(field.get("oneOf") or field.get("anyOf"))
    return as_array(field.get("enum")) or [as_object(choice).get("const") for choice in titled]
