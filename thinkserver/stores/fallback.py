"""Keep a server useful while its store is not: in a spare file, and failing that in memory.

Each of them must begin a transaction when it is asked for, and not when it is entered.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from thinkserver.log import Log
from thinkserver.stores.sqlite.spare_store import SpareStore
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


class StoreWithSpare:
    """Whoever finds the store working moves the spare's thoughts into it, before anything else.

    With a `log`, the spare stands in while the store is unusable. Without, that is an error.
    """

    shared = False

    def __init__(self, store: Store, spare: SpareStore, log: Log | None) -> None:
        self.outage: str | None = None
        self.folder = store.folder
        self._store = store
        self._spare = spare
        self._log = log

    def read(self, deadline: Deadline) -> AbstractContextManager[Reader]:
        try:
            if self._spare.any_exists():
                self._join_if_free(deadline)
            transaction = self._store.read(deadline)
        except UnusableStoreError as error:
            return self._stand_in(self._spare.read, error, deadline)
        if self.outage:
            self._end_outage()
        return transaction

    def write(self, deadline: Deadline) -> AbstractContextManager[Writer]:
        try:
            if self._spare.any_exists():
                self._join(deadline)  # or this thought would come before earlier ones
            transaction = self._store.write(deadline)
        except UnusableStoreError as error:
            return self._stand_in(self._spare.write, error, deadline)
        if self.outage:
            self._end_outage()
        return transaction

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        return (self._spare if self.outage else self._store).words(repository, deadline)

    def scrub(self, deadline: Deadline) -> None:
        if self.outage:
            return self._spare.scrub(deadline)
        if self._spare.files():
            self._join(deadline)
        self._store.scrub(deadline)
        if left := self._spare.files():
            unread = StoreError(f"the spare file {left[0].name} is damaged or in a newer format")
            raise unread.advising("Upgrade thinkserver, or delete it.")
        return None

    def status(self) -> StoreStatus:
        return replace(self._store.status(), spares=tuple(map(str, self._spare.files())))

    def verify(self, deadline: Deadline) -> None:
        self._store.verify(deadline)
        if self._spare.files():
            self._join(deadline)

    def close(self) -> None:
        self._spare.close()
        self._store.close()

    def _stand_in(
        self, begin: Callable[[Deadline], T], error: UnusableStoreError, deadline: Deadline
    ) -> T:
        if self._log is None:
            raise error
        try:
            transaction = begin(deadline)
        except UnusableStoreError:
            raise error from None
        if not self.outage:
            self._log.warning("store unusable, using a spare file", cause=str(error))
        self.outage = f"thoughts are kept in a spare file, until the store works again: {error}"
        return transaction

    def _end_outage(self) -> None:
        self.outage = None
        self._spare.close()

    def _join(self, deadline: Deadline) -> None:
        with self._store.read(deadline):  # the cheap way to learn that it is still unusable
            pass
        self._spare.hand_over(lambda spare: self._empty(spare, deadline), deadline)

    def _join_if_free(self, deadline: Deadline) -> None:
        """A lock or a full disk must not stop the store from being read."""
        try:
            self._join(deadline.within(_BRIEF_SECONDS))
        except UnusableStoreError:
            raise
        except StoreError:
            pass

    def _empty(self, spare: Store, deadline: Deadline) -> None:
        with spare.write(deadline) as source:
            moved = _move_all(self._store, source, deadline)
        if self._log:
            self._log.info("spare file joined the store", sessions_moved=moved)


class FallbackStore:
    """Memory stands in where nothing can be written, and only until something can."""

    shared = False

    def __init__(self, disk: Store, memory: Store, log: Log) -> None:
        self._cause: str | None = None
        self._disk = disk
        self._memory = memory
        self._log = log

    @property
    def folder(self) -> Path | None:
        return self._disk.folder

    @property
    def outage(self) -> str | None:
        if cause := self._cause:
            return f"thoughts are kept in memory only, until the store works again: {cause}"
        return self._disk.outage

    def read(self, deadline: Deadline) -> AbstractContextManager[Reader]:
        return self._either(lambda store: store.read(deadline), deadline)

    def write(self, deadline: Deadline) -> AbstractContextManager[Writer]:
        return self._either(lambda store: store.write(deadline), deadline)

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        return (self._memory if self._cause else self._disk).words(repository, deadline)

    def scrub(self, deadline: Deadline) -> None:
        self._disk.scrub(deadline)

    def status(self) -> StoreStatus:
        return self._disk.status()

    def verify(self, deadline: Deadline) -> None:
        self._disk.verify(deadline)

    def close(self) -> None:
        if self._cause:
            self._return_to_disk(Deadline().within(_BRIEF_SECONDS))
        self._disk.close()

    def _either(self, begin: Callable[[Store], T], deadline: Deadline) -> T:
        if self._cause:
            self._return_to_disk(deadline)
        if not (cause := self._cause):
            try:
                return begin(self._disk)
            except UnusableStoreError as error:
                cause = str(error)
                self._log.warning("store unusable, running in memory", cause=cause)
        transaction = begin(self._memory)
        self._cause = cause  # only now, under its lock, so that no return to disk overlooks it
        return transaction

    def _return_to_disk(self, deadline: Deadline) -> None:
        with suppress(StoreError):
            with self._disk.read(deadline):  # the cheap way to learn that it is still unusable
                pass
            with self._memory.write(deadline) as memory:
                moved = _move_all(self._disk, memory, deadline)
                self._cause = None
            self._log.info("store usable again", sessions_moved=moved)


def _move_all(target: Store, source: Writer, deadline: Deadline) -> int:
    """The target commits first, so a kill loses nothing. `move_onto` adds nothing twice."""
    from thinkserver.thinking.transfer.copying import move_onto

    if sessions := source.sessions(SessionQuery(trashed=None))[::-1]:
        with target.write(deadline) as writer:
            for session in sessions:
                move_onto(writer, source, session)
    return len(sessions)
