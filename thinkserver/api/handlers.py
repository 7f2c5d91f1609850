"""Turn an embedder's function into a handler, or say why it cannot be one."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from thinkserver.api.annotations import resolve
from thinkserver.api.parameters import Parameters
from thinkserver.api.results import Output, output_for
from thinkserver.protocol.catalog import Handler
from thinkserver.protocol.context import Context
from thinkserver.protocol.errors import ToolError
from thinkserver.transports.threads import outlast_cancellation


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
        self._output: Output | None = None
        try:
            self._inspect(layers, checks_result=checks_result)
        except (TypeError, NameError, ValueError) as error:
            raise TypeError(f"{self.name}: {error}") from error
        self.output_schema = self._output.schema if self._output else None
        super().__init__(self._serve, self._parameters.struct, is_async=True)

    def _inspect(self, layers: list[Any], *, checks_result: bool) -> None:
        outermost, innermost = _code_of(layers[0]), _code_of(layers[-1])
        if inspect.isgeneratorfunction(outermost) or inspect.isasyncgenfunction(outermost):
            raise TypeError("a handler must return its result, not yield it")
        signature = inspect.signature(_without_copied_attributes(layers[0]))
        namespace = getattr(inspect.unwrap(innermost), "__globals__", {})
        # What a partial has fixed is not the client's to choose.
        fixed = {name for each in layers if isinstance(each, partial) for name in each.keywords}
        wanted = [each for each in signature.parameters.values() if each.name not in fixed]
        self._parameters = Parameters(wanted, namespace)
        if checks_result and signature.return_annotation is not signature.empty:
            self._output = output_for(resolve(signature.return_annotation, namespace))

    def read(self, sent: object) -> object:
        return self._parameters.values_of(self.shape.read(sent))

    async def _serve(self, values: dict[str, object], context: Context) -> object:
        work = self._call(self._parameters.bind(self._function, values, context), context)
        result = await (work if self._timeout is None else _within(self._timeout, work))
        return self._output.checked(result) if self._output else result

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
    inner = (
        function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None)
    )
    return [function] if inner is None else [function, *_layers(inner)]


def _code_of(function: Any) -> Any:
    """The function that a call of `function` enters first."""
    if isinstance(function, partial):
        return _code_of(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def _without_copied_attributes(function: Any) -> Any:
    """After `update_wrapper`, a partial's signature would show the arguments that it has fixed."""
    if isinstance(function, partial):
        return partial(function.func, *function.args, **function.keywords)
    return function
