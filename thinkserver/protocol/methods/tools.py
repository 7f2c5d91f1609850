"""`tools/list` and `tools/call`."""

from typing import get_args

import msgspec
from msgspec import Raw

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol import content
from thinkserver.protocol.call import Call, ToolError
from thinkserver.protocol.catalog import Catalog, Tool
from thinkserver.protocol.content import Content, JsonObject, content_block, present
from thinkserver.protocol.revisions import Revision
from thinkserver.protocol.schema import schema_of
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_CONTENT_TYPES = get_args(Content)
_SEQUENCES = (list, tuple)
_HINT_KEYS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


async def list_tools(catalog: Catalog, call: Call) -> JsonObject:
    call.refuse_cursor()
    return {"tools": [_definition(tool, call) for tool in list(catalog.tools.values())]}


async def call_tool(catalog: Catalog, call: Call) -> JsonObject:
    name, sent = call.params.get("name"), call.params.get("arguments")
    if not isinstance(name, str):
        raise RpcError(INVALID_PARAMS, "Invalid params: name must be a string, the tool's name")
    tool = catalog.tool(name)
    if tool is None:
        # A deliberate deviation from -32602: a model sees a result, and can pick another tool.
        advice = catalog.absent_tool_advice.get(name)
        return failure(f"Tool {name} not found" + (f". {advice}" if advice else ""))
    identity = call.channel.identity
    if identity and identity.read_only and not tool.hints.read_only:
        return failure(f"You may only read here, and {name} is not a read-only tool.")
    try:
        arguments = tool.handler.read({} if sent in (None, "", "null") else sent)
    except ShapeError as error:
        return failure(f"Invalid arguments: {error}")
    except ToolError as error:
        return failure(str(error))
    try:
        return _result(await tool.handler.invoke(arguments, call), call.revision)
    except ToolError as error:
        return failure(str(error))
    except RpcError:
        raise
    except Exception as error:
        catalog.log.exception("tool crashed", tool=tool.name)
        return failure(f"Tool {tool.name} failed with an internal {type(error).__name__}")


def is_ordered(catalog: Catalog, call: Call) -> bool:
    name = call.params.get("name")
    tool = catalog.tool(name) if isinstance(name, str) else None
    return tool is not None and tool.handler.ordered


def _definition(tool: Tool, call: Call) -> JsonObject:
    revision = call.revision
    hints = dict(zip(_HINT_KEYS, msgspec.structs.astuple(tool.hints), strict=True))
    output = tool.output if revision.structured_output else None
    meta = dict(tool.meta)
    for extension, more in tool.extension_meta.items():
        if call.client_has_extension(extension):
            meta |= more
    return present(
        name=tool.name,
        title=tool.title if revision.titles else None,
        description=tool.description,
        inputSchema=schema_of(tool.handler.arguments, "input"),
        outputSchema=schema_of(output, "output") if isinstance(output, type) else output,
        annotations=hints if revision.tool_annotations else None,
        _meta=meta if meta and revision.listed_meta else None,
    )


def _result(value: object, revision: Revision) -> JsonObject:
    if isinstance(value, content.WithMeta):
        return _result(value.value, revision) | {"_meta": value.meta}
    if value is None or isinstance(value, _CONTENT_TYPES):
        value = [] if value is None else [value]
    if isinstance(value, _SEQUENCES) and all(isinstance(item, _CONTENT_TYPES) for item in value):
        return {"content": [content_block(item, revision) for item in value], "isError": False}
    # Some hosts show the model only the text and others only the structure, so both say it all.
    json = content.as_json(value)
    result: JsonObject = {"content": [{"type": "text", "text": json.decode()}], "isError": False}
    if revision.structured_output and json.startswith(b"{"):
        result["structuredContent"] = Raw(json)
    return result


def failure(text: str) -> JsonObject:
    return {"content": [{"type": "text", "text": text}], "isError": True}
