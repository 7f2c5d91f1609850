"""How long a caller will wait for the store, and how it says that it has stopped caring."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from thinkserver.thinking.model.errors import DamagedIndexError, StoreError

LOCK_WAIT_SECONDS = 5


class Deadline(msgspec.Struct, frozen=True):
    cancelled: Callable[[], bool] = bool
    lock_wait: float = LOCK_WAIT_SECONDS
    """Seconds, for each lock. With 0 a lock is tried once."""
    ends_at: float = math.inf
    """On the clock of `time.monotonic`, for all the work together."""
    catch_up: float | None = None
    """Seconds for bringing a word index up to date. After them it is read as it stands."""
    spared: int | None = None
    """A session that the reader leaves out, so that it alone is no cause to update an index."""
    following: float = 0.2
    """Seconds for catching up with the commits and records that are followed."""

    def within(self, seconds: float) -> "Deadline":
        return Deadline(self.cancelled, min(self.lock_wait, seconds), time.monotonic() + seconds)

    @contextmanager
    def catching_up(self) -> Iterator["Deadline"]:
        """For the indexing. With `catch_up`, its running out or meeting a lock is no error."""
        try:
            yield self if self.catch_up is None else self.within(self.catch_up)
        except StoreError as error:
            if self.catch_up is None or isinstance(error, DamagedIndexError):
                raise

    def check(self) -> None:
        """Long work calls this between its pieces. Raises `StoreError` once it should stop."""
        if self.cancelled():
            raise StoreError("the call was cancelled")
        if time.monotonic() >= self.ends_at:  # on Windows the clock stands still for 16 ms
            raise StoreError("the store took too long")

    def keep_waiting(self, since: float) -> None:
        """Call it each time that a lock was found taken. Raises `StoreError` to give up."""
        if time.monotonic() - since >= self.lock_wait:
            locked = StoreError(f"the store stayed locked for {self.lock_wait:g} seconds")
            raise locked.advising("Close the program that holds it.")
        self.check()


DEFAULT_DEADLINE = Deadline()
