"""Prompts and resources: listing them, getting one, and completing their arguments."""

from functools import partial
from typing import Any

import msgspec

from thinkserver.lenient.shape import ShapeError
from thinkserver.protocol.call import Call, UriParams, invalid_cursor
from thinkserver.protocol.catalog import Catalog, Prompt, Resource
from thinkserver.protocol.content import (
    JsonObject,
    PromptMessage,
    as_json,
    content_block,
    present,
    resource_contents,
)
from thinkserver.protocol.context import Context
from thinkserver.protocol.schema import schema_of
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_MAX_VALUES = 100  # set by the specification
_NOT_FOUND_IN_HANDSHAKE_ERA = -32002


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


async def list_resources(catalog: Catalog, call: Call) -> JsonObject:
    """Fixed resources come first, then the one template that has a list, a page at a time."""
    offered, cursor = _offered(catalog, call), call.cursor()
    listed = [] if cursor else [_fields(r) | {"uri": r.uri} for r in offered if not r.variables]
    template = next((resource for resource in offered if resource.pager), None)
    if template is None or template.pager is None:
        call.refuse_cursor()
        return {"resources": listed}
    next_page = partial(template.pager, cursor, Context(call))
    try:
        page, following = await call.channel.run(next_page, ordered=template.handler.ordered)
    except ValueError:
        raise invalid_cursor() from None
    listed += [_fields(template) | msgspec.structs.asdict(item) for item in page]
    return present(resources=listed, nextCursor=following)


async def list_templates(catalog: Catalog, call: Call) -> JsonObject:
    call.refuse_cursor()
    templates = [resource for resource in _offered(catalog, call) if resource.variables]
    return {"resourceTemplates": [_fields(each) | {"uriTemplate": each.uri} for each in templates]}


async def read_resource(catalog: Catalog, call: Call) -> JsonObject:
    uri = call.read(UriParams).uri
    # A fixed resource goes before a template that would match its URI too.
    for resource in sorted(catalog.resources.values(), key=lambda r: bool(r.variables)):
        if (variables := resource.match(uri)) is None:
            continue
        try:
            arguments = resource.handler.read(variables)
        except ShapeError:
            continue
        if (value := await resource.handler.invoke(arguments, call)) is not None:
            content = value if isinstance(value, str | bytes) else as_json(value).decode()
            contents = resource_contents(uri, content, resource.mime_type)
            return {"contents": [contents | present(_meta=resource.meta or None)]}
    code = INVALID_PARAMS if call.revision.modern else _NOT_FOUND_IN_HANDSHAKE_ERA
    raise RpcError(code, "Resource not found", {"uri": uri})


def _offered(catalog: Catalog, call: Call) -> list[Resource]:
    resources = list(catalog.resources.values())
    return [it for it in resources if not it.extension or call.client_has_extension(it.extension)]


def _fields(resource: Resource) -> JsonObject:
    return present(
        name=resource.name,
        description=resource.description,
        mimeType=resource.mime_type,
        _meta=resource.meta or None,
    )
