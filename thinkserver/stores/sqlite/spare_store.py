"""A second store beside the first, which exists only while it holds thoughts that wait to move.

Any number of processes use it, and any of them may empty and remove it. One lock keeps that safe:
a transaction begins under it, and it is held from the start of the emptying to the removal. The
lock's file is the first to come and the last to go, so one look tells whether there is a spare.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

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
from thinkserver.thinking.model.store import FILE_NAME

_STEM = f"{FILE_NAME}-spare"


class SpareStore(FileStore):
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


class MemorySpare(MemoryStore):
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
