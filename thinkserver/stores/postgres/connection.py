"""A connection that does not wait for ever, and the words for what goes wrong on one."""

import re
import time
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.abc import PQGen
from psycopg.rows import TupleRow

from thinkserver.stores.postgres.text import digest
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError

T = TypeVar("T")

ANSWER_SECONDS = 3
"""For what a database that is up does at once: to accept a connection, or begin a transaction."""
LONG_WORK_SECONDS = 600

_SERVERS_MARK = r"^\w+:  "
"""libpq puts a severity, in the server's language, before what the server itself said."""


class UnreachableError(StoreError):
    pass


class NotAllowedError(UnusableStoreError):
    """The role lacks a right, or the server takes no writes."""


class Connection(psycopg.Connection[TupleRow]):
    """After a wait was given up, it is closed, and so the server rolls its transaction back."""

    silence: float = ANSWER_SECONDS
    """How many seconds the server may stay silent. A frozen one keeps its sockets open."""
    cancelled: Callable[[], bool] = staticmethod(bool)
    in_turn: Callable[[Hashable], AbstractContextManager[None]]
    """For the statements that take one lock, which it is given a name of. See `turns`."""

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

    def take_lock(self, *names: str) -> None:
        """Until the transaction ends."""
        number = int.from_bytes(digest("thinkserver", *names)[:8], "big", signed=True)
        self.run("SELECT pg_advisory_xact_lock(%s)", number)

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
    error = UnreachableError(f"the database cannot be reached: {cause}")
    return error.advising("Check the store's URL, and that PostgreSQL is running.")


def locked() -> StoreError:
    return StoreError("another writer kept the session locked").advising("Try again.")


def is_turned_away(error: psycopg.Error) -> bool:
    """By a server that is up. libpq keeps no code of that, and words differ by version."""
    return error.sqlstate is None and bool(re.match(_SERVERS_MARK, _first_line(error)))


def _first_line(error: psycopg.Error) -> str:
    """Further lines may quote the values of a row."""
    return str(error).partition("\n")[0].rpartition("failed: ")[2]


def explain(error: psycopg.Error) -> StoreError:
    said = error.diag.message_primary or re.sub(_SERVERS_MARK, "", _first_line(error))
    said = " ".join(said.split())
    if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
        return locked()
    if is_turned_away(error):
        return StoreError(f"the database refused the connection: {said}")
    if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
        refused = NotAllowedError(f"the database refused: {said}")
        return refused.advising("Connect to the primary, with the role that owns the schema.")
    if isinstance(error, errors.DiskFull):
        return StoreError("the database's disk is full").advising("Free some space on it.")
    if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08")[:2] in ("08", "57"):
        return unreachable(said)
    return StoreError(f"the database reported: {said}")
