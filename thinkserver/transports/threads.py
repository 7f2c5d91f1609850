"""Run blocking code beside the event loop.

A call takes an idle thread or starts another, and never waits for one, so slow calls cannot hold
up quick ones. Threads are kept for a moment, because starting one costs more than most calls do.

The built-in tools go in a line instead, one after another on one thread. They share a store, and
many threads that fight over its lock and the interpreter's cost more CPU than the work does. A line
that moves slowly splits in two, again and again, so a stuck call delays others only briefly.
With 100 connections recording at once, the line saves about a third of each thought's CPU time.
"""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from time import thread_time
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

IDLE_SECONDS = 2
LINE_CHECK_SECONDS = 0.05
BRISK_CALL_SECONDS = 0.002
"""A line whose calls take longer, on average, is slow."""

_idle: list["_Worker"] = []
"""Whoever takes a worker out of this list owns it. `pop` and `remove` are atomic."""
_open_lines: WeakValueDictionary[asyncio.AbstractEventLoop, "_Line"] = WeakValueDictionary()
"""The line that a loop's next call joins."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


async def run_in_thread(
    function: Callable[[], T],
    on_cancel: Callable[[], None] | None = None,
    *,
    abandon: bool = False,
    in_line: bool = False,
) -> T:
    """Call `function`. A cancellation waits for it to return, unless it may `abandon` it.

    `on_cancel` is the chance to ask it to stop.
    """
    job = _Job(function)
    if not in_line:
        _start(job)
    elif line := _open_lines.get(job.loop):
        line.waiting.append(job)
    else:
        _open_lines[job.loop] = _Line([job])
    cancellation = None
    while not job.finished:
        job.waiter = job.loop.create_future()
        try:
            await job.waiter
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
    finished = False
    waiter: "asyncio.Future[None]"

    def __init__(self, function: Callable[[], T]) -> None:
        self.loop = asyncio.get_running_loop()
        self._function = function
        self._context = copy_context()

    def run(self) -> None:
        try:
            self.value = self._context.run(self._function)
        except BaseException as error:
            self.error = error

    def finish(self) -> None:
        self.finished = True
        if not self.waiter.done():
            self.waiter.set_result(None)


class _Line:
    """`run` is called on its thread, and all else on the loop."""

    def __init__(self, jobs: list[_Job[Any]]) -> None:
        self.loop = jobs[0].loop
        self.waiting = deque(jobs)
        self._done: deque[_Job[Any]] = deque()
        _start(self)
        self._check_later()

    def run(self) -> None:
        for job in _emptying(self.waiting):
            job.run()
            self._done.append(job)

    def finish(self) -> None:
        self._hand_back()
        if self.waiting:  # they joined after the thread had found the line empty
            _start(self)
        else:
            self._close()

    def _check_later(self) -> None:
        self._loop_seconds = thread_time()
        self._timer = self.loop.call_later(LINE_CHECK_SECONDS, self._check)

    def _check(self) -> None:
        # While the loop was computing, the line could not.
        free_seconds = max(0, LINE_CHECK_SECONDS - (thread_time() - self._loop_seconds))
        if self._hand_back() * BRISK_CALL_SECONDS > free_seconds:
            self._check_later()
            return
        left = self._close()
        for half in filter(None, (left[::2], left[1::2])):
            _open_lines[self.loop] = _Line(half)

    def _hand_back(self) -> int:
        done = list(_emptying(self._done))
        for job in done:
            job.finish()
        return len(done)

    def _close(self) -> list[_Job[Any]]:
        """Take no more jobs, and give up those that have not begun."""
        self._timer.cancel()
        if _open_lines.get(self.loop) is self:
            del _open_lines[self.loop]
        return list(_emptying(self.waiting))


def _emptying(jobs: deque[_Job[Any]]) -> Iterator[_Job[Any]]:
    """Safe while another thread adds or takes jobs."""
    with suppress(IndexError):
        while True:
            yield jobs.popleft()


def _start(work: _Job[Any] | _Line) -> None:
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.jobs.put(work)


class _Worker(Thread):
    def __init__(self) -> None:
        # A daemon, so that an idle or abandoned one does not delay the process's exit.
        super().__init__(name="thinkserver", daemon=True)
        self.jobs: SimpleQueue[_Job[Any] | _Line | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        job = self.jobs.get()
        while job:
            job.run()
            _idle.append(self)  # before the caller resumes, so that its next call finds this thread
            with suppress(RuntimeError):  # the loop has closed
                job.loop.call_soon_threadsafe(job.finish)
            job = self._next_job()

    def _next_job(self) -> _Job[Any] | _Line | None:
        with suppress(Empty):
            return self.jobs.get(timeout=IDLE_SECONDS)
        try:
            _idle.remove(self)
        except ValueError:  # taken at the last moment
            return self.jobs.get()
        return None
