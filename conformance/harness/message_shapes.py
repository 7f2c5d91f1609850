"""The shapes that each revision's schema gives to a server's results and notifications."""

import base64
import functools

from .protocol import (
    ACKNOWLEDGED,
    CANCELLED,
    LISTEN,
    LISTS,
    LOG,
    MODERN,
    PROGRESS,
    RESOURCE_UPDATED,
    SERVER_INFO_KEY,
    SUBSCRIPTION_KEY,
    TASK_STATUS,
    as_object,
)
from .shapes import (
    ANYTHING,
    BOOLEAN,
    IDENTIFIER,
    INTEGER,
    NUMBER,
    OBJECT,
    STRING,
    Shape,
    array,
    every,
    is_integer,
    is_number,
    mapping,
    matching,
    one_of,
    record,
    satisfying,
    tagged,
)

Fields = dict[str, Shape]


def _is_base64(value: object) -> bool:
    if not isinstance(value, str):
        return False
    try:
        base64.b64decode("".join(value.split()), validate=True)
    except ValueError:
        return False
    return True


_BASE64 = satisfying("base64 text", _is_base64)
_ANY_SCHEMA = satisfying("a schema", lambda value: isinstance(value, dict | bool))
ROLE = one_of("user", "assistant")
_PRIORITY = satisfying("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)
_ANNOTATED = {"annotations": record({}, {"audience": array(ROLE), "priority": _PRIORITY})}
_ICON = record(
    {"src": STRING}, {"mimeType": STRING, "sizes": array(STRING), "theme": one_of("light", "dark")}
)
_CONTENTS = every(
    record({"uri": STRING}, {"mimeType": STRING, "text": STRING, "blob": _BASE64}),
    satisfying("text or a blob", lambda value: as_object(value).keys() & {"text", "blob"}),
)
_COMPLETION = record({"values": array(STRING)}, {"total": INTEGER, "hasMore": BOOLEAN})
_LOG_LEVEL = one_of("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

_TIMESTAMP = matching(
    "an ISO 8601 timestamp", r"\d{4}-?\d\d-?\d\d[Tt ]\d\d[\d:.,]*([Zz]|[+-][\d:]+)?"
)
_TASK = {
    "taskId": STRING,
    "status": one_of("working", "input_required", "completed", "failed", "cancelled"),
    "createdAt": _TIMESTAMP,
    "lastUpdatedAt": _TIMESTAMP,
    "ttl": satisfying("an integer or null", lambda value: value is None or is_integer(value)),
}

# The syntax of RFC 3986, short of how the parts after the scheme are ordered.
URI = matching(
    "a URI, with a scheme and with other characters percent-encoded",
    r"[A-Za-z][A-Za-z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*",
)
TOOL_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
# Stands for a method where a request was answered with a task, and not with its usual result.
TASK_CREATION = "the creation of a task"

NOTIFICATION_PARAMS = {
    LOG: record({"level": _LOG_LEVEL, "data": ANYTHING}, {"logger": STRING}),
    PROGRESS: record({"progressToken": IDENTIFIER, "progress": NUMBER}, {"total": NUMBER}),
    RESOURCE_UPDATED: record({"uri": STRING}),
    ACKNOWLEDGED: record({"notifications": OBJECT}),
    CANCELLED: record({"requestId": IDENTIFIER}, {"reason": STRING}),
    TASK_STATUS: record(_TASK),
}


@functools.cache
def result_shape(revision: str, method: str) -> Shape:
    """The shape of a complete result. `resultType` and cache hints have checks of their own."""
    schema = _Revision(revision)
    server_info = schema.since(MODERN[0], {SERVER_INFO_KEY: schema.implementation()})
    required, optional = schema.results().get(method, ({}, {}))
    return every(record(required, optional), record({}, {"_meta": record({}, server_info)}))


class _Revision:
    """A field that a revision does not define may hold anything under that revision."""

    def __init__(self, revision: str) -> None:
        self._revision = revision

    def since(self, first: str, fields: Fields) -> Fields:
        return fields if self._revision >= first else {}

    def results(self) -> dict[str, tuple[Fields, Fields]]:
        """The required and the optional fields of each method's result."""
        opening = {"capabilities": self._capabilities()}
        handshake = {"protocolVersion": STRING, "serverInfo": self.implementation()}
        discovery = {"supportedVersions": array(STRING)}
        structured = {"structuredContent": ANYTHING if self._revision in MODERN else OBJECT}
        message = record({"role": ROLE, "content": self._content()})
        tool_result = (
            {"content": array(self._content())},
            {"isError": BOOLEAN} | self.since("2025-06-18", structured),
        )
        entries = {
            "tools": self._tool(),
            "prompts": self._prompt(),
            "resources": self._resource("uri"),
            "resourceTemplates": self._resource("uriTemplate"),
        }
        return {
            **{m: ({key: array(entries[key])}, {"nextCursor": STRING}) for m, key in LISTS.items()},
            "initialize": (opening | handshake, {"instructions": STRING}),
            "server/discover": (opening | discovery, {"instructions": STRING}),
            "tools/call": tool_result,
            "prompts/get": ({"messages": array(message)}, {"description": STRING}),
            "resources/read": ({"contents": array(_CONTENTS)}, {}),
            "completion/complete": ({"completion": _COMPLETION}, {}),
            LISTEN: ({"_meta": record({SUBSCRIPTION_KEY: IDENTIFIER})}, {}),
            TASK_CREATION: ({"task": record(_TASK)}, {}),
            "tasks/get": (_TASK, {}),
            "tasks/cancel": (_TASK, {}),
            "tasks/list": ({"tasks": array(record(_TASK))}, {"nextCursor": STRING}),
            "tasks/result": tool_result,
        }

    def implementation(self) -> Shape:
        return record({"name": STRING, "version": STRING}, self._labels())

    def _labels(self) -> Fields:
        title = self.since("2025-06-18", {"title": STRING})
        return title | self.since("2025-11-25", {"icons": array(_ICON)})

    def _named(self, required: Fields, optional: Fields) -> Shape:
        return record(
            {"name": STRING} | required, {"description": STRING} | self._labels() | optional
        )

    def _capabilities(self) -> Shape:
        changing = record({}, {"listChanged": BOOLEAN})
        return record(
            {},
            {
                "tools": changing,
                "prompts": changing,
                "resources": record({}, {"listChanged": BOOLEAN, "subscribe": BOOLEAN}),
                "logging": OBJECT,
                "experimental": OBJECT,
                **self.since("2025-03-26", {"completions": OBJECT}),
                **self.since(MODERN[0], {"extensions": mapping(OBJECT)}),
            },
        )

    def _tool(self) -> Shape:
        properties = mapping(_ANY_SCHEMA if self._revision in MODERN else OBJECT)
        object_schema = record(
            {"type": one_of("object")}, {"properties": properties, "required": array(STRING)}
        )
        annotations = record({}, {"title": STRING} | dict.fromkeys(TOOL_HINTS, BOOLEAN))
        output = OBJECT if self._revision in MODERN else object_schema
        return self._named(
            {"inputSchema": object_schema},
            self.since("2025-03-26", {"annotations": annotations})
            | self.since("2025-06-18", {"outputSchema": output}),
        )

    def _prompt(self) -> Shape:
        argument = record({"name": STRING}, {"description": STRING, "required": BOOLEAN})
        return self._named({}, {"arguments": array(argument)})

    def _resource(self, address_key: str) -> Shape:
        size = {"size": INTEGER} if address_key == "uri" else {}
        return self._named({address_key: STRING}, {"mimeType": STRING} | size | _ANNOTATED)

    def _content(self) -> Shape:
        media = record({"data": _BASE64, "mimeType": STRING}, _ANNOTATED)
        return tagged(
            {
                "text": record({"text": STRING}, _ANNOTATED),
                "image": media,
                "resource": record({"resource": _CONTENTS}, _ANNOTATED),
                **self.since("2025-03-26", {"audio": media}),
                **self.since("2025-06-18", {"resource_link": self._resource("uri")}),
            }
        )
