"""Run blocking code beside the event loop.

A call takes an idle thread or starts another, and never waits for one, so slow calls cannot hold
up quick ones. Threads are kept for a moment, because starting one costs more than most calls do.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

IDLE_SECONDS = 2
TURN_SECONDS = 0.004
"""Longer than a step in a local store, and about the CPU time of one in PostgreSQL."""

_idle: list["_Worker"] = []
"""Whoever takes a worker out of this list owns it. `pop` and `remove` are atomic."""
_lines = WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


async def run_in_line(function: Callable[[], T], on_cancel: Callable[[], None]) -> T:
    """For the built-in tools, which share a store, and take turns.

    Many threads that fight over its lock and the interpreter's cost more CPU than the work does.
    A turn ends early, so a call that is slow or stuck delays the next only briefly.
    """
    loop = asyncio.get_running_loop()
    line = _lines.setdefault(loop, asyncio.Lock())
    await line.acquire()
    with ExitStack() as turn:
        turn.callback(line.release)
        turn.callback(loop.call_later(TURN_SECONDS, turn.close).cancel)
        return await run_in_thread(function, on_cancel)


async def run_in_thread(
    function: Callable[[], T], on_cancel: Callable[[], None] | None = None, *, abandon: bool = False
) -> T:
    """Call `function`. A cancellation waits for it to return, unless it may `abandon` it.

    `on_cancel` is the chance to ask it to stop.
    """
    job = _Job(function)
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.jobs.put(job)
    cancellation = None
    while not job.finished.is_set():
        try:
            await job.finished.wait()
        except asyncio.CancelledError as error:
            if on_cancel:
                on_cancel()
            if abandon:
                raise
            cancellation = error
    if (failure := cancellation or job.error) is not None:
        raise failure
    return job.value


def end_idle_threads() -> None:
    with suppress(IndexError):
        while True:
            worker = _idle.pop()
            worker.jobs.put(None)
            worker.join()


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


class _Job(Generic[T]):
    value: T
    error: BaseException | None = None

    def __init__(self, function: Callable[[], T]) -> None:
        self.loop = asyncio.get_running_loop()
        self.finished = asyncio.Event()
        self._function = function
        self._context = copy_context()

    def run(self) -> None:
        try:
            self.value = self._context.run(self._function)
        except BaseException as error:
            self.error = error


class _Worker(Thread):
    def __init__(self) -> None:
        # A daemon, so that an idle or abandoned one does not delay the process's exit.
        super().__init__(name="thinkserver", daemon=True)
        self.jobs: SimpleQueue[_Job[Any] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        job = self.jobs.get()
        while job:
            job.run()
            _idle.append(self)  # before the caller resumes, so that its next call finds this thread
            with suppress(RuntimeError):  # the loop has closed
                job.loop.call_soon_threadsafe(job.finished.set)
            job = self._next_job()

    def _next_job(self) -> _Job[Any] | None:
        with suppress(Empty):
            return self.jobs.get(timeout=IDLE_SECONDS)
        try:
            _idle.remove(self)
        except ValueError:  # taken at the last moment
            return self.jobs.get()
        return None
