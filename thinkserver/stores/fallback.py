"""Keep a server useful while its store is not: in a spare file, and failing that in memory.

A spare file exists only while it holds thoughts that wait to move. Any number of processes use it,
and any of them may empty and remove it. One lock keeps that safe: a transaction begins under it,
and it is held from the start of the emptying to the removal. The lock's file is the first to come
and the last to go, so one look tells whether there is a spare.

Each store here must begin a transaction when it is asked for, and not when it is entered.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from thinkserver.log import Log
from thinkserver.stores.sqlite.database import Transaction
from thinkserver.stores.sqlite.failures import explain, when_unlocked
from thinkserver.stores.sqlite.file_set import remove
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.stores.sqlite.lock_file import LockFile
from thinkserver.stores.sqlite.memory_store import MemoryStore
from thinkserver.stores.sqlite.migrations import FORMAT
from thinkserver.stores.sqlite.reader import SqliteReader
from thinkserver.stores.sqlite.writer import SqliteWriter
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.store import (
    FILE_NAME,
    Reader,
    Repository,
    SessionQuery,
    Store,
    StoreStatus,
    WordIndex,
    Writer,
)

T = TypeVar("T")

_BRIEF_SECONDS = 1
"""How long a read or an exit waits for the locks that it needs to move thoughts."""

_STEM = f"{FILE_NAME}-spare"


def store_in(folder: Path, log: Log | None) -> Store:
    """With a `log`, spares stand in while the store is unusable. Without, that is an error."""
    store = _WithSpare(FileStore(folder), _FileSpare(folder), log)
    return _WithSpare(store, _MemorySpare(), log) if log else store


class _FileSpare(FileStore):
    """Each format has its own, since two releases may run beside one store."""

    place = "in a spare file"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, f"{_STEM}-{FORMAT}")
        self._lock = LockFile(str(folder / _STEM))
        self.any_exists = self._lock.exists
        """Cheap enough for every transaction."""
        if sys.platform == "win32":  # where an idle server would keep others from removing it
            self._database.most_idle = 0

    def read(self, deadline: Deadline) -> Transaction[SqliteReader]:
        if os.path.lexists(self._path):
            with self._locked(deadline):
                return super().read(deadline)
        if not self.status().writable:
            raise UnusableStoreError("no spare file can be made")
        return self._nothing.read(deadline)

    def write(self, deadline: Deadline) -> Transaction[SqliteWriter]:
        with self._locked(deadline):
            return super().write(deadline)

    def files(self) -> list[Path]:
        """The spares of every format, oldest first. A kill may have left only the log of one."""
        found = (re.search(r"-spare-(\d+)(-|$)", it.name) for it in self.folder.glob(f"{_STEM}-*"))
        formats = sorted({int(match[1]) for match in found if match})
        return [self.folder / f"{_STEM}-{number}" for number in formats]

    def hand_over(self, move: Callable[[SqliteWriter], None], deadline: Deadline) -> None:
        """Have each spare emptied, and remove it. One that this release cannot read stays."""
        with self._locked(deadline) as held:
            self.close()
            for path in self.files():
                with closing(FileStore(self.folder, path.name)) as spare:
                    try:
                        spare.verify(deadline)  # or its damage would be taken for the store's
                    except UnusableStoreError:
                        continue
                    with spare.write(deadline) as source:
                        move(source)
                with suppress(OSError, StoreError):  # it is empty, and goes the next time
                    when_unlocked(deadline, remove, path, *self.folder.glob(f"{path.name}-*"))
            if not self.files():
                self._lock.remove(held)
                if self.files():  # Windows let go first, and another process was that quick
                    self._locked(deadline).close()

    def _locked(self, deadline: Deadline) -> ExitStack:
        try:
            return self._database.in_turn(deadline, lambda _: self._lock.take())
        except OSError as error:
            raise explain(error, self._path) from error


class _MemorySpare(MemoryStore):
    """For where no file can be written."""

    place = "in memory only"
    _is_written = False

    def any_exists(self) -> bool:
        return self._is_written

    def write(self, deadline: Deadline) -> Transaction[SqliteWriter]:
        transaction = super().write(deadline)
        self._is_written = True  # only now, under its lock, so that no `hand_over` overlooks it
        return transaction

    def files(self) -> list[Path]:
        return []

    def hand_over(self, move: Callable[[SqliteWriter], None], deadline: Deadline) -> None:
        with self.write(deadline) as source:
            move(source)
            self._is_written = False


class _WithSpare:
    """Whoever finds the store working moves the spare's thoughts into it, before anything else."""

    shared = False

    def __init__(self, store: Store, spare: _FileSpare | _MemorySpare, log: Log | None) -> None:
        self.folder = store.folder
        self._store = store
        self._spare = spare
        self._log = log
        self._outage: str | None = None

    @property
    def outage(self) -> str | None:
        return self._outage or self._store.outage

    def read(self, deadline: Deadline) -> AbstractContextManager[Reader]:
        return self._begin(self._join_if_free, self._store.read, self._spare.read, deadline)

    def write(self, deadline: Deadline) -> AbstractContextManager[Writer]:
        """The join must succeed, or this thought would come before earlier ones."""
        return self._begin(self._join, self._store.write, self._spare.write, deadline)

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        return (self._spare if self._outage else self._store).words(repository, deadline)

    def scrub(self, deadline: Deadline) -> None:
        if self._outage and self._spare.folder:
            return self._spare.scrub(deadline)
        if self._spare.files():
            self._join(deadline)
        self._store.scrub(deadline)
        if left := self._spare.files():
            unread = StoreError(f"the spare file {left[0].name} is damaged or in a newer format")
            raise unread.advising("Upgrade thinkserver, or delete it.")
        return None

    def status(self) -> StoreStatus:
        status = self._store.status()
        return replace(status, spares=(*status.spares, *map(str, self._spare.files())))

    def verify(self, deadline: Deadline) -> None:
        self._store.verify(deadline)
        if self._spare.files():
            self._join(deadline)

    def close(self) -> None:
        if self._spare.folder:
            self._spare.close()
        elif self._spare.any_exists():  # the last chance for what is in memory
            with suppress(StoreError):
                self._join(Deadline().within(_BRIEF_SECONDS))
        self._store.close()

    def _begin(
        self,
        join: Callable[[Deadline], None],
        in_store: Callable[[Deadline], T],
        in_spare: Callable[[Deadline], T],
        deadline: Deadline,
    ) -> T:
        try:
            if self._spare.any_exists():
                join(deadline)
            transaction = in_store(deadline)
        except UnusableStoreError as error:
            if self._log is None:
                raise
            try:
                transaction = in_spare(deadline)
            except UnusableStoreError:
                raise error from None
            kept = f"thoughts are kept {self._spare.place}"
            if not self._outage:
                self._log.warning(f"store unusable, {kept}", cause=str(error))
            self._outage = f"{kept}, until the store works again: {error}"
            return transaction
        if self._outage and self._spare.folder:
            self._spare.close()
        self._outage = None
        return transaction

    def _join(self, deadline: Deadline) -> None:
        with self._store.read(deadline):  # the cheap way to learn that it is still unusable
            pass
        self._spare.hand_over(lambda source: self._move_all(source, deadline), deadline)

    def _join_if_free(self, deadline: Deadline) -> None:
        """A lock or a full disk must not stop the store from being read."""
        try:
            self._join(deadline.within(_BRIEF_SECONDS))
        except UnusableStoreError:
            raise
        except StoreError:
            pass

    def _move_all(self, source: Writer, deadline: Deadline) -> None:
        """The store commits first, so a kill loses nothing. `move_onto` adds nothing twice."""
        from thinkserver.thinking.transfer.copying import move_onto

        if sessions := source.sessions(SessionQuery(trashed=None))[::-1]:
            with self._store.write(deadline) as writer:
                for session in sessions:
                    move_onto(writer, source, session)
        if self._log:
            self._log.info("store usable again", sessions_moved=len(sessions))
