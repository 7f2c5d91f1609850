"""`prompts/list` and `prompts/get`."""

from typing import Any

import msgspec

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.call import Call
from thinkserver.protocol.catalog import Catalog, Prompt
from thinkserver.protocol.content import JsonObject, PromptMessage, content_block, present
from thinkserver.protocol.methods.paging import refuse_cursor
from thinkserver.protocol.schema import input_schema
from thinkserver.wire.messages import INVALID_PARAMS, RpcError


class _GetPrompt(msgspec.Struct):
    name: str
    arguments: Any = None


async def list_prompts(catalog: Catalog, call: Call) -> JsonObject:
    refuse_cursor(call)
    return {"prompts": [_definition(prompt) for prompt in list(catalog.prompts.values())]}


async def get_prompt(catalog: Catalog, call: Call) -> JsonObject:
    params = call.read(_GetPrompt)
    prompt = prompt_named(catalog, params.name)
    try:
        arguments = prompt.handler.read(params.arguments or {})
    except ShapeError as error:
        raise RpcError(INVALID_PARAMS, f"Invalid arguments: {error}") from None
    value: Any = await prompt.handler.invoke(arguments, call)
    turns = [
        turn if isinstance(turn, PromptMessage) else PromptMessage("user", turn)
        for turn in (value if isinstance(value, list | tuple) else [value])
    ]
    messages = [{"role": t.role, "content": content_block(t.content, call.revision)} for t in turns]
    return {"description": prompt.description, "messages": messages}


def prompt_named(catalog: Catalog, name: str) -> Prompt:
    if name not in catalog.prompts:
        raise RpcError(INVALID_PARAMS, f"Prompt {name} not found")
    return catalog.prompts[name]


def _definition(prompt: Prompt) -> JsonObject:
    schema = input_schema(prompt.handler.arguments)
    required = schema.get("required", ())
    arguments = [
        present(name=name, description=field.get("description"), required=name in required)
        for name, field in schema["properties"].items()
    ]
    return {"name": prompt.name, "description": prompt.description, "arguments": arguments}
