"""Keep a server useful while its store is not: in memory, and only until the disk works again."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from thinkserver.log import Log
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


class FallbackStore:
    """Both stores must begin a transaction when it is asked for, and not when it is entered."""

    shared = False

    def __init__(self, disk: Store, memory: Store, log: Log) -> None:
        self.outage: str | None = None
        self._disk = disk
        self._memory = memory
        self._log = log

    @property
    def folder(self) -> Path | None:
        return self._disk.folder

    def read(self, deadline: Deadline) -> AbstractContextManager[Reader]:
        return self._either(lambda store: store.read(deadline), deadline)

    def write(self, deadline: Deadline) -> AbstractContextManager[Writer]:
        return self._either(lambda store: store.write(deadline), deadline)

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        return (self._memory if self.outage else self._disk).words(repository, deadline)

    def scrub(self, deadline: Deadline) -> None:
        self._disk.scrub(deadline)

    def status(self) -> StoreStatus:
        return self._disk.status()

    def verify(self, deadline: Deadline) -> None:
        self._disk.verify(deadline)

    def close(self) -> None:
        if self.outage:
            self._return_to_disk(Deadline(lock_wait=0.5))
        self._disk.close()

    def _either(self, begin: Callable[[Store], T], deadline: Deadline) -> T:
        if self.outage:
            self._return_to_disk(deadline)
        if not (cause := self.outage):
            try:
                return begin(self._disk)
            except UnusableStoreError as error:
                cause = str(error)
                self._log.warning("store unusable, running in memory", cause=cause)
        transaction = begin(self._memory)
        self.outage = cause  # only now, under its lock, so that no return to disk overlooks it
        return transaction

    def _return_to_disk(self, deadline: Deadline) -> None:
        from thinkserver.thinking.transfer.copying import move_onto

        with suppress(StoreError):
            with self._disk.read(deadline):  # the cheap way to learn that it is still unusable
                pass
            with self._memory.write(deadline) as memory:
                if sessions := memory.sessions(SessionQuery())[::-1]:
                    with self._disk.write(deadline) as disk:
                        for session in sessions:
                            move_onto(disk, memory, session)
                self.outage = None
            self._log.info("store usable again", sessions_moved=len(sessions))
