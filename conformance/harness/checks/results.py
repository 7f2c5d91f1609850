"""The shape of every result and notification, wherever in the run it appeared."""

import re
from collections.abc import Iterator

from ..errors import NotApplicableError, ViolationError
from ..message_parts import protocol_objects
from ..message_shapes import NOTIFICATION_PARAMS, TASK_CREATION, result_shape
from ..protocol import (
    LISTEN,
    LISTS,
    MODERN,
    REVISIONS,
    SERVER_INFO_KEY,
    JsonObject,
    as_object,
    since,
)
from ..registry import Level, audit
from ..session import Server
from ..shapes import is_integer, matching, one_of, record, satisfying
from ..transcript import Kind, Received, Sent, Transcript

_SCHEMA_SECTION = "basic/index#schema"
_MAY_NEED_INPUT = ("tools/call", "prompts/get", "resources/read")
_CACHEABLE = ("server/discover", "resources/read", *LISTS)
_CACHE_HINTS = record(
    {
        "ttlMs": satisfying("an integer of 0 or more", lambda v: is_integer(v) and v >= 0),
        "cacheScope": one_of("public", "private"),
    }
)
_RESULT_TYPES = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "completion/complete": "CompleteResult",
    LISTEN: "SubscriptionsListenResult",
    TASK_CREATION: "CreateTaskResult",
    "tasks/get": "GetTaskResult",
    "tasks/cancel": "CancelTaskResult",
    "tasks/list": "ListTasksResult",
    "tasks/result": "CallToolResult",
}
_LABEL = r"[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?"
_PREFIX = rf"{_LABEL}(\.{_LABEL})*/"
_NAME = r"([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?"
_PAIRS = matching("key=value pairs between commas", r"[ \t,]*([^\s=,]+[ \t]*=[^,]*(,[ \t,]*|$))*")
_TRACE_CONTEXT = record(
    {},
    {
        "traceparent": matching(
            "a W3C traceparent", r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?"
        ),
        "tracestate": _PAIRS,
        "baggage": _PAIRS,
    },
)


@audit("results.shape", Level.MUST, _SCHEMA_SECTION, revisions=REVISIONS)
def shape(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every result has the keys and types that its revision requires."""
    for sent in transcript.successes():
        if not sent.needs_input:
            expected = result_shape(transcript.revision, _result_kind(sent))
            yield from _violations(sent, expected(sent.result, "result"))


@audit("results.result-type", Level.MUST, "basic/index#resulttype", revisions=MODERN)
def result_type(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every modern result has a `resultType` that its method allows."""
    for sent in transcript.successes():
        interim = ["input_required"] if sent.method in _MAY_NEED_INPUT else []
        expected = record({"resultType": one_of("complete", *interim)})
        yield from map(sent.violation, expected(sent.result, "result"))
        if sent.needs_input and sent.result.keys().isdisjoint({"inputRequests", "requestState"}):
            yield sent.violation("inputRequests or requestState")


@audit(
    "results.cache-hints",
    Level.MUST,
    "server/utilities/caching#cacheable-results",
    revisions=MODERN,
)
def cache_hints(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every cacheable result has `ttlMs` and `cacheScope`."""
    for sent in transcript.successes():
        if sent.method in _CACHEABLE and not sent.needs_input:
            yield from _violations(sent, _CACHE_HINTS(sent.result, "result"))


@audit("results.server-info", Level.SHOULD, "basic/index#_meta", revisions=MODERN)
def server_info(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every modern result names the server in `_meta`."""
    for sent in transcript.successes():
        if SERVER_INFO_KEY not in as_object(sent.result.get("_meta")):
            yield sent.violation(f"result._meta to have the key {SERVER_INFO_KEY}")


@audit("results.notifications", Level.MUST, _SCHEMA_SECTION, revisions=REVISIONS)
def notifications(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every notification has the parameters that its method requires."""
    for call in transcript.calls():
        if expected := NOTIFICATION_PARAMS.get(call.method):
            yield from map(call.violation, expected(call.message.get("params"), "params"))


@audit("results.meta-keys", Level.MUST, "basic/index#_meta", revisions=since("2025-06-18"))
def meta_keys(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every key of a `_meta` has a well-formed prefix and name."""
    for received, meta in _metas(transcript):
        for key in meta:
            if not re.fullmatch(f"({_PREFIX})?{_NAME}", key):
                yield received.violation(f"a _meta key like com.example/name, not {key!r}")


@audit("results.trace-context", Level.MUST, "basic/index#_meta", revisions=MODERN)
def trace_context(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """`traceparent`, `tracestate` and `baggage` in a `_meta` have W3C's formats."""
    for received, meta in _metas(transcript):
        yield from map(received.violation, _TRACE_CONTEXT(meta, "_meta"))


@audit(
    "results.extension-ids", Level.MUST, "basic/versioning#extension-negotiation", revisions=MODERN
)
def extension_ids(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every extension's id is a `_meta` key with a prefix."""
    for sent in transcript.successes():
        if sent.method == "server/discover":
            for key in as_object(as_object(sent.result.get("capabilities")).get("extensions")):
                if not re.fullmatch(_PREFIX + _NAME, key):
                    yield sent.violation(f"an extension id like com.example/name, not {key!r}")


@audit("results.json-schema", Level.MUST, _SCHEMA_SECTION, revisions=REVISIONS)
def json_schema(transcript: Transcript, server: Server) -> Iterator[ViolationError]:
    """Every message is valid under its revision's published JSON Schema."""
    if server.schemas is None:
        raise NotApplicableError("needs --schemas")
    definitions = server.schemas.definitions(transcript.revision)
    if not definitions:
        raise NotApplicableError(f"--schemas has nothing for {transcript.revision}")
    # A flood repeats itself, and validation is slow.
    distinct = {(received.text, received.cause): received for received in transcript.received}
    for received in distinct.values():
        for name, value in _typed_parts(received, definitions):
            if problem := server.schemas.definition_problem(transcript.revision, name, value):
                yield received.violation(f"a valid {name} ({problem})")


def _metas(transcript: Transcript) -> Iterator[tuple[Received, JsonObject]]:
    for received in transcript.received:
        for part in protocol_objects(received.message):
            yield received, as_object(part.get("_meta"))


def _result_kind(sent: Sent) -> str:
    return TASK_CREATION if sent.created_task else sent.method


def _violations(sent: Sent, problems: Iterator[str]) -> Iterator[ViolationError]:
    return (sent.violation(f"in {sent.method}, {problem}") for problem in problems)


def _typed_parts(received: Received, definitions: JsonObject) -> Iterator[tuple[str, object]]:
    """Each part of a message for which the schema has a type, with the name of that type."""
    message, cause = received.message, received.cause
    # The schemas cannot express JSON-RPC's null id; jsonrpc.same-id judges where it may stand.
    has_no_id = "error" in message and message.get("id") is None
    yield "JSONRPCMessage", message | {"id": 0} if has_no_id else message
    if not received.is_response:
        for name, definition in definitions.items():
            method = as_object(as_object(as_object(definition).get("properties")).get("method"))
            if method.get("const") == message["method"]:
                yield name, message
    elif cause and cause.kind is Kind.REQUEST and "result" in message:
        name = _RESULT_TYPES.get(_result_kind(cause), "Result")
        yield "InputRequiredResult" if cause.needs_input else name, message["result"]
