"""`completion/complete`, for the arguments of prompts and resource templates."""

import msgspec

from thinkserver.protocol.call import Call
from thinkserver.protocol.catalog import Catalog, Prompt, Resource
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.context import Context
from thinkserver.protocol.methods.prompts import prompt_named
from thinkserver.wire.messages import INVALID_PARAMS, RpcError

_MAX_VALUES = 100  # set by the specification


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
        offer = prompt_named(catalog, params.ref.name)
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
