"""Listing and calling tools. No tool that exists is called unless the user names it."""

import contextlib
import json
import re
from collections.abc import Iterator

from ..calls import answered, attempt, definition, final_replies, given_calls, task_support
from ..errors import NotApplicableError
from ..protocol import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    MODERN,
    UNKNOWN_TOOL,
    JsonObject,
    as_array,
    as_object,
    since,
)
from ..registry import Level, probe
from ..schemas import HAS_VALIDATOR, schema_problem, value_problem
from ..session import Session, ToolCall
from ..subschemas import subschemas
from ..transcript import Sent

_PAGE = "server/tools"
_JSON_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_NO_VALIDATOR = "only the commonest mistakes can be ruled out without the jsonschema package"
_HEADER_KEY = "x-mcp-header"
_HTTP_TOKEN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_MOST_SPOILED_CALLS = 3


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
    "basic/index#schema-validation",
    revisions=since("2025-11-25"),
    capability="tools",
)
def valid_schemas(session: Session) -> None:
    """Input and output schemas are valid JSON Schema."""
    for page, tool in session.entries("tools/list"):
        for key in ("inputSchema", "outputSchema"):
            path = f"{tool.get('name')}.{key}"
            for problem in _evident_schema_problems(tool.get(key), path):
                raise page.violation(problem)
            if HAS_VALIDATOR and (reason := schema_problem(as_object(tool.get(key)))):
                raise page.violation(f"{path} to be a valid schema ({reason})")
    if not HAS_VALIDATOR:
        raise NotApplicableError(_NO_VALIDATOR)


def _evident_schema_problems(root: object, root_path: str) -> Iterator[str]:
    """The commonest mistakes, which need no validator to find."""
    for path, schema in subschemas(root, root_path):
        if any(name not in _JSON_TYPES for name in _types(schema)):
            yield f"{path}.type to name JSON types"
        if not isinstance(schema.get("required", []), list):
            yield f"{path}.required to be an array"


@probe("tools.headers", Level.MUST, f"{_PAGE}#x-mcp-header", revisions=MODERN, capability="tools")
def headers(session: Session) -> None:
    """An `x-mcp-header` is a unique HTTP token, on a plain property that is not a `number`."""
    for page, tool in session.entries("tools/list"):
        root = tool.get("inputSchema")
        reachable = {id(schema) for schema in _nested_properties(root)}
        seen = set()
        for path, schema in subschemas(root, f"{tool.get('name')}.inputSchema"):
            if _HEADER_KEY not in schema:
                continue
            name, where = schema[_HEADER_KEY], f"{path}.{_HEADER_KEY}"
            is_token = isinstance(name, str) and re.fullmatch(_HTTP_TOKEN, name)
            page.expect(is_token, f"{where} to be an HTTP token")
            page.expect(name.lower() not in seen, f"{where} to differ from the tool's others")
            seen.add(name.lower())
            page.expect(id(schema) in reachable, f"{where} to lie under properties alone")
            is_plain = all(kind not in ("number", "object", "array") for kind in _types(schema))
            page.expect(is_plain, f"{where} to mark a string, an integer or a boolean")


def _nested_properties(root: object) -> Iterator[object]:
    pending = [root]
    while pending:
        children = as_object(as_object(pending.pop()).get("properties")).values()
        yield from children
        pending += children


@probe("tools.unknown-refused", Level.MUST, f"{_PAGE}#security-considerations", capability="tools")
def unknown_refused(session: Session) -> None:
    """A call to an unknown tool does not succeed."""
    sent = session.request("tools/call", UNKNOWN_TOOL)
    sent.expect(not sent.succeeded or sent.result.get("isError"), "an error, or isError")


@probe("tools.unknown-is-error", Level.SHOULD, f"{_PAGE}#error-handling", capability="tools")
def unknown_is_error(session: Session) -> None:
    """An unknown tool gets -32602, not a result with `isError`."""
    session.request("tools/call", UNKNOWN_TOOL).expect_error(INVALID_PARAMS)


@probe("tools.malformed-call", Level.SHOULD, f"{_PAGE}#error-handling", capability="tools")
def malformed_call(session: Session) -> None:
    """A call that names no tool gets -32602."""
    session.request("tools/call", {"arguments": {}}).expect_error(INVALID_PARAMS)


@probe("tools.call", Level.MUST, f"{_PAGE}#calling-tools", capability="tools")
def call(session: Session) -> None:
    """Each `--call` is answered, and not with -32601."""
    with contextlib.suppress(NotApplicableError):
        for given, sent in _plain_replies(session):
            # To a tool that it does not list, a server may say that there is no such method.
            if definition(session, given) or sent.error.get("code") != METHOD_NOT_FOUND:
                sent.expect_served()
    # Those with no reply come last, so that a timeout hides no failure.
    for given in given_calls(session):
        attempt(session, given)


@probe("tools.works", Level.SHOULD, f"{_PAGE}#calling-tools", capability="tools")
def works(session: Session) -> None:
    """No `--call` gets an internal error."""
    for _, sent in _plain_replies(session):
        sent.expect_unbroken()


@probe("tools.call-succeeds", Level.ADVICE, f"{_PAGE}#tool-result", capability="tools")
def call_succeeds(session: Session) -> None:
    """Each `--call` succeeds, so that there is a real result to examine."""
    for _, sent in _plain_replies(session):
        sent.expect(not sent.expect_result().get("isError"), "a result without isError")


@probe(
    "tools.validates-arguments", Level.MUST, f"{_PAGE}#security-considerations", capability="tools"
)
def validates_arguments(session: Session) -> None:
    """A `--call` is refused when an argument has a type that its schema forbids."""
    judged = False
    for plain in answered(session):
        spoiled = list(_spoiled_arguments(plain.call, definition(session, plain.call)))
        if not (plain.last.completed and spoiled):
            continue
        judged = True
        # A server may repair or drop a bad argument, so one refusal is enough.
        for arguments in spoiled[:_MOST_SPOILED_CALLS]:
            sent = session.connection.work(
                "tools/call", plain.call.params | {"arguments": arguments}
            )
            if not sent.completed:
                break
        else:
            raise sent.violation("an error, or isError, for an argument of the wrong type")
    if not judged:
        raise NotApplicableError("no --call that succeeds has an argument of a stated type")


def _spoiled_arguments(given: ToolCall, tool: JsonObject) -> Iterator[JsonObject]:
    """The call's arguments with one value that no coercion can save, required ones first.

    None is left out, since a tool that does not validate might take that to mean "everything".
    """
    schema = as_object(tool.get("inputSchema"))
    required = as_array(schema.get("required"))
    properties = as_object(schema.get("properties"))
    for name in sorted(
        properties, key=lambda name: (name not in required, name not in given.arguments)
    ):
        types = _types(as_object(properties[name]))
        if types and "object" not in types:
            yield given.arguments | {name: {"conformance": "the wrong type"}}
        elif types and "string" not in types:
            yield given.arguments | {name: "the wrong type"}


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
        for given, sent in final_replies(session)
        if sent.completed and "outputSchema" in (tool := definition(session, given))
    ]
    if not promised:
        raise NotApplicableError("no tool with an output schema was called with success")
    for sent, schema in promised:
        sent.expect("structuredContent" in sent.result, "structuredContent")
        content = sent.result["structuredContent"]
        if schema.get("type") == "object":
            sent.expect(isinstance(content, dict), "structuredContent to be an object")
            for key in as_array(schema.get("required")):
                sent.expect(str(key) in content, f"structuredContent to have the key {key}")
        # Validating against a schema that is itself invalid has no defined outcome.
        if HAS_VALIDATOR and not schema_problem(schema):
            problem = value_problem(schema, content)
            sent.expect(not problem, f"structuredContent to fit the output schema ({problem})")
    if not HAS_VALIDATOR:
        raise NotApplicableError(_NO_VALIDATOR)


@probe(
    "tools.text-fallback",
    Level.SHOULD,
    f"{_PAGE}#structured-content",
    revisions=since("2025-06-18"),
    capability="tools",
)
def text_fallback(session: Session) -> None:
    """`structuredContent` also comes as JSON in a text block."""
    structured = [
        sent
        for _, sent in final_replies(session)
        if sent.completed and "structuredContent" in sent.result
    ]
    if not structured:
        raise NotApplicableError("no call returned structuredContent")
    for sent in structured:
        mirrored = sent.result["structuredContent"] in _json_in_text_blocks(sent.result)
        sent.expect(mirrored, "a text block that holds structuredContent as JSON")


def _plain_replies(session: Session) -> list[tuple[ToolCall, Sent]]:
    """How each call ended, but for those that the server has to refuse unless they are tasks."""
    replies = final_replies(session)
    return [(given, sent) for given, sent in replies if task_support(session, given) != "required"]


def _types(schema: JsonObject) -> list[object]:
    stated = schema.get("type", [])
    return stated if isinstance(stated, list) else [stated]


def _json_in_text_blocks(result: JsonObject) -> Iterator[object]:
    for block in as_array(result.get("content")):
        with contextlib.suppress(ValueError, RecursionError):
            yield json.loads(str(as_object(block).get("text")))
