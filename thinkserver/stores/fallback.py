"""Keep a server useful while its store is not: in memory, and only until the disk works again."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from thinkserver.log import Log
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.patience import Patience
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
        self.stranded: str | None = None
        self._disk = disk
        self._memory = memory
        self._log = log

    @property
    def folder(self) -> Path | None:
        return self._disk.folder

    def read(self, patience: Patience) -> AbstractContextManager[Reader]:
        return self._either(lambda store: store.read(patience), patience)

    def write(self, patience: Patience) -> AbstractContextManager[Writer]:
        return self._either(lambda store: store.write(patience), patience)

    def words(
        self, repository: Repository, patience: Patience
    ) -> AbstractContextManager[WordIndex]:
        return (self._memory if self.stranded else self._disk).words(repository, patience)

    def scrub(self, patience: Patience) -> None:
        self._disk.scrub(patience)

    def status(self) -> StoreStatus:
        return self._disk.status()

    def verify(self, patience: Patience) -> None:
        self._disk.verify(patience)

    def close(self) -> None:
        if self.stranded:
            self._return_to_disk(Patience(lock_wait=0.5))
        self._disk.close()

    def _either(self, begin: Callable[[Store], T], patience: Patience) -> T:
        if self.stranded:
            self._return_to_disk(patience)
        if not (cause := self.stranded):
            try:
                return begin(self._disk)
            except UnusableStoreError as error:
                cause = str(error)
                self._log.warning("store unusable, running in memory", cause=cause)
        transaction = begin(self._memory)
        self.stranded = cause  # only now, under its lock, so that no return to disk overlooks it
        return transaction

    def _return_to_disk(self, patience: Patience) -> None:
        from thinkserver.thinking.transfer.copying import move_onto

        with suppress(StoreError):
            with self._disk.read(patience):  # the cheap way to learn that it is still unusable
                pass
            with self._memory.write(patience) as memory:
                if sessions := memory.sessions(SessionQuery())[::-1]:
                    with self._disk.write(patience) as disk:
                        for session in sessions:
                            move_onto(disk, memory, session)
                self.stranded = None
            self._log.info("store usable again", sessions_moved=len(sessions))
