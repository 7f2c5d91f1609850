"""Connections to the store's file: one for each transaction under way, and never a stale one."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from thinkserver.stores.sqlite import migrations
from thinkserver.stores.sqlite.failures import (
    BUSY_SECONDS,
    FAILURES,
    check_version,
    explain,
    is_busy,
    when_unlocked,
)
from thinkserver.stores.sqlite.file_set import FileSet, Identity
from thinkserver.stores.sqlite.lock_file import LockFile
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError

T = TypeVar("T")

MAX_LOG_BYTES = 1024 * 1024
"""A sync is cheaper once the log is written over and no longer grows. Yet a checkpoint costs three,
and at this size fewer than one step in a hundred pays for one."""

_MOST_IDLE = 4
_UPGRADE_WAIT_FACTOR = 12
"""Another process's upgrade of a large store is waited for this many times as long as a lock."""


class Connection(sqlite3.Connection):
    files: Identity = (0, 0)


class Transaction(msgspec.Struct, Generic[T]):
    """Not a generator, whose overhead would show in the cost of each thought."""

    access: T
    db: Connection
    end: Callable[[Connection, BaseException | None], None]

    def __enter__(self) -> T:
        return self.access

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.end(self.db, error)


def connect(target: Path | str) -> Connection:
    check_version()
    db = sqlite3.connect(
        target,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
    )
    db.execute("PRAGMA secure_delete = ON")  # an erasure that is cut short leaves little behind
    db.execute("PRAGMA temp_store = MEMORY")  # or VACUUM copies every thought to a temporary folder
    return db


def acquire(lock: threading.Lock, deadline: Deadline) -> None:
    since = time.monotonic()
    while not lock.acquire(timeout=min(0.05, deadline.lock_wait)):
        deadline.keep_waiting(since)


class Database:
    """Safe to share between threads. Methods raise `StoreError`."""

    def __init__(self, path: Path) -> None:
        self.files = FileSet(path)
        self.most_idle = _MOST_IDLE
        self._idle: list[Connection] = []
        self._writing = threading.Lock()  # threads queue here, and do not poll SQLite's lock
        self.erasure = LockFile(f"{path}-erasing")
        """While it is held, writers stand back, for however long it takes."""
        self._announced: ExitStack | None = None

    def __del__(self) -> None:
        self.close()

    def begin_reading(self, deadline: Deadline) -> Connection | None:
        """None while there is no file."""
        try:
            if not self.files.look()[0][0]:
                self.close()
                return None
            return when_unlocked(deadline, self._begin, "BEGIN", deadline)
        except FAILURES as error:
            raise explain(error, self.files.path) from error

    def begin_writing(self, deadline: Deadline) -> Connection:
        try:
            return self.in_turn(deadline, self._try_writing)
        except FAILURES as error:
            raise explain(error, self.files.path) from error

    def in_turn(self, deadline: Deadline, attempt: Callable[[Deadline], T]) -> T:
        """As `when_unlocked`, but the limit is on a lock that is stuck.

        An erasure's time does not count, nor does a queue of writers that each wait for the disk.
        """
        since, written = time.monotonic(), 0
        while True:
            try:
                return attempt(deadline)
            except FAILURES as error:
                if not is_busy(error):
                    raise
            while deadline.lock_wait and self.erasure.is_held():
                deadline.check()
                time.sleep(0.005)
                since = time.monotonic()
            if (latest := self.files.last_write()) != written:
                since, written = time.monotonic(), latest
            deadline.keep_waiting(since)
            time.sleep(0.001)

    def announce_erasure(self) -> None:
        """Call it while writing. If another erasure has the lock, writers are waiting already."""
        if self._announced is None:
            with suppress(OSError, StoreError):
                self._announced = when_unlocked(Deadline(lock_wait=0.05), self._take_erasure)

    def rewrite(self, deadline: Deadline) -> None:
        """Leave only the live rows in the file, and nothing in the log.

        No writer commits meanwhile, so this checkpoint too is safe from the bug in `checkpoint`.
        """
        try:
            with self.in_turn(deadline, lambda _: self._take_erasure()):
                db = when_unlocked(deadline, self._begin, "BEGIN IMMEDIATE", deadline)
                try:
                    db.execute("ROLLBACK")  # the last writer that came before the lock has left
                    self._vacuum(db, deadline)
                finally:
                    self._give_back(db)
        except FAILURES as error:
            raise explain(error, self.files.path) from error

    def end_reading(self, db: Connection, error: BaseException | None) -> None:
        self._give_back(db)
        if isinstance(error, sqlite3.Error):
            raise explain(error, self.files.path) from error

    def end_writing(self, db: Connection, error: BaseException | None) -> None:
        try:
            if error is None:
                db.execute("COMMIT")
        except sqlite3.Error as failure:
            error = failure
        finally:
            self._give_back(db)
            if self._announced:
                self._announced.close()
                self._announced = None
            self._writing.release()
        if isinstance(error, sqlite3.Error):
            raise explain(error, self.files.path) from error

    def checkpoint(self, deadline: Deadline) -> bool:
        """Copy the log into the file, and say whether all of it went. Call it while writing.

        SQLite before 3.51.3 can lose a commit that resets the log just as a checkpoint starts.
        Its automatic checkpoints hold no write lock, so they are off, and this takes their place.
        """
        with suppress(*FAILURES, StoreError):  # the log is longer then, and nothing is lost
            db = self._take(self.files.look()[0], deadline)
            try:
                ((busy, logged, copied),) = db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                return bool(not busy and logged == copied)
            finally:
                self._give_back(db)
        return False

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._retire(self._idle.pop())

    def _try_writing(self, deadline: Deadline) -> Connection:
        if not self._writing.acquire(timeout=min(0.05, deadline.lock_wait)):
            raise BlockingIOError
        db = None
        try:
            db = self._begin("BEGIN IMMEDIATE", deadline)
            if self.erasure.is_held():  # asked under the write lock, so that none slips through
                raise BlockingIOError
        except BaseException:
            if db:
                self._give_back(db)
            self._writing.release()
            raise
        return db

    def _take_erasure(self) -> ExitStack:
        erasing = ExitStack()
        erasing.callback(self.erasure.remove, self.erasure.take())
        return erasing

    def _vacuum(self, db: Connection, deadline: Deadline) -> None:
        def empty_log() -> None:
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                raise BlockingIOError  # someone still reads an older snapshot

        try:
            when_unlocked(deadline, db.execute, "VACUUM")
        except MemoryError:
            short = StoreError("there is not enough memory for a copy of the store")
            raise short.advising("Free some memory.") from None
        finally:  # also after a failure, whose half of a copy may have filled the disk
            when_unlocked(deadline, empty_log)

    def _begin(self, statement: str, deadline: Deadline) -> Connection:
        now, log_size = self.files.look()
        db = self._take(now, deadline)
        try:
            db.execute(statement)
            if log_size > MAX_LOG_BYTES and statement != "BEGIN" and self.checkpoint(deadline):
                db.execute("ROLLBACK")  # only a new transaction can start the log over
                db.execute(statement)
            # This also takes a reader's snapshot.
            migrations.check_not_newer(db.execute("PRAGMA user_version").fetchone()[0])
        except BaseException:
            self._give_back(db)
            raise
        return db

    def _take(self, now: Identity, deadline: Deadline) -> Connection:
        while True:
            try:
                db = self._idle.pop()
            except IndexError:
                return self._open(deadline)
            if db.files == now:
                return db
            self._retire(db)

    def _give_back(self, db: Connection) -> None:
        if db.in_transaction:
            with suppress(sqlite3.Error):
                db.execute("ROLLBACK")
        if db.in_transaction or len(self._idle) >= self.most_idle:
            self._retire(db)
        else:
            self._idle.append(db)

    def _retire(self, db: Connection) -> None:
        with suppress(*FAILURES, StoreError):
            file, log = self.files.look()[0]
            if file != db.files[0] or not log:  # whoever has the file now gets its latest thoughts
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            if file != db.files[0] and log == db.files[1]:
                when_unlocked(Deadline(lock_wait=1), self._disown, log)
        db.close()

    def _disown(self, log: int) -> None:
        with self.files.pairing(disowned_log=log):
            pass

    def _open(self, deadline: Deadline) -> Connection:
        path = self.files.path
        self.files.create()
        if not os.access(path, os.R_OK | os.W_OK):
            remedy = f"Fix its permissions, {migrations.OTHER_FOLDER}"
            raise UnusableStoreError("the store's file is read-only").advising(remedy)
        db, version = self._paired()
        try:
            db.execute("PRAGMA synchronous = FULL")  # a commit is on the disk before its reply
            db.execute("PRAGMA fullfsync = ON")  # on macOS a plain sync stops at the drive's cache
            db.execute("PRAGMA wal_autocheckpoint = 0")
            db.execute(f"PRAGMA journal_size_limit = {MAX_LOG_BYTES}")
            if version < migrations.FORMAT:
                longer = Deadline(deadline.cancelled, deadline.lock_wait * _UPGRADE_WAIT_FACTOR)
                when_unlocked(longer if version else deadline, migrations.migrate, db)
            for table in ("sessions", "thoughts"):  # damage most often lies at the end
                db.execute(f"SELECT max(id) FROM {table}").fetchall()
        except BaseException:
            db.close()
            raise
        return db

    def _paired(self) -> tuple[Connection, int]:
        """With its format. A wrong idea of which file it has would later cost the live log."""
        opened = self.files.look()[0][0]

        def still_there() -> Identity:
            if (now := self.files.look()[0])[0] != opened:
                raise BlockingIOError  # another file has just taken its place, so begin again
            return now

        with self.files.pairing(), ExitStack() as undo:
            db = undo.enter_context(closing(connect(self.files.path)))
            still_there()  # before the first read, which takes whatever log there is
            version = migrations.format_of(db)  # before anything that writes
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA user_version")  # the first read makes the log
            db.files = still_there()
            undo.pop_all()
        return db, version
