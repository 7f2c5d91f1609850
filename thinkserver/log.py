"""Diagnostics through structlog, which loads only when the first event is logged.

Events hold names, counts and causes. They never hold the text of a thought.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

LEVELS = ("debug", "info", "warning", "error")


def host_logger() -> Any:
    """The embedding application's structlog if it set one up, else its `logging`."""
    import logging

    import structlog

    if structlog.is_configured():
        return structlog.get_logger("thinkserver")
    logger = logging.getLogger("thinkserver")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())  # or logging prints to stderr by itself
    return structlog.wrap_logger(
        logger,
        processors=[structlog.processors.format_exc_info, structlog.processors.KeyValueRenderer()],
    )


class Log:
    def __init__(self, level: str = "warning", open_logger: Callable[[], Any] = host_logger):
        self._levels = LEVELS[LEVELS.index(level) :]
        self._logger = cache(open_logger)
        self.verbose = "debug" in self._levels

    def debug(self, event: str, **fields: object) -> None:
        self._emit("debug", event, fields)

    def info(self, event: str, **fields: object) -> None:
        self._emit("info", event, fields)

    def warning(self, event: str, **fields: object) -> None:
        self._emit("warning", event, fields)

    def exception(self, event: str, **fields: object) -> None:
        self._emit("error", event, {**fields, "exc_info": True})

    def _emit(self, level: str, event: str, fields: dict[str, object]) -> None:
        if level in self._levels:
            getattr(self._logger(), level)(event, **fields)
