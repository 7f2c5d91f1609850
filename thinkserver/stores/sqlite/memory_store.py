"""The store in memory, which forgets its oldest thoughts so as to stay within bounds."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from thinkserver.stores.sqlite import migrations
from thinkserver.stores.sqlite.database import Connection, Transaction, acquire, connect
from thinkserver.stores.sqlite.failures import explain
from thinkserver.stores.sqlite.reader import SqliteReader
from thinkserver.stores.sqlite.writer import SqliteWriter
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import (
    NewSession,
    Repository,
    Row,
    StoreStatus,
    Tail,
    WordIndex,
)
from thinkserver.thinking.model.thought import MAX_NUMBER

if TYPE_CHECKING:
    from thinkserver.stores.sqlite.word_index import SqliteIndex

ENGINE = f"SQLite {sqlite3.sqlite_version}"
MAX_BYTES = 128 * 1024 * 1024


class MemoryStore:
    """A session keeps `window` thoughts, and a project as many sessions with generated names."""

    folder = None
    shared = False
    outage = None

    def __init__(self, window: int = MAX_NUMBER, max_bytes: int = MAX_BYTES) -> None:
        self._limits = window, max_bytes
        self._db: Connection | None = None
        self._lock = threading.Lock()
        self._indexes: dict[Repository, SqliteIndex] = {}
        self._indexing = threading.Lock()

    def __del__(self) -> None:
        self.close()

    def read(self, deadline: Deadline) -> Transaction[SqliteReader]:
        db = self._begin(deadline)
        return Transaction(SqliteReader(db), db, self._end)

    def write(self, deadline: Deadline) -> Transaction[SqliteWriter]:
        db = self._begin(deadline)
        return Transaction(_ForgetfulWriter(db, *self._limits), db, self._end)

    @contextmanager
    def words(self, repository: Repository, deadline: Deadline) -> Iterator[WordIndex]:
        from thinkserver.stores.sqlite.word_index import SqliteIndex

        acquire(self._indexing, deadline)
        try:
            if repository not in self._indexes:
                self._indexes[repository] = SqliteIndex(connect(":memory:"), self.read)
            index = self._indexes[repository]
            index.forget_missing(deadline)
            index.update(repository, deadline)
            yield index
        except sqlite3.Error as error:
            raise explain(error, None) from error
        finally:
            self._indexing.release()

    def scrub(self, deadline: Deadline) -> None:
        with self._indexing:
            for index in self._indexes.values():
                index.forget_missing(deadline)

    def status(self) -> StoreStatus:
        return StoreStatus(ENGINE, "memory", migrations.FORMAT, exists=False, writable=True)

    def verify(self, deadline: Deadline) -> None:
        with self.write(deadline):
            pass

    def close(self) -> None:
        """This empties it."""
        with self._indexing, self._lock:
            for db in filter(None, [self._db, *(index.db for index in self._indexes.values())]):
                db.close()
            self._db, self._indexes = None, {}

    def _begin(self, deadline: Deadline) -> Connection:
        if not self._lock.acquire(blocking=False):
            acquire(self._lock, deadline)
        try:
            if self._db is None:
                db = connect(":memory:")
                migrations.migrate(db)
                self._db = db
            self._db.execute("BEGIN")
        except BaseException:
            self._lock.release()
            raise
        return self._db

    def _end(self, db: Connection, error: BaseException | None) -> None:
        try:
            if db.in_transaction:
                db.execute("ROLLBACK" if error else "COMMIT")
        finally:
            self._lock.release()
        if isinstance(error, sqlite3.Error):
            raise explain(error, None) from error


class _ForgetfulWriter(SqliteWriter):
    def __init__(self, db: Connection, window: int, max_bytes: int) -> None:
        super().__init__(db)
        self._window = window
        self._max_bytes = max_bytes

    def create(self, session: NewSession) -> Tail:
        if session.owner is not None:
            surplus = self.db.execute(
                "SELECT id FROM sessions WHERE project = ? AND owner IS NOT NULL"
                " ORDER BY recency DESC LIMIT -1 OFFSET ?",
                (session.project, self._window - 1),
            )
            for (key,) in surplus.fetchall():
                self.erase(key)
        return super().create(session)

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        is_import = not tail.last  # which is kept whole until the session goes on
        super().append(tail, rows)
        if tail.last > self._window and not is_import:
            self._drop_through(tail.key, tail.last - self._window)
        while self._size() > self._max_bytes and self._drop_oldest(tail):
            pass

    def trash(self, session: int) -> None:
        self.erase(session)

    def erase(self, session: int) -> None:
        self.db.execute(
            "DELETE FROM conversations AS c WHERE (conversation, user) IN"
            " (SELECT visitor, user FROM visits WHERE session = ?1) AND NOT EXISTS (SELECT 1"
            " FROM visits WHERE visitor = c.conversation AND user = c.user AND session != ?1)",
            (session,),
        )
        self._delete(session)

    def _size(self) -> int:
        (pages,) = self.db.execute("PRAGMA page_count").fetchone()
        if pages * 4096 > self._max_bytes:
            pages -= self.db.execute("PRAGMA freelist_count").fetchone()[0]
        return int(pages) * 4096

    def _drop_oldest(self, tail: Tail) -> bool:
        """The session that was written to least lately, and at last this one's oldest thought."""
        query = "SELECT id FROM sessions WHERE id != ? ORDER BY recency LIMIT 1"
        if oldest := self.db.execute(query, (tail.key,)).fetchone():
            self.erase(oldest[0])
            return True
        query = "SELECT min(position) FROM thoughts WHERE session = ?"
        (first,) = self.db.execute(query, (tail.key,)).fetchone()
        if first < tail.last:
            self._drop_through(tail.key, first)
        return bool(first < tail.last)

    def _drop_through(self, session: int, position: int) -> None:
        values = (session, position)
        self.db.execute("DELETE FROM thoughts WHERE session = ? AND position <= ?", values)
        self.db.execute("DELETE FROM branches WHERE session = ? AND head <= ?", values)
