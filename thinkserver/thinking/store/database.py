"""Transactions on the one connection: waiting for locks, sharing commits, and failing cleanly."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from thinkserver.log import Log
from thinkserver.thinking.errors import StoreError
from thinkserver.thinking.store import opening

LOCK_WAIT_SECONDS = 5

Mode = Literal["read", "write", "append"]
"""An append is a write whose commit may be left to the end of a batch."""

_FAILURES = (sqlite3.Error, OSError, opening.UnusableFileError)
_LOCKED = f"the store stayed locked for {LOCK_WAIT_SECONDS} seconds"


class Batch:
    pending = False
    """Whether some append since the last commit has yet to be kept."""
    lost = False
    """Whether the pending appends are gone, and all that was said of them is void."""


class Database:
    """Safe to share between threads. The file is opened on first use."""

    _connection: sqlite3.Connection | None = None

    def __init__(self, path: Path | None, log: Log, *, memory_fallback: bool) -> None:
        self.path = path
        """None in memory, also after falling back to it."""
        self.fallback_reason: str | None = None
        self._log = log
        self._memory_fallback = memory_fallback
        self._lock = threading.RLock()
        self._current: sqlite3.Connection | None = None
        self._batch: Batch | None = None
        self._on_commit: list[Callable[[], None]] = []
        self._on_rollback: list[Callable[[], None]] = []

    def __del__(self) -> None:
        self._disconnect()

    def close(self) -> None:
        """A store in memory is emptied. A file is opened again if it is needed."""
        with self._lock:
            self._disconnect()

    def on_commit(self, action: Callable[[], None]) -> None:
        self._on_commit.append(action)

    def on_rollback(self, action: Callable[[], None]) -> None:
        self._on_rollback.append(action)

    @contextmanager
    def transaction(
        self, mode: Mode, wait: float = LOCK_WAIT_SECONDS
    ) -> Iterator[sqlite3.Connection]:
        """Inside another transaction this joins it, so the outermost must be the strongest."""
        deadline = time.monotonic() + wait
        if not self._lock.acquire(timeout=wait):
            raise StoreError(_LOCKED)
        outermost = self._current is None
        try:
            self._current = self._current or self._begin(mode, deadline)
            yield self._current
            if outermost and self._batch and mode == "append":
                self._batch.pending = True
            elif outermost:
                self._commit(self._current)
        except BaseException as error:
            if outermost:
                self._roll_back()
                if isinstance(error, _FAILURES):
                    raise self._explain(error) from error
            raise
        finally:
            if outermost:
                self._current = None
            self._lock.release()

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Let consecutive appends share one commit. Afterwards, see whether it was lost."""
        with self._lock:
            batch = self._batch = Batch()
            try:
                yield batch
                if batch.pending and not batch.lost and self._connection:
                    with suppress(sqlite3.Error):
                        self._commit(self._connection)
            finally:
                self._roll_back()
                self._batch = None

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that no erased byte stays in either."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        with self._lock:
            try:
                connection = self._patiently(lambda: self._execute("VACUUM"), deadline)
                deadline = time.monotonic() + LOCK_WAIT_SECONDS
                while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > deadline:
                        raise StoreError(_LOCKED)
            except _FAILURES as error:
                raise self._explain(error) from error

    def _begin(self, mode: Mode, deadline: float) -> sqlite3.Connection:
        if self._batch and self._batch.pending:
            if self._batch.lost or self._connection is None:
                raise StoreError("an earlier write failed")
            if mode == "append":
                return self._connection
            self._commit(self._connection)
        if mode != "read":
            return self._patiently(lambda: self._execute("BEGIN IMMEDIATE"), deadline)
        if self._connection is None and self.path and not os.path.lexists(self.path):
            return opening.open_memory()  # reading must not create the file
        # The first read takes the snapshot, and only that can meet a lock.
        return self._patiently(lambda: self._execute("BEGIN", "PRAGMA user_version"), deadline)

    def _execute(self, *statements: str) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = opening.open_file(self.path) if self.path else opening.open_memory()
        for statement in statements:
            self._connection.execute(statement)
        return self._connection

    def _patiently(
        self, attempt: Callable[[], sqlite3.Connection], deadline: float
    ) -> sqlite3.Connection:
        while True:
            try:
                return attempt()
            except _FAILURES as error:
                self._roll_back()
                if opening.is_busy(error) and time.monotonic() < deadline:
                    time.sleep(0.001)
                elif not self._fall_back(error):
                    raise

    def _commit(self, connection: sqlite3.Connection) -> None:
        if connection is self._connection:
            connection.execute("COMMIT")
        else:
            connection.close()
        if self._batch:
            self._batch.pending = False
        actions, self._on_commit, self._on_rollback = self._on_commit, [], []
        for action in actions:
            action()

    def _roll_back(self) -> None:
        if self._current and self._current is not self._connection:
            self._current.close()
        if self._connection and self._connection.in_transaction:
            with suppress(sqlite3.Error):
                self._connection.execute("ROLLBACK")
        if self._batch and self._batch.pending:
            self._batch.lost = True
        actions, self._on_commit, self._on_rollback = self._on_rollback, [], []
        for action in reversed(actions):
            action()

    def _fall_back(self, error: Exception) -> bool:
        if not (self.path and self._memory_fallback and opening.is_lasting(error)):
            return False
        self._log.warning(
            "store unusable, running in memory", file=str(self.path), cause=str(error)
        )
        self.fallback_reason = _cause(error)
        self.path = None
        self._disconnect()
        return True

    def _explain(self, error: Exception) -> StoreError:
        if opening.is_busy(error):
            return StoreError(_LOCKED)
        where = "" if self._memory_fallback else f" {self.path}"
        self._fall_back(error)
        return StoreError(f"the store{where} cannot be used: {_cause(error)}")

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _cause(error: Exception) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
