"""The store in a folder."""

import os
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from thinkserver.stores.sqlite import migrations
from thinkserver.stores.sqlite.database import Database, Transaction
from thinkserver.stores.sqlite.failures import damaged, explain
from thinkserver.stores.sqlite.memory_store import ENGINE, MemoryStore
from thinkserver.stores.sqlite.reader import SqliteReader
from thinkserver.stores.sqlite.writer import COUNT_CHANGE, SqliteWriter
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.store import FILE_NAME, Repository, StoreStatus, WordIndex

if TYPE_CHECKING:
    from thinkserver.stores.sqlite.index_files import IndexFiles


class _AnnouncingWriter(SqliteWriter):
    """Deleting many rows can take longer than other writers wait for an ordinary lock."""

    database: Database

    def erase(self, session: int) -> None:
        self.database.announce_erasure()
        super().erase(session)


class FileStore:
    """The file is created by the first write. Until then it reads as an empty store."""

    shared = False
    outage = None

    def __init__(self, folder: Path, name: str = FILE_NAME) -> None:
        self.folder = folder
        self._path = folder / name
        self._database = Database(self._path)
        self._nothing = MemoryStore()

    def read(self, deadline: Deadline) -> Transaction[SqliteReader]:
        if (db := self._database.begin_reading(deadline)) is None:
            return self._nothing.read(deadline)
        return Transaction(SqliteReader(db, db.files[0]), db, self._database.end_reading)

    def write(self, deadline: Deadline) -> Transaction[SqliteWriter]:
        db = self._database.begin_writing(deadline)
        writer = _AnnouncingWriter(db, db.files[0])
        writer.database = self._database
        return Transaction(writer, db, self._database.end_writing)

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        if not os.path.lexists(self._path):
            return self._nothing.words(repository, deadline)
        return self._indexes.opened(repository, self.read, deadline)

    def scrub(self, deadline: Deadline) -> None:
        if not (erased := self._erased(deadline)):
            return
        try:
            self._indexes.purge(erased, self.read, deadline)
        except OSError as error:
            raise explain(error, self._path) from error
        self._database.rewrite(deadline)
        with self.write(deadline) as writer:
            writer.db.executemany("DELETE FROM erased WHERE session = ?", zip(erased))

    def status(self) -> StoreStatus:
        exists = os.path.lexists(self._path)
        nearest = next(up for up in (self.folder, *self.folder.parents) if os.path.lexists(up))
        needed = [nearest, self._path] if exists else [nearest]
        writable = nearest.is_dir() and all(os.access(each, os.W_OK) for each in needed)
        size = 0
        for file in self.folder.glob(f"{self._path.name}*") if exists else ():
            with suppress(OSError):  # a log comes and goes
                size += file.stat().st_size
        unfinished = False
        with suppress(StoreError, OSError):  # `verify` is there to say why
            is_listed = bool(self._erased(Deadline(lock_wait=0)))
            unfinished = is_listed and not self._database.erasure.is_held()
        facts = exists, writable, size, unfinished
        return StoreStatus(ENGINE, str(self._path), migrations.FORMAT, *facts)

    def verify(self, deadline: Deadline) -> None:
        if not os.path.lexists(self._path):
            return
        with self.read(deadline) as reader:
            (verdict,) = reader.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise damaged(verdict)
        with self.write(deadline) as writer:
            writer.db.execute(COUNT_CHANGE)

    def close(self) -> None:
        if "_indexes" in vars(self):
            self._indexes.close()
        self._database.close()

    @cached_property
    def _indexes(self) -> "IndexFiles":
        from thinkserver.stores.sqlite.index_files import IndexFiles

        return IndexFiles(self._path)

    def _erased(self, deadline: Deadline) -> list[int]:
        """The sessions whose rows are gone, and whose bytes may not be."""
        if not os.path.lexists(self._path):
            return []
        with self.read(deadline) as reader:
            return [key for (key,) in reader.db.execute("SELECT session FROM erased")]
