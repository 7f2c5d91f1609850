"""A connection that does not wait for ever, and the words for what goes wrong on one."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.abc import PQGen
from psycopg.rows import TupleRow

from thinkserver.thinking.model.errors import StoreError, UnusableStoreError

T = TypeVar("T")

ANSWER_SECONDS = 3
"""For what a database that is up does at once: to accept a connection, or begin a transaction."""
LONG_WORK_SECONDS = 600


class Connection(psycopg.Connection[TupleRow]):
    """After a wait was given up, it is closed, and so the server rolls its transaction back."""

    silence: float = ANSWER_SECONDS
    """How many seconds the server may stay silent. A frozen one keeps its sockets open."""
    cancelled: Callable[[], bool] = staticmethod(bool)

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except StoreError:
            self.close()
            raise

    def one(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, values or None).fetchone()
        return row and row[0]

    def all(self, query: str, *values: object) -> list[TupleRow]:
        return self.execute(query, values or None).fetchall()

    def run(self, statement: str, *values: object) -> None:
        self.execute(statement, values or None)

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        """psycopg resumes `steps` ten times a second, whether the socket is ready or not."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif self.cancelled():
                    raise StoreError("the call was cancelled")
                elif time.monotonic() - heard > self.silence:
                    raise unreachable(f"it did not answer for {self.silence:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as stop:
            result: T = stop.value
            return result


def unreachable(cause: str) -> StoreError:
    error = StoreError(f"the database cannot be reached: {cause}")
    return error.advising("Check the store's URL, and that PostgreSQL is running.")


def explain(error: psycopg.Error) -> StoreError:
    # An error's further lines may quote the values of a row.
    said = error.diag.message_primary or str(error).partition("\n")[0].rpartition("failed: ")[2]
    said = " ".join(said.split()).removeprefix("FATAL: ")
    if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
        return StoreError("another writer kept the session locked").advising("Try again.")
    if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
        refused = UnusableStoreError(f"the database refused: {said}")
        return refused.advising("Connect to the primary, with the role that owns the schema.")
    if isinstance(error, errors.DiskFull):
        return StoreError("the database's disk is full").advising("Free some space on it.")
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08")[:2] in ("08", "57"):
        return unreachable(said)
    return StoreError(f"the database reported: {said}")
