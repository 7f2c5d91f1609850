"""Keep a server useful while its store is not: in a spare file, and failing that in memory.

Each store here must begin a transaction when it is asked for, and not when it is entered.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from thinkserver.log import Log
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.stores.sqlite.spare_store import MemorySpare, SpareStore
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.store import (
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


def store_in(folder: Path, log: Log | None) -> Store:
    """With a `log`, spares stand in while the store is unusable. Without, that is an error."""
    store = _WithSpare(FileStore(folder), SpareStore(folder), log)
    return _WithSpare(store, MemorySpare(), log) if log else store


class _WithSpare:
    """Whoever finds the store working moves the spare's thoughts into it, before anything else."""

    shared = False

    def __init__(self, store: Store, spare: SpareStore | MemorySpare, log: Log | None) -> None:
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
