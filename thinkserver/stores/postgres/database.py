"""A pool of connections, and the transactions that run on them."""

import logging
import math
import time
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from thinkserver.stores.postgres import migrations
from thinkserver.stores.postgres.connection import (
    ANSWER_SECONDS,
    Connection,
    UnreachableError,
    explain,
    is_turned_away,
    unreachable,
)
from thinkserver.stores.postgres.text import ADAPTERS
from thinkserver.stores.postgres.turns import STUCK_SECONDS, Turns
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError

_WAIT_SECONDS = 5
"""For a free connection, and beyond any wait for a lock, for a statement."""
_GLANCE_SECONDS = 0.2
_IDLE_SECONDS = 60
_DOWN_SECONDS = 600
"""After so long it is waited for once more, in case it is back but too far away for a glance."""
_DEFAULTS = {
    "connect_timeout": ANSWER_SECONDS,
    "fallback_application_name": "thinkserver",
    "keepalives_idle": 30,
}
# A pooler gives each transaction any connection, so none keeps a setting or a prepared statement.
_STATELESS = {"autocommit": True, "prepare_threshold": None}
_READ = "ISOLATION LEVEL REPEATABLE READ READ ONLY"
_WRITE = "ISOLATION LEVEL READ COMMITTED"
# One round trip, which also shows that the connection is alive and the format still ours.
# Every query is written for an index, and a plan made while the tables were small would scan.
# A laptop that falls asleep in a transaction must not keep its locks.
_BEGIN = f"""
    BEGIN {{mode}};
    SELECT format, set_config('search_path', '{migrations.SCHEMA}', true),
        set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
        set_config('lock_timeout', '{{lock_wait}}ms', true),
        set_config('idle_in_transaction_session_timeout', '60s', true)
    FROM {migrations.SCHEMA}.store
"""

# The pool logs what is also raised here, and with no handler `logging` would print it.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class Database:
    """It connects with the first transaction, and lets go of connections that lie idle."""

    def __init__(self, url: str, connections: int, down_mark: Path | None = None) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.ProgrammingError, UnicodeError):  # the message may quote the password
            raise UnusableStoreError(
                "the store's URL has an unknown parameter, or a % that should be %25"
            ) from None
        self._settings = _DEFAULTS | given | {"client_encoding": "UTF8"}
        self._connections = connections
        self._down_mark = down_mark
        self._pool: ConnectionPool[Connection] | None = None
        self._opening = Lock()
        self._refusal: tuple[float, psycopg.Error] | None = None
        """When and why an attempt to connect last failed."""
        self._lent: set[Connection] = set()
        self._turns = Turns(connections // 2)
        self.turns_before_connecting = Turns(math.inf)
        """For a lock that is known before the transaction begins."""

    @contextmanager
    def reading(self, deadline: Deadline) -> Iterator[Connection]:
        with self._transaction(_READ, deadline) as db:
            yield db
            db.run("COMMIT")

    @contextmanager
    def writing(self, deadline: Deadline, commit: str = "COMMIT") -> Iterator[Connection]:
        with self._transaction(_WRITE, deadline) as db:
            yield db
            db.cancelled = bool
            try:
                db.run(commit)
            except (psycopg.Error, StoreError) as error:
                if not db.closed:
                    raise
                raise StoreError(
                    "the database went away without confirming the commit, which may yet turn out"
                    " to have happened"
                ) from error

    def untouched(self, deadline: Deadline) -> AbstractContextManager[Connection]:
        """In no transaction, and with the schema as it was found."""
        return self._transaction(None, deadline)

    def close(self) -> None:
        with self._opening:
            pool, self._pool = self._pool, None
        if pool:
            pool.close(_GLANCE_SECONDS)

    @contextmanager
    def _transaction(self, mode: str | None, deadline: Deadline) -> Iterator[Connection]:
        """Once the database has kept someone waiting, whoever waits for no lock only glances."""
        glances = not deadline.lock_wait and self._is_marked_down()
        try:
            with self._begun(mode, deadline, glances=glances) as db:
                if self._down_mark:
                    with suppress(OSError):
                        self._down_mark.unlink()
                yield db
        except UnreachableError:
            if self._down_mark and not glances:
                with suppress(OSError):
                    self._down_mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._down_mark.touch(mode=0o600)
            raise

    def _is_marked_down(self) -> bool:
        with suppress(OSError):
            if self._down_mark:
                return time.time() - self._down_mark.stat().st_mtime < _DOWN_SECONDS
        return False

    @contextmanager
    def _begun(
        self, mode: str | None, deadline: Deadline, *, glances: bool
    ) -> Iterator[Connection]:
        pool, since = self._open(), time.monotonic()
        while True:
            db, has_begun = self._borrow(pool, deadline, since, glances=glances), False
            db.silence = _GLANCE_SECONDS if glances else ANSWER_SECONDS
            self._lent.add(db)
            db.in_turn = partial(self._in_turn, db, deadline, set())
            try:
                _begin(db, mode, deadline)
                has_begun = True
                yield db
                return
            except psycopg.Error as error:
                # After a restart of the server, each idle connection is found dead in its turn.
                if has_begun or not db.broken or time.monotonic() - since > _WAIT_SECONDS:
                    raise explain(error) from None
            finally:
                _leave_transaction(db)
                self._lent.discard(db)
                pool.putconn(db)

    @contextmanager
    def _in_turn(
        self, db: Connection, deadline: Deadline, held: set[Hashable], lock: Hashable
    ) -> Iterator[None]:
        if lock in held:  # the first in line may be waiting for this very transaction
            yield
            return
        with self._turns.take(lock, deadline) as waited:
            if waited > STUCK_SECONDS:
                db.run(f"SET LOCAL lock_timeout = {_milliseconds(deadline.lock_wait - waited)}")
            yield
        held.add(lock)

    def _borrow(
        self, pool: ConnectionPool[Connection], deadline: Deadline, since: float, *, glances: bool
    ) -> Connection:
        while True:
            with suppress(PoolTimeout):
                return pool.getconn(_GLANCE_SECONDS)
            if glances:  # the pool goes on connecting, for the next call
                raise unreachable("it has not answered since it last kept a call waiting")
            deadline.check()
            refusal = self._refusal[1] if self._refusal and self._refusal[0] > since else None
            # A server that allows no more connections is up, and one of ours will come free.
            has_some = self._lent or pool.get_stats()["pool_size"] > 1
            is_late = time.monotonic() - since > _WAIT_SECONDS
            if refusal and (is_late or not (has_some and is_turned_away(refusal))):
                raise explain(refusal)
            if is_late:
                busy = f"no connection to the database was free for {_WAIT_SECONDS} seconds"
                raise StoreError(busy).advising("Try again.")
            if pool.closed:
                raise StoreError("the store was closed")

    def _open(self) -> ConnectionPool[Connection]:
        with self._opening:
            self._pool = self._pool or ConnectionPool(
                connection_class=self._connection_class(),
                kwargs={**self._settings, **_STATELESS, "context": ADAPTERS},
                min_size=0,
                max_size=self._connections,
                max_idle=_IDLE_SECONDS,
                reconnect_timeout=0,  # the next call tries again, where the pool would back off
                num_workers=1,
                open=True,
            )
            return self._pool

    def _connection_class(self) -> type[Connection]:
        """The pool connects on a thread of its own, and tells nobody why that failed."""
        database = self

        class Reporting(Connection):
            @classmethod
            def connect(cls, *arguments: Any, **options: Any) -> "Reporting":
                try:
                    return super().connect(*arguments, **options)
                except psycopg.Error as error:
                    database._refusal = time.monotonic(), error
                    raise

        return Reporting


def _begin(db: Connection, mode: str | None, deadline: Deadline) -> None:
    db.cancelled = deadline.cancelled
    if mode is None:
        db.run("SELECT")
        return
    lock_wait = _milliseconds(deadline.lock_wait)
    begin = _BEGIN.format(mode=mode, lock_wait=lock_wait)
    while _format_after(db, begin) != migrations.FORMAT:
        db.run("ROLLBACK")
        migrations.migrate(db)
    db.silence = lock_wait / 1000 + _WAIT_SECONDS


def _milliseconds(lock_wait: float) -> int:
    return max(1, round(1000 * min(lock_wait, 3600)))  # 0 would mean no limit


def _format_after(db: Connection, begin: str) -> int | None:
    try:
        results = db.execute(begin)
    except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn):
        return None
    results.nextset()
    return next((row[0] for row in results.fetchall()), None)


def _leave_transaction(db: Connection) -> None:
    db.silence, db.cancelled = ANSWER_SECONDS, bool
    if db.pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
        with suppress(psycopg.Error, StoreError):  # the pool then drops the connection
            db.run("ROLLBACK")
