"""Turn an embedder's function into a handler or a middleware, or say why it cannot be one."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, get_args, get_origin

import msgspec

from thinkserver.api import annotations
from thinkserver.api.parameters import Parameters
from thinkserver.protocol import catalog
from thinkserver.protocol.call import Call, ToolError
from thinkserver.protocol.catalog import Handler
from thinkserver.protocol.content import Content, as_json
from thinkserver.protocol.context import Context
from thinkserver.protocol.schema import schema_of
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire.messages import encode


class FunctionHandler(Handler):
    def __init__(
        self,
        function: Callable[..., object],
        *,
        timeout: float | None = None,
        checks_result: bool = False,
    ) -> None:
        layers = _layers(function)
        # A partial has no name, and its docstring is the one of its class.
        named = next(each for each in layers if not isinstance(each, partial))
        self.name: str = getattr(named, "__name__", type(named).__name__)
        self.description = inspect.getdoc(named) or self.name
        self._function = function
        self._timeout = timeout
        self._runs_on_loop = inspect.iscoroutinefunction(_code_of(function))
        self._output: _Output | annotations.ModelWriter | None = None
        try:
            self._inspect(layers, checks_result=checks_result)
        except (TypeError, NameError, ValueError) as error:
            raise TypeError(f"{self.name}: {error}") from error
        self.output_schema = self._output.schema if self._output else None
        super().__init__(self._serve, self._parameters.struct, is_async=True)

    def _inspect(self, layers: list[Any], *, checks_result: bool) -> None:
        function, code = layers[0], _code_of(layers[0])
        if inspect.isgeneratorfunction(code) or inspect.isasyncgenfunction(code):
            raise TypeError("a handler must return its result, not yield it")
        if isinstance(function, partial):  # after `update_wrapper`, it would show what it has fixed
            function = partial(function.func, *function.args, **function.keywords)
        signature = inspect.signature(function)
        namespace = getattr(inspect.unwrap(_code_of(layers[-1])), "__globals__", {})
        # What a partial has fixed is not the client's to choose.
        fixed = {name for each in layers if isinstance(each, partial) for name in each.keywords}
        wanted = [each for each in signature.parameters.values() if each.name not in fixed]
        self._parameters = Parameters(wanted, namespace)
        if checks_result and signature.return_annotation is not signature.empty:
            self._output = _output_for(annotations.resolve(signature.return_annotation, namespace))

    def read(self, sent: object) -> object:
        return self._parameters.values_of(self.shape.read(sent))

    async def _serve(self, values: dict[str, object], context: Context) -> object:
        work = self._call(self._parameters.bind(self._function, values, context), context)
        result = await (work if self._timeout is None else _within(self._timeout, work))
        try:
            return msgspec.Raw(self._output.write(result)) if self._output else result
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise ToolError(f"The tool's result does not fit its outputSchema: {error}") from None

    async def _call(self, bound: Callable[[], object], context: Context) -> object:
        if self._runs_on_loop:
            result = bound()
        else:
            abandon = self._timeout is not None
            result = await context._call.channel.run(bound, ordered=False, abandon=abandon)
        # A sync decorator around an async function returns that function's coroutine.
        return await result if isinstance(result, Awaitable) else result


async def _within(seconds: float, work: Awaitable[object]) -> object:
    task = asyncio.ensure_future(work)
    try:
        done, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        task.cancel()
        await outlast_cancellation(task)
    if not done and task.cancelled():
        raise ToolError(f"The tool timed out after {seconds:g} seconds")
    return task.result()


def _layers(function: Any) -> list[Any]:
    """The callable, then what it wraps, down to the function as it was written."""
    if not callable(function):
        raise TypeError(f"{function!r} is not a function; give a name as name=")
    wrapped = getattr(function, "__wrapped__", None)
    inner = function.func if isinstance(function, partial) else wrapped
    return [function] if inner is None else [function, *_layers(inner)]


def _code_of(function: Any) -> Any:
    """The function that a call of `function` enters first."""
    if isinstance(function, partial):
        return _code_of(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def _output_for(annotation: Any) -> "_Output | annotations.ModelWriter | None":
    """A tool that is declared to return a record advertises its schema, and is held to it."""
    record = annotations.bare(annotation)
    if not _is_record(get_origin(record) or record):
        return None
    try:
        kind = annotations.ModelWriter if annotations.needs_pydantic(record) else _Output
        output = kind(record)
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"its result cannot be written as JSON: {error}") from error
    # MCP takes only an object's schema, which a RootModel or an array-like Struct may not have.
    return output if output.schema.get("type") == "object" else None


def _is_record(kind: Any) -> bool:
    if annotations.is_struct(kind):
        return not issubclass(kind, get_args(Content))
    return annotations.is_standard_record(kind) or annotations.is_model(kind)


class _Output:
    def __init__(self, record: Any) -> None:
        self._check = msgspec.json.Decoder(record).decode
        self.schema = schema_of(record, "output")

    def write(self, value: object) -> bytes:
        self._check(json := as_json(value))  # making a record checks none of its fields
        return json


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
