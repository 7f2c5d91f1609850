"""The store in a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from thinkserver.stores.postgres import migrations, word_index
from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS
from thinkserver.stores.postgres.database import Database
from thinkserver.stores.postgres.reader import PostgresReader
from thinkserver.stores.postgres.writer import COMMIT, PostgresWriter
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE, Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.store import Repository, StoreStatus, WordIndex
from thinkserver.thinking.model.store_url import without_password

_CONNECTIONS, _INDEX_CONNECTIONS = 10, 4


class PostgresStore:
    """The schema is created by the first read or write."""

    folder = None
    shared = True
    outage = None

    def __init__(self, url: str, down_mark: Path | None = None) -> None:
        """`down_mark` is a file that tells this machine's other processes of an outage."""
        self._location = without_password(url)
        self._database = Database(url, _CONNECTIONS, down_mark)
        # A search holds one of each. From one pool, searches could all wait for their second.
        self._index_database = Database(url, _INDEX_CONNECTIONS, down_mark)

    @contextmanager
    def read(self, deadline: Deadline) -> Iterator[PostgresReader]:
        with self._database.reading(deadline) as db:
            yield PostgresReader(db)

    @contextmanager
    def write(self, deadline: Deadline) -> Iterator[PostgresWriter]:
        with self._database.writing(deadline, COMMIT) as db:
            yield PostgresWriter(db)

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        return word_index.opened(self._index_database, repository, deadline)

    def scrub(self, deadline: Deadline) -> None:
        word_index.forget_erased(self._index_database, deadline)

    def shared_key(self) -> bytes:
        """A secret that every process on this database has."""
        with self._database.reading(DEFAULT_DEADLINE) as db:
            return bytes(db.one("SELECT shared_key FROM store"))

    def status(self) -> StoreStatus:
        with suppress(StoreError), self._database.untouched(DEFAULT_DEADLINE) as db:
            ((version, read_only, size),) = db.all(
                "SELECT split_part(current_setting('server_version'), ' ', 1),"
                " current_setting('transaction_read_only')::boolean"
                " OR bool_or(NOT has_table_privilege(oid, 'INSERT')),"
                " sum(pg_total_relation_size(oid))"
                " FROM pg_class WHERE relkind = 'r' AND relnamespace = to_regnamespace(%s)",
                migrations.SCHEMA,
            )
            facts = size is not None, not read_only, int(size or 0)
            return StoreStatus(f"PostgreSQL {version}", self._location, migrations.FORMAT, *facts)
        return StoreStatus("PostgreSQL", self._location, migrations.FORMAT, False, False)

    def verify(self, deadline: Deadline) -> None:
        with self._database.reading(deadline) as db:
            db.silence = LONG_WORK_SECONDS
            torn = db.one(
                "SELECT count(*) FROM sessions s"
                " WHERE last <> (SELECT count(*) FROM thoughts WHERE session = s.id)"
            )
        if torn:
            damaged = UnusableStoreError(
                "the store is damaged: sessions lack some of their thoughts"
            )
            raise damaged.advising("Restore a backup.")

    def close(self) -> None:
        self._database.close()
        self._index_database.close()
