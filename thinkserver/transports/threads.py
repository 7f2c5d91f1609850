"""Run blocking code beside the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")


async def run_in_thread(function: Callable[[], T]) -> T:
    """Call `function` on a thread of its own, which is gone when this returns or raises.

    A shared pool would let slow calls hold up quick ones, and would outlive its connections.
    """
    with ThreadPoolExecutor(1, "thinkserver") as executor:
        running = asyncio.wrap_future(executor.submit(copy_context().run, function))
        await outlast_cancellation(running)
    return running.result()


async def outlast_cancellation(*futures: "asyncio.Future[Any]") -> None:
    """Wait for all of them, and only then pass on a cancellation that came meanwhile."""
    cancellation = None
    while not all(future.done() for future in futures):
        try:
            await asyncio.wait(futures)
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        for future in futures:
            if not future.cancelled():
                future.exception()  # seen, so that asyncio does not report it
        raise cancellation
