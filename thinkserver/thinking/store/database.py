"""Transactions on the one connection: waiting for locks, sharing commits, and failing cleanly."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from thinkserver.log import Log
from thinkserver.thinking.errors import StoreError
from thinkserver.thinking.store import opening

LOCK_WAIT_SECONDS = 5

Mode = Literal["read", "write", "append"]
"""An append is a write whose commit may be left to the end of a batch."""

_MOST_KNOWN = 8
_FAILURES = (sqlite3.Error, OSError, opening.UnusableFileError)
_LOCKED = f"the store stayed locked for {LOCK_WAIT_SECONDS} seconds"


class Batch(msgspec.Struct):
    end: Callable[[BaseException | None], None]
    pending: bool = False
    """Whether some append since the last commit has yet to be kept."""
    lost: bool = False
    """Whether the pending appends are gone, and all that was said of them is void."""

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.end(error)


class Database:
    """Safe to share between threads. The file is opened on first use."""

    _connection: sqlite3.Connection | None = None

    def __init__(self, path: Path | None, log: Log, *, memory_fallback: bool) -> None:
        self.path = path
        """None in memory, also after falling back to it."""
        self.fallback_reason: str | None = None
        self.current: sqlite3.Connection | None = None
        """The connection, for the thread that is inside a transaction."""
        self.known: dict[Any, Any] = {}
        """A cache for writers. A rollback empties it, and so does another connection's commit."""
        self._data_version: int | None = None
        self._log = log
        self._memory_fallback = memory_fallback
        self._lock = threading.RLock()
        self._depth = 0
        self._batch: Batch | None = None
        self._on_commit: list[Callable[[], None]] = []
        self._on_rollback: list[Callable[[], None]] = []
        self.on_commit = self._on_commit.append
        self.on_rollback = self._on_rollback.append

    def __del__(self) -> None:
        self._disconnect()

    def close(self) -> None:
        """A store in memory is emptied. A file is opened again if it is needed."""
        with self._lock:
            self._disconnect()

    def transaction(self, mode: Mode, wait: float = LOCK_WAIT_SECONDS) -> "Transaction":
        """Inside another transaction this joins it, so the outermost must be the strongest."""
        return Transaction(self, mode, wait)

    def enter(self, mode: Mode, wait: float) -> sqlite3.Connection:
        deadline = time.monotonic() + wait
        if not self._lock.acquire(True, wait):
            raise _failure(mode, _LOCKED)
        self._depth += 1
        try:
            self.current = self.current or self._begin(mode, deadline)
        except BaseException as error:
            self.leave(mode, error)
            raise
        return self.current

    def leave(self, mode: Mode, error: BaseException | None) -> None:
        self._depth -= 1
        try:
            if not self._depth:
                self._end(mode, error)
        finally:
            self._lock.release()

    def batch(self) -> Batch:
        """Let consecutive appends share one commit. Only for a store that one thread uses."""
        self._batch = Batch(self._end_batch)
        return self._batch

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
                raise StoreError(self._explain(error)) from error

    def _begin(self, mode: Mode, deadline: float) -> sqlite3.Connection:
        if self._batch and self._batch.pending:
            if self._batch.lost or self._connection is None:
                raise StoreError("an earlier write failed")
            if mode == "append":
                return self._connection
            self._commit()
        if mode != "read":
            return self._patiently(self._begin_writing, deadline)
        if self._connection is None and self.path and not os.path.lexists(self.path):
            return opening.open_memory()  # reading must not create the file
        # The first read takes the snapshot, and only that can meet a lock.
        return self._patiently(lambda: self._execute("BEGIN", "PRAGMA user_version"), deadline)

    def _begin_writing(self) -> sqlite3.Connection:
        connection = self._execute("BEGIN IMMEDIATE")
        (version,) = connection.execute("PRAGMA data_version").fetchone()
        if version != self._data_version or len(self.known) > _MOST_KNOWN:
            self.known.clear()
            self._data_version = version
        return connection

    def _end(self, mode: Mode, error: BaseException | None) -> None:
        connection, self.current = self.current, None
        if connection is not self._connection and connection is not None:
            connection.close()  # the empty stand-in for a file that is not there yet
        elif error is None and self._batch and mode == "append":
            self._batch.pending = True
        elif error is None:
            try:
                self._commit()
            except sqlite3.Error as failure:
                error = failure
        if error is not None:
            self._roll_back()
            if isinstance(error, _FAILURES):
                raise _failure(mode, self._explain(error)) from error

    def _end_batch(self, error: BaseException | None) -> None:
        batch = self._batch
        if batch and batch.pending:
            if error is None and not batch.lost:
                with suppress(sqlite3.Error):  # it is lost then, and its owner tries each again
                    self._commit()
            if batch.pending:
                self._roll_back()
        self._batch = None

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

    def _commit(self) -> None:
        self._execute("COMMIT")
        if self._batch:
            # A batch ends at its first commit, so that a lost one holds nothing that was kept.
            self._batch.pending, self._batch = False, None
        self._settle(self._on_commit[:])

    def _roll_back(self) -> None:
        if self._connection and self._connection.in_transaction:
            with suppress(sqlite3.Error):
                self._connection.execute("ROLLBACK")
        if self._batch and self._batch.pending:
            self._batch.lost = True
        self.known.clear()
        self._settle(self._on_rollback[::-1])

    def _settle(self, actions: list[Callable[[], None]]) -> None:
        self._on_commit.clear()
        self._on_rollback.clear()
        for action in actions:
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

    def _explain(self, error: Exception) -> str:
        if opening.is_busy(error):
            return _LOCKED
        where = "" if self._memory_fallback else f" {self.path}"
        self._fall_back(error)
        return f"the store{where} cannot be used: {_cause(error)}"

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = self._data_version = None


class Transaction(msgspec.Struct):
    """Not a generator, whose overhead would show in the cost of each thought."""

    database: Database
    mode: Mode
    wait: float

    def __enter__(self) -> sqlite3.Connection:
        return self.database.enter(self.mode, self.wait)

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.database.leave(self.mode, error)


def _failure(mode: Mode, cause: str) -> StoreError:
    return StoreError(f"The thought was not recorded: {cause}" if mode == "append" else cause)


def _cause(error: Exception) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)
