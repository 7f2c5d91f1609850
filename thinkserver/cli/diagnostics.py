"""A server's stderr, which must never hold it up: many hosts do not read it."""

import threading
from contextlib import suppress
from functools import partial
from typing import Any

from thinkserver.log import Log
from thinkserver.transports.standard_streams import write_all
from thinkserver.views import terminal

_MAX_QUEUED_BYTES = 4 * 1024 * 1024
_GATHER_SECONDS = 0.02
_EXIT_WAIT_SECONDS = 0.3


class Stderr:
    """Writes go to a bounded queue, and are dropped when it is full."""

    def __init__(self) -> None:
        self._queue: list[bytes] = []
        self._queued = 0
        self._lock = threading.Lock()
        self._has_work = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, name="stderr", daemon=True)
        self._thread.start()

    def write(self, text: str) -> None:
        self.write_bytes(text.encode(errors="replace"))

    def write_bytes(self, data: bytes) -> None:
        with self._lock:
            if self._queued < _MAX_QUEUED_BYTES:
                if not self._queue:
                    self._has_work.set()
                self._queue.append(data)
                self._queued += len(data)

    def flush(self) -> None:
        """Part of the file interface; the queue empties by itself."""

    def close(self) -> None:
        self._closing.set()
        self._has_work.set()
        self._thread.join(_EXIT_WAIT_SECONDS)

    def _drain(self) -> None:
        closing = False
        while not closing:
            self._has_work.wait()
            # Waking for each write would make this thread compete with the next request.
            closing = self._closing.wait(_GATHER_SECONDS)
            with self._lock:
                queued, self._queue, self._queued = self._queue, [], 0
                self._has_work.clear()
            if self._closing.is_set():  # the clear may have undone close's wake-up
                self._has_work.set()
            with suppress(OSError):
                write_all(2, b"".join(queued))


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
