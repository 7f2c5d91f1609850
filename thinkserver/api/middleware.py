"""An application's own code around every request."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from thinkserver.protocol import catalog
from thinkserver.protocol.call import Call
from thinkserver.protocol.context import Context
from thinkserver.wire.messages import encode


class Request(msgspec.Struct, frozen=True):
    """What middleware is given. Changes to `params` reach the handler."""

    method: str
    params: dict[str, Any]
    context: Context


CallNext = Callable[[Request], Awaitable[dict[str, Any]]]
"""Serves the request, and gives its result as MCP's dict."""

Middleware = Callable[[Request, CallNext], Awaitable[dict[str, Any]]]


def adapted(function: Middleware) -> catalog.Middleware:
    is_async = any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
    if inspect.isfunction(function) and not is_async:
        raise TypeError(f"{function.__name__}: middleware must be an async function")

    async def around(serve: catalog.Serve, call: Call) -> dict[str, Any]:
        async def call_next(request: Request) -> dict[str, Any]:
            result = await serve(msgspec.structs.replace(call, params=request.params))
            # A result holds encoded JSON and shared values. The application gets a plain copy.
            plain: dict[str, Any] = msgspec.json.decode(encode(result))
            return plain

        result = await function(Request(call.request.method, call.params, Context(call)), call_next)
        if not isinstance(result, dict):
            raise TypeError("Middleware must return a dict, such as `await call_next(request)`")
        encode(result)  # raises here, where the request still gets an answer
        return dict(result)

    return around
