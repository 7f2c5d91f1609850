"""A child process that cannot block the harness, fill its memory or outlive it."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO

from .errors import SetupError

OUTPUT_LIMIT = 64 * 1024 * 1024
_CHUNK_SIZE = 64 * 1024
_STDERR_TAIL = 4000
_STDERR_SECONDS = 0.2
_GRACE_SECONDS = 1.0


class OutputStoppedError(Exception):
    """Nothing more can be read in time; the message says why."""

    def __init__(self, message: str, *, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


class DeadlineError(OutputStoppedError):
    """The server is still there, but has not written in time."""


class ServerProcess:
    """Each pipe has a thread, since a server may stop reading or writing at any point."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                # Launchers such as npx run the server as a grandchild; a group holds them all.
                start_new_session=True,
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]}: {error.strerror}") from error
        self.output_ended = False
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._bytes_read = 0
        self._stderr_tail = b""
        self._stderr_ended = threading.Event()
        for pump, pipe in (
            (self._feed_stdin, self._child.stdin),
            (self._drain_stdout, self._child.stdout),
            (self._drain_stderr, self._child.stderr),
        ):
            threading.Thread(target=pump, args=(pipe,), daemon=True).start()

    def write(self, data: bytes) -> None:
        self._input.put(data)

    def close_input(self) -> None:
        self._input.put(None)

    def read(self, deadline: float) -> bytes:
        """The next piece of stdout, by a deadline on the monotonic clock."""
        if self._bytes_read > OUTPUT_LIMIT:
            raise OutputStoppedError(f"a flood: over {OUTPUT_LIMIT >> 20} MiB on stdout")
        if not self.output_ended:
            try:
                chunk = self._output.get(timeout=max(0.0, deadline - time.monotonic()))
            except queue.Empty:
                raise DeadlineError("no reply within the timeout") from None
            if chunk:
                self._bytes_read += len(chunk)
                return chunk
            self.output_ended = True
        raise self._exit_error()

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the server is still running after this long."""
        try:
            return self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def kill(self) -> None:
        """End the server and its descendants, first giving it the chance to clean up."""
        self.close_input()
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(self._child.pid)]
            subprocess.run(command, capture_output=True, check=False)
        else:
            for number in (signal.SIGTERM, signal.SIGKILL):
                # macOS reports a group of zombies as a lack of permission.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._child.pid, number)
                self.wait(_GRACE_SECONDS)

    def _exit_error(self) -> OutputStoppedError:
        status = self.wait(_GRACE_SECONDS)
        if status is None:
            return OutputStoppedError("the server closed stdout")
        # Brief, because a child of the server may hold stderr open for ever.
        self._stderr_ended.wait(_STDERR_SECONDS)
        tail = self._stderr_tail.decode(errors="replace").rstrip()
        if len(self._stderr_tail) == _STDERR_TAIL:
            tail = f"...{tail}"
        return OutputStoppedError(f"the server exited with status {status}", stderr=tail)

    def _feed_stdin(self, pipe: IO[bytes]) -> None:
        # A server that has gone shows as the end of its output, so a broken pipe adds nothing.
        with contextlib.suppress(OSError), pipe:
            while (data := self._input.get()) is not None:
                while data:
                    data = data[pipe.write(data) :]

    def _drain_stdout(self, pipe: IO[bytes]) -> None:
        total = 0
        with pipe:
            while total <= OUTPUT_LIMIT and (chunk := pipe.read(_CHUNK_SIZE)):
                total += len(chunk)
                self._output.put(chunk)
        self._output.put(b"")

    def _drain_stderr(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(_CHUNK_SIZE):
                self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_TAIL:]
        self._stderr_ended.set()
