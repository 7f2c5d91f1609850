"""The shapes of what a server may ask of a client: a form, a visit to a URL, a sample or roots."""

from collections.abc import Iterator
from typing import Any

from .message_shapes import ROLE, URI
from .protocol import ELICIT, LEGACY, LIST_ROOTS, SAMPLE, as_array, as_object
from .shapes import (
    INTEGER,
    OBJECT,
    STRING,
    Shape,
    array,
    every,
    mapping,
    one_of,
    record,
    satisfying,
    tagged,
)

_CHOICES = satisfying(
    "a list of choices", lambda items: as_object(items).keys() & {"enum", "anyOf"}
)
_FIELD = tagged(
    dict.fromkeys(("string", "number", "integer", "boolean"), OBJECT)
    | {"array": record({"items": _CHOICES})}
)
_FORM_SCHEMA = record(
    {"type": one_of("object"), "properties": mapping(_FIELD)}, {"required": array(STRING)}
)
_FORM = record({"message": STRING, "requestedSchema": _FORM_SCHEMA}, {"mode": one_of("form")})
_CONTENT = satisfying("a block or an array of blocks", lambda value: isinstance(value, dict | list))


def input_request(revision: str) -> Shape:
    def check(request: Any, path: str) -> Iterator[str]:
        method, params = (as_object(request).get(key) for key in ("method", "params"))
        yield from record({"method": one_of(ELICIT, SAMPLE, LIST_ROOTS)})(request, path)
        if method == ELICIT:
            shape = url_elicitation(revision) if as_object(params).get("mode") == "url" else _FORM
            yield from shape(params, f"{path}.params")
        elif method == SAMPLE:
            yield from _SAMPLING(params, f"{path}.params")

    return check


def url_elicitation(revision: str) -> Shape:
    identity = {"elicitationId": STRING} if revision in LEGACY else {}
    return record({"mode": one_of("url"), "message": STRING, "url": URI} | identity)


def _tool_uses_are_answered(messages: Any, path: str) -> Iterator[str]:
    """The message after a use of tools holds a result for each, and nothing else."""
    awaited: list[str] = []
    for index, message in enumerate(map(as_object, as_array(messages))):
        content = message.get("content")
        blocks = [as_object(block) for block in as_array(content) or [content]]
        results = [str(b.get("toolUseId")) for b in blocks if b.get("type") == "tool_result"]
        if results and (len(results) < len(blocks) or message.get("role") != "user"):
            yield f"{path}[{index}] to be a user's message of tool results alone"
        if sorted(results) != sorted(awaited):
            yield f"{path}[{index}] to have one result for each tool use just before it"
        awaited = [str(block.get("id")) for block in blocks if block.get("type") == "tool_use"]
    if awaited:
        yield f"{path} to go on with the results of the last tool use"


_MESSAGES = every(array(record({"role": ROLE, "content": _CONTENT})), _tool_uses_are_answered)
_SAMPLING = record({"messages": _MESSAGES, "maxTokens": INTEGER})
