"""Turn an embedder's function into a handler, by what its annotations say."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from thinkserver.protocol.catalog import Handler, NoArguments
from thinkserver.protocol.content import Content
from thinkserver.protocol.context import Context
from thinkserver.protocol.schema import input_schema


def handler_for(function: Callable[..., object]) -> Handler:
    """`function` takes a Struct, a Context, both or neither."""
    hints = get_type_hints(function)
    arguments: type[msgspec.Struct] | None = None
    wants_context: dict[str, bool] = {}
    for name in inspect.signature(function).parameters:
        wants_context[name] = hints.get(name) is Context
        if _is_struct(hints.get(name)) and arguments is None:
            arguments = hints[name]
        elif not wants_context[name]:
            raise TypeError(
                f"{function.__name__}: the parameter {name!r} must be annotated as"
                " thinkserver.Context, or as the one msgspec.Struct that holds all the arguments"
            )

    def call(parsed: object, context: Context) -> object:
        return function(**{name: context if it else parsed for name, it in wants_context.items()})

    handler = Handler(
        call, arguments or NoArguments, is_async=inspect.iscoroutinefunction(function)
    )
    input_schema(handler.arguments)  # a type with no JSON form fails here, not in tools/list
    return handler


def output_of(function: Callable[..., object]) -> type[msgspec.Struct] | None:
    returned = get_type_hints(function).get("return")
    is_data = _is_struct(returned) and not issubclass(returned, Content)  # type: ignore[arg-type]
    return returned if is_data else None


def description_of(function: Callable[..., object]) -> str:
    return inspect.getdoc(function) or function.__name__


def _is_struct(hint: Any) -> bool:
    # Before 3.11, list[int] passes for a class, so ask for what only a Struct has.
    return hasattr(hint, "__struct_config__") and not hint.__struct_config__.array_like
