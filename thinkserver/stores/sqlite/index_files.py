"""The word indexes beside the store's file, one for each repository. Any may be thrown away."""

import os
import sqlite3
import sys
import time
from binascii import crc32
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from thinkserver.stores.sqlite.database import Connection, connect
from thinkserver.stores.sqlite.failures import FAILURES, explain, when_unlocked
from thinkserver.stores.sqlite.file_set import create_private, remove
from thinkserver.stores.sqlite.word_index import Read, SqliteIndex
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import DamagedIndexError, StoreError
from thinkserver.thinking.model.store import Repository, WordIndex
from thinkserver.thinking.text import words

MOST_KEPT = 32
_UNUSED_SECONDS = 90 * 86_400
_INDEXER_WAIT_FACTOR = 12
"""Another process's indexing is waited for this many times as long as a lock."""


class IndexFiles:
    """The last connection is kept, since opening one costs as much as a query."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._idle: dict[Path, Connection] = {}

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def opened(self, repository: Repository, read: Read, deadline: Deadline) -> Iterator[WordIndex]:
        """Where no file can be written, as on a full disk, the index is built in memory."""
        name = f"{words.VERSION}-{crc32(repr(repository).encode()):08x}"
        path, longer = Path(f"{self._store}-words-{name}"), _longer(deadline)
        try:
            with ExitStack() as stack:
                try:
                    db = self._take(path, longer) if repository else connect(":memory:")
                    index = SqliteIndex(stack.enter_context(closing(db)), read, longer)
                    index.update(repository, longer)
                except (OSError, sqlite3.OperationalError):
                    stack.close()
                    _throw_away(path)
                    db = stack.enter_context(closing(connect(":memory:")))
                    index = SqliteIndex(db, read, longer)
                    index.update(repository, longer)
                yield index
                # On Windows an idle connection would keep others from removing the file.
                if db.files[0] and sys.platform != "win32":
                    self.close()
                    db.execute("PRAGMA shrink_memory")
                    if self._idle.setdefault(path, db) is db:
                        stack.pop_all()
        except (sqlite3.Error, DamagedIndexError) as error:
            with suppress(OSError, StoreError):
                when_unlocked(deadline, _remove, path)
            cause = explain(error, self._store)
            raise DamagedIndexError(str(cause)).advising(cause.remedy) from error

    def purge(self, erased: Collection[int], read: Read, deadline: Deadline) -> None:
        """A session can be in several indexes. One that is left with none goes."""
        self.close()
        _drop_unused(self._store)
        longer = _longer(deadline)
        for path in _indexes(self._store):
            is_in_use = False
            with suppress(*FAILURES, DamagedIndexError), closing(_connect(path, longer)) as db:
                index = SqliteIndex(db, read, longer)
                index.forget(erased, longer)
                is_in_use = index.size().sessions > 0
            if not is_in_use:
                when_unlocked(deadline, _remove, path)

    def close(self) -> None:
        with suppress(KeyError):
            while True:
                self._idle.popitem()[1].close()

    def _take(self, path: Path, deadline: Deadline) -> Connection:
        if not os.path.lexists(path):
            _drop_unused(self._store)
        create_private(path)
        files = path.stat().st_ino, 0
        if db := self._idle.pop(path, None):
            if db.files == files:
                return db
            db.close()
        db = _connect(path, deadline)
        db.files = files
        return db


def _indexes(store: Path) -> list[Path]:
    return [it for it in store.parent.glob(f"{store.name}-words-*") if "journal" not in it.name]


def _drop_unused(store: Path) -> None:
    """Clones come and go, and nothing tells the store. So only the latest indexes are kept."""
    changed = {}
    for path in _indexes(store):
        with suppress(FileNotFoundError):
            is_ours = path.name.startswith(f"{store.name}-words-{words.VERSION}-")
            changed[path] = path.stat().st_mtime if is_ours else 0
    for rank, path in enumerate(sorted(changed, key=changed.__getitem__, reverse=True), 1):
        if rank >= MOST_KEPT or changed[path] < time.time() - _UNUSED_SECONDS:
            _throw_away(path)


def _connect(path: Path, deadline: Deadline) -> Connection:
    create_private(path)
    db = connect(path)
    try:
        # What a power cut does to an index is mended like any other damage.
        when_unlocked(deadline, db.execute, "PRAGMA synchronous = OFF")
        # A slice that spilled into the file would lock readers out until its commit.
        db.execute("PRAGMA cache_spill = OFF")
    except BaseException:
        db.close()
        raise
    return db


def _throw_away(path: Path) -> None:
    with suppress(OSError):
        _remove(path)


def _remove(path: Path) -> None:
    remove(Path(f"{path}-journal"), path)


def _longer(deadline: Deadline) -> Deadline:
    return replace(deadline, lock_wait=deadline.lock_wait * _INDEXER_WAIT_FACTOR)
