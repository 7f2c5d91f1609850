"""Starts the server as often as the checks need, and keeps every transcript."""

from collections.abc import Sequence

from .connection import Connection
from .interrupts import INTERRUPTS
from .process import ServerProcess
from .transcript import Transcript

# The first start may download the server or compile it, so it gets this many timeouts.
_FIRST_START_TIMEOUTS = 6
_EXIT_SECONDS = 1.0
_BRIEF_EXIT_SECONDS = 0.1


class Launcher:
    """Runs one process at a time, since a server may hold a lock or a port."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.timeout = timeout
        self.transcripts: list[Transcript] = []
        self._command = command
        self._slowest_start = 0.0
        self._exit_seconds = _EXIT_SECONDS
        self._current: Connection | None = None

    @property
    def start_timeout(self) -> float:
        """How long a new process may take over its first reply."""
        if not self.transcripts:
            return self.timeout * _FIRST_START_TIMEOUTS
        return self.timeout + 2 * self._slowest_start

    def launch(self, revision: str) -> Connection:
        self.close()
        with INTERRUPTS.held():
            process = ServerProcess(self._command)
            self._current = Connection(process, revision, self.timeout, self.start_timeout)
        self.transcripts.append(self._current.transcript)
        return self._current

    @INTERRUPTS.held()
    def close(self) -> None:
        connection, self._current = self._current, None
        if connection is None:
            return
        self._slowest_start = max(self._slowest_start, connection.start_up_seconds or 0.0)
        was_usable = connection.usable
        connection.close(self._exit_seconds)
        if was_usable:
            # A server that ignores the end of its input would cost the full wait at every stop.
            exited = connection.process.output_ended
            self._exit_seconds = _EXIT_SECONDS if exited else _BRIEF_EXIT_SECONDS
