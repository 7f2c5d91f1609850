"""The word indexes beside the store's file, one for each repository. Any may be thrown away."""

import sqlite3
from binascii import crc32
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thinkserver.stores.sqlite.database import Connection, connect
from thinkserver.stores.sqlite.failures import FAILURES, explain, when_unlocked
from thinkserver.stores.sqlite.file_set import create_private
from thinkserver.stores.sqlite.word_index import Read, SqliteIndex
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import Repository, WordIndex

_INDEXER_WAIT_FACTOR = 12
"""Another process's indexing is waited for this many times as long as a lock."""


@contextmanager
def opened(
    store: Path, repository: Repository, read: Read, deadline: Deadline
) -> Iterator[WordIndex]:
    path = Path(f"{store}-words-{crc32(repository.name.encode()):08x}")
    index = _MendingIndex(path, repository.projects, read, _longer(deadline))
    try:
        index.open()
        yield index
    except sqlite3.Error as error:
        raise explain(error, store) from error
    finally:
        index.db.close()


def purge(store: Path, erased: Collection[int], read: Read, deadline: Deadline) -> None:
    """A repository's name can change, so every index is looked at."""
    deadline = _longer(deadline)
    for path in store.parent.glob(f"{store.name}-words-{'?' * 8}"):
        try:
            with closing(_connect(path, deadline)) as db:
                SqliteIndex(db, read).forget(erased, deadline)
        except FAILURES:
            _throw_away(path)


class _MendingIndex(SqliteIndex):
    """An index that fails is built again: in a new file, and failing that in memory."""

    def __init__(self, path: Path, projects: Sequence[str], read: Read, deadline: Deadline) -> None:
        super().__init__(connect(":memory:"), read)
        self._path = path
        self._projects = projects
        self._deadline = deadline
        self._tries_left = 2

    def open(self) -> None:
        while self._tries_left:
            self._tries_left -= 1
            try:
                self.db.close()
                self.db = _connect(self._path, self._deadline)
                return self.update(self._projects, self._deadline)
            except FAILURES:
                with suppress(OSError):
                    _throw_away(self._path)
        self.db.close()
        self.db = connect(":memory:")
        return self.update(self._projects, self._deadline)

    def _query(self, sql: str, *values: object) -> list[Any]:
        ask = super()._query
        try:
            return when_unlocked(self._deadline, ask, sql, *values)
        except sqlite3.DatabaseError:
            with suppress(OSError):
                _throw_away(self._path)
            self.open()
            return ask(sql, *values)


def _connect(path: Path, deadline: Deadline) -> Connection:
    create_private(path)
    db = connect(path)
    try:
        # What a power cut does to an index is mended like any other damage.
        when_unlocked(deadline, db.execute, "PRAGMA synchronous = OFF")
    except BaseException:
        db.close()
        raise
    return db


def _throw_away(path: Path) -> None:
    for file in (Path(f"{path}-journal"), path):
        file.unlink(missing_ok=True)


def _longer(deadline: Deadline) -> Deadline:
    return replace(deadline, lock_wait=deadline.lock_wait * _INDEXER_WAIT_FACTOR)
