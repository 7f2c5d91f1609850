"""Turns a signal into an orderly exit.

The server has its own process group, so a signal reaches it only through the harness's clean-up.
"""

import contextlib
import signal
import sys
from collections.abc import Iterator
from types import FrameType


class _Interrupts:
    def __init__(self) -> None:
        self._holding = False
        self._pending_status: int | None = None

    def install(self) -> None:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._handle)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Put off the exit, which would lose a process that is half started or half stopped.

        A signal mask would not do, since the server would inherit it.
        """
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
            self._exit_if_pending()

    def _handle(self, number: int, _: FrameType | None) -> None:
        self._pending_status = 128 + number
        if not self._holding:
            self._exit_if_pending()

    def _exit_if_pending(self) -> None:
        status, self._pending_status = self._pending_status, None
        if status is not None:
            sys.exit(status)


INTERRUPTS = _Interrupts()
