"""A server's stderr, which must never hold it up: many hosts do not read it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from thinkserver.log import Log
from thinkserver.transports.standard_streams import write_all
from thinkserver.views import terminal

_MAX_QUEUED_BYTES = 4 * 1024 * 1024
_GATHER_SECONDS = 0.02
_MOST_GATHERS = 12
_EXIT_WAIT_SECONDS = 0.3


class Stderr:
    """Writes go to a bounded queue, and are dropped when it is full."""

    def __init__(self) -> None:
        self._queue: list[Callable[[], bytes]] = []
        self._queued = 0
        self._lock = threading.Lock()
        self._rendering = threading.Lock()
        self._has_work = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, name="stderr", daemon=True)
        self._thread.start()

    def write(self, text: str) -> None:
        self.write_later(partial(text.encode, errors="replace"), len(text))

    def write_later(self, render: Callable[[], bytes], size: int) -> None:
        """`render` is called once the server has a moment. `size` is about what it holds on to."""
        with self._lock:
            if self._queued < _MAX_QUEUED_BYTES:
                if not self._queue:
                    self._has_work.set()
                self._queue.append(render)
                self._queued += size

    def flush(self) -> None:
        """Part of the file interface; the queue empties by itself."""

    def close(self) -> None:
        """Only the writing has a time limit, since only that depends on the host."""
        with self._rendering:
            rest = self._render_queue()
            self.write_later(lambda: rest, 0)
            self._closing.set()
            self._has_work.set()
        self._thread.join(_EXIT_WAIT_SECONDS)

    def _drain(self) -> None:
        while self._queue or not self._closing.is_set():
            self._has_work.wait()
            self._wait_for_a_pause()
            with self._rendering:
                rendered = self._render_queue()
            with suppress(OSError):
                write_all(2, rendered)

    def _wait_for_a_pause(self) -> None:
        """In a burst of requests, this thread would compete with each next one."""
        for _ in range(_MOST_GATHERS):
            before = self._queued
            is_closing = self._closing.wait(_GATHER_SECONDS)
            if is_closing or self._queued == before or self._queued > _MAX_QUEUED_BYTES // 8:
                return

    def _render_queue(self) -> bytes:
        with self._lock:
            queued, self._queue, self._queued = self._queue, [], 0
            self._has_work.clear()
        return b"".join([render() for render in queued])


def open_log(stderr: Stderr, level: str, log_format: str) -> Log:
    return Log(level, partial(_logger, stderr, log_format))


def _logger(stderr: Any, log_format: str) -> Any:
    import structlog
    from structlog import processors

    shared: list[Any] = [
        processors.add_log_level,
        processors.TimeStamper("iso"),
        processors.format_exc_info,
    ]
    rendering: list[Any] = [processors.JSONRenderer()]
    if log_format == "console":
        plain = structlog.dev.plain_traceback  # the richer ones print locals, such as thoughts
        rendering = [structlog.dev.ConsoleRenderer(colors=False, exception_formatter=plain), _inert]
    return structlog.wrap_logger(structlog.WriteLogger(stderr), processors=[*shared, *rendering])


def _inert(_logger: object, _level: str, rendered: str) -> str:
    return "\n".join(terminal.escaped_lines(rendered))
