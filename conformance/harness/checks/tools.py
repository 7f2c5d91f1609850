"""Listing and calling tools. No tool that exists is called unless the user names it."""

import contextlib
import json
import re
from collections.abc import Iterator

from conformance.harness.errors import NotApplicableError
from conformance.harness.protocol import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    MODERN,
    JsonObject,
    as_array,
    as_object,
    since,
)
from conformance.harness.registry import Level, probe
from conformance.harness.session import Session
from conformance.harness.subschemas import subschemas
from conformance.harness.transcript import Sent

_PAGE = "2026-07-28/server/tools"
_UNKNOWN_TOOL = {"name": "conformance_no_such_tool", "arguments": {}}
_JSON_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")


@probe("tools.list", Level.MUST, f"{_PAGE}#capabilities", capability="tools")
def list_tools(session: Session) -> None:
    """`tools/list` gets a result on every page."""
    session.pages("tools/list")[-1].expect_result()


@probe("tools.stable-order", Level.SHOULD, _PAGE, revisions=MODERN, capability="tools")
def stable_order(session: Session) -> None:
    """The same tools are listed in the same order."""
    first_page, _ = session.entries("tools/list")[0]
    again = session.request("tools/list")
    before, after = (
        [str(as_object(tool).get("name")) for tool in as_array(page.result.get("tools"))]
        for page in (first_page, again)
    )
    again.expect(before == after or set(before) != set(after), f"the order {before}")


@probe(
    "tools.names",
    Level.SHOULD,
    f"{_PAGE}#tool-names",
    revisions=since("2025-11-25"),
    capability="tools",
)
def names(session: Session) -> None:
    """Names are unique, and are 1 to 128 letters, digits, `_`, `-` or `.`."""
    seen = set()
    for page, tool in session.entries("tools/list"):
        name = str(tool.get("name"))
        page.expect(re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name), f"a plainer name than {name!r}")
        page.expect(name not in seen, f"only one tool named {name}")
        seen.add(name)


@probe(
    "tools.valid-schemas",
    Level.MUST,
    "2026-07-28/basic/index#schema-validation",
    revisions=since("2025-11-25"),
    capability="tools",
)
def valid_schemas(session: Session) -> None:
    """Input and output schemas are valid JSON Schema."""
    validator = session.server.schemas
    for page, tool in session.entries("tools/list"):
        for key in ("inputSchema", "outputSchema"):
            path = f"{tool.get('name')}.{key}"
            for problem in _evident_schema_problems(tool.get(key), path):
                raise page.violation(problem)
            if validator and (reason := validator.schema_problem(as_object(tool.get(key)))):
                raise page.violation(f"{path} to be a valid schema ({reason})")


def _evident_schema_problems(root: object, root_path: str) -> Iterator[str]:
    """The commonest mistakes, which need no validator to find."""
    for path, schema in subschemas(root, root_path):
        stated = schema.get("type", [])
        types = stated if isinstance(stated, list) else [stated]
        if any(name not in _JSON_TYPES for name in types):
            yield f"{path}.type to name JSON types"
        if not isinstance(schema.get("required", []), list):
            yield f"{path}.required to be an array"


@probe("tools.unknown-refused", Level.MUST, f"{_PAGE}#security-considerations", capability="tools")
def unknown_refused(session: Session) -> None:
    """A call to an unknown tool does not succeed."""
    sent = session.request("tools/call", _UNKNOWN_TOOL)
    sent.expect(not sent.succeeded or sent.result.get("isError"), "an error, or isError")


@probe("tools.unknown-is-error", Level.SHOULD, f"{_PAGE}#error-handling", capability="tools")
def unknown_is_error(session: Session) -> None:
    """An unknown tool gets -32602, not a result with `isError`."""
    session.request("tools/call", _UNKNOWN_TOOL).expect_error(INVALID_PARAMS)


@probe("tools.malformed-call", Level.SHOULD, f"{_PAGE}#error-handling", capability="tools")
def malformed_call(session: Session) -> None:
    """A call that names no tool gets -32602."""
    session.request("tools/call", {"arguments": {}}).expect_error(INVALID_PARAMS)


@probe("tools.call", Level.MUST, f"{_PAGE}#calling-tools", capability="tools")
def call(session: Session) -> None:
    """Each `--call` is answered."""
    listed = [tool.get("name") for _, tool in _tools(session)]
    for sent in session.tool_calls():
        if sent.message["params"]["name"] in listed:
            sent.expect(sent.error.get("code") != METHOD_NOT_FOUND, "tools/call to be implemented")


@probe("tools.call-succeeds", Level.ADVICE, f"{_PAGE}#tool-result", capability="tools")
def call_succeeds(session: Session) -> None:
    """Each `--call` succeeds, so that there is a real result to examine."""
    for sent in session.answered_tool_calls():
        sent.expect(not sent.expect_result().get("isError"), "a result without isError")


@probe(
    "tools.structured-content",
    Level.MUST,
    f"{_PAGE}#output-schema",
    revisions=since("2025-06-18"),
    capability="tools",
)
def structured_content(session: Session) -> None:
    """A tool with an output schema returns `structuredContent` that fits it."""
    promised = [
        (sent, as_object(tool["outputSchema"]))
        for sent in _completed_calls(session)
        for _, tool in _tools(session)
        if tool.get("name") == sent.message["params"]["name"] and "outputSchema" in tool
    ]
    if not promised:
        raise NotApplicableError("no tool with an output schema was called with success")
    validator = session.server.schemas
    for sent, schema in promised:
        sent.expect("structuredContent" in sent.result, "structuredContent")
        content = sent.result["structuredContent"]
        if schema.get("type") == "object":
            sent.expect(isinstance(content, dict), "structuredContent to be an object")
            for key in as_array(schema.get("required")):
                sent.expect(str(key) in content, f"structuredContent to have the key {key}")
        # Validating against a schema that is itself invalid has no defined outcome.
        if validator and not validator.schema_problem(schema):
            problem = validator.value_problem(schema, content)
            sent.expect(not problem, f"structuredContent to fit the output schema ({problem})")


@probe(
    "tools.text-fallback",
    Level.SHOULD,
    f"{_PAGE}#structured-content",
    revisions=since("2025-06-18"),
    capability="tools",
)
def text_fallback(session: Session) -> None:
    """`structuredContent` also comes as JSON in a text block."""
    structured = [sent for sent in _completed_calls(session) if "structuredContent" in sent.result]
    if not structured:
        raise NotApplicableError("no call returned structuredContent")
    for sent in structured:
        mirrored = sent.result["structuredContent"] in _json_in_text_blocks(sent.result)
        sent.expect(mirrored, "a text block that holds structuredContent as JSON")


def _tools(session: Session) -> list[tuple[Sent, JsonObject]]:
    """The listed tools, or none where the list is at fault: a call can be judged without it."""
    try:
        return session.entries("tools/list")
    except NotApplicableError:
        return []


def _completed_calls(session: Session) -> list[Sent]:
    return [
        sent
        for sent in session.answered_tool_calls()
        if sent.succeeded and not sent.needs_input and not sent.result.get("isError")
    ]


def _json_in_text_blocks(result: JsonObject) -> Iterator[object]:
    for block in as_array(result.get("content")):
        with contextlib.suppress(ValueError, RecursionError):
            yield json.loads(str(as_object(block).get("text")))
