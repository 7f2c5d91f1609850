"""`prompts/list`, `prompts/get`, and completing their arguments or those of a resource template."""

from typing import Any

import msgspec

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.call import Call
from thinkserver.protocol.catalog import Catalog, Prompt, Resource
from thinkserver.protocol.content import JsonObject, PromptMessage, content_block, present
from thinkserver.protocol.context import Context
from thinkserver.protocol.schema import schema_of
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_MAX_VALUES = 100  # set by the specification


class _GetPrompt(msgspec.Struct):
    name: str
    arguments: Any = None


async def list_prompts(catalog: Catalog, call: Call) -> JsonObject:
    call.refuse_cursor()
    return {"prompts": [_definition(prompt) for prompt in list(catalog.prompts.values())]}


async def get_prompt(catalog: Catalog, call: Call) -> JsonObject:
    params = call.read(_GetPrompt)
    prompt = _prompt_named(catalog, params.name)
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


def _prompt_named(catalog: Catalog, name: str) -> Prompt:
    if name not in catalog.prompts:
        raise RpcError(INVALID_PARAMS, f"Prompt {name} not found")
    return catalog.prompts[name]


def _definition(prompt: Prompt) -> JsonObject:
    schema = schema_of(prompt.handler.arguments, "input")
    required = schema.get("required", ())
    arguments = [
        present(name=name, description=field.get("description"), required=name in required)
        for name, field in schema["properties"].items()
    ]
    return {"name": prompt.name, "description": prompt.description, "arguments": arguments}


class _PromptReference(msgspec.Struct, tag="ref/prompt"):
    name: str


class _ResourceReference(msgspec.Struct, tag="ref/resource"):
    uri: str


class _Argument(msgspec.Struct):
    name: str
    value: str


class _Complete(msgspec.Struct):
    ref: _PromptReference | _ResourceReference
    argument: _Argument


async def complete(catalog: Catalog, call: Call) -> JsonObject:
    params = call.read(_Complete)
    offer: Prompt | Resource
    if isinstance(params.ref, _PromptReference):
        offer = _prompt_named(catalog, params.ref.name)
    elif params.ref.uri in catalog.resources:
        offer = catalog.resources[params.ref.uri]
    else:
        raise RpcError(INVALID_PARAMS, "Resource template not found", {"uri": params.ref.uri})
    values: list[str] = []
    if completer := offer.completers.get(params.argument.name):
        values = await call.channel.run(
            lambda: list(completer(params.argument.value, Context(call))),
            ordered=offer.handler.ordered,
        )
    page = values[:_MAX_VALUES]
    return {"completion": {"values": page, "total": len(values), "hasMore": page != values}}
