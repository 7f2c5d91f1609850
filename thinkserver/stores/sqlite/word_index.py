"""One repository's word index: a database of its own, brought up to date by whoever reads it.

FTS5 serves only to list the places of a term. The terms come from `text.words` and the ranking
from `search.ranking`. A place is a row's id, so a session's places lie together.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import repeat
from sqlite3 import Connection, DatabaseError
from typing import Any

import msgspec
from msgspec.structs import astuple

from thinkserver.stores.indexing import SESSIONS_AT_ONCE, Extent, Lag, Slice, rooms
from thinkserver.stores.sqlite.failures import when_unlocked
from thinkserver.stores.sqlite.reader import SqliteReader, as_json
from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE, Deadline
from thinkserver.thinking.model.errors import DamagedIndexError, StoreError
from thinkserver.thinking.model.store import IndexSize, Place, Repository
from thinkserver.thinking.text import words

Read = Callable[[Deadline], AbstractContextManager[SqliteReader]]

_POSITION_BITS = 32
_LAST_POSITION = 2**_POSITION_BITS - 1

_TABLES = {
    "documents": "VIRTUAL TABLE documents USING fts5"
    " (terms, tokenize = 'ascii', detail = none, columnsize = 0)",
    "sessions": "TABLE sessions (id INTEGER PRIMARY KEY, first, last, heading, length)",
    # Every session of the repository that is below this value in that column has been indexed.
    "marks": "TABLE marks (repository, column, value, PRIMARY KEY (repository, column))"
    " WITHOUT ROWID",
    # The last three are of the store's newest thought. A store without it is another store.
    "totals": "TABLE totals (sessions, thoughts, terms, changes, deleted, newest, session, stamp)",
}
_STAMPED = (
    "SELECT t.id, s.id, s.token || t.timestamp FROM thoughts t"
    " CROSS JOIN sessions s ON s.id = t.session"
)


class SqliteIndex:
    """Methods let sqlite3's errors through."""

    def __init__(self, db: Connection, read: Read, deadline: Deadline = DEFAULT_DEADLINE) -> None:
        self.db = db
        self._deadline = deadline
        self._read = read

    def size(self) -> IndexSize:
        ends = "(SELECT min(id) FROM sessions), (SELECT max(id) FROM sessions)"
        (row,) = self._query(f"SELECT sessions, thoughts, terms, {ends} FROM totals")
        return IndexSize(*(value or 0 for value in row))

    def holding(
        self, groups: Sequence[Sequence[str]], limit: int, session: int | None = None
    ) -> Iterator[list[Place]]:
        """One statement takes the file's lock once, and one value for a group spares the rows."""
        found = self._query(
            "SELECT (SELECT json_group_array(id) FROM (SELECT rowid AS id FROM documents WHERE"
            " documents MATCH asked.value AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?))"
            " FROM json_each(?) asked ORDER BY asked.key",
            *((0, 2**63 - 1) if session is None else _span(session, 0, _LAST_POSITION)),
            limit,
            # A term is never syntax, since it has no quote.
            as_json([" AND ".join(f'"{term}"' for term in terms) for terms in groups]),
        )
        for (listed,) in found:
            ids = sorted(msgspec.json.decode(listed), reverse=True)
            yield list(map(divmod, ids, repeat(_LAST_POSITION + 1)))

    def documents(self, places: Collection[Place]) -> dict[Place, str]:
        ids = as_json([_id(*place) for place in places])
        found = self._query(
            "SELECT d.rowid, d.terms FROM json_each(?) CROSS JOIN documents d ON d.rowid = value",
            ids,
        )
        return {divmod(at, _LAST_POSITION + 1): terms for at, terms in found}

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        query = "SELECT s.id, length FROM json_each(?) CROSS JOIN sessions s ON s.id = value"
        return dict(self._query(query, as_json(sessions)))

    def update(self, repository: Repository, deadline: Deadline) -> None:
        with deadline.catching_up() as briefly:
            sizes = rooms(briefly)
            while when_unlocked(briefly, self._is_behind, repository, briefly, deadline.spared):
                room = next(sizes)
                with self._changing(briefly) as reader:
                    self._index(reader, self._lagging(reader, repository), room)
            return
        with self._snapshot(deadline) as reader:
            if not when_unlocked(deadline, self._fits, reader):
                raise StoreError("the word index is still being built")

    def forget(self, erased: Collection[int], deadline: Deadline) -> None:
        """Take these sessions out, and leave no word in the file of anything that has gone."""
        with self._changing(deadline, erased) as reader:
            self._forget(reader, erased)
            if deleted := self._query("SELECT deleted FROM totals") != [(0,)]:
                # FTS5 only marks words until it merges.
                self.db.execute("INSERT INTO documents (documents) VALUES ('optimize')")
        if deleted:
            when_unlocked(deadline, self.db.execute, "VACUUM")
            when_unlocked(deadline, self.db.execute, "UPDATE totals SET deleted = 0")

    def forget_missing(self, deadline: Deadline) -> None:
        """For a store that keeps no list of what it erased."""
        with self._read(deadline) as reader:
            (changes,) = reader.db.execute("SELECT changes FROM counters").fetchone()
            if not self._has_tables() or self._query("SELECT changes FROM totals") == [(changes,)]:
                return
            stored = {key for (key,) in reader.db.execute("SELECT id FROM sessions")}
            indexed = {key for (key,) in self.db.execute("SELECT id FROM sessions")}
            self._forget(reader, indexed - stored)
            self.db.execute("UPDATE totals SET changes = ?", (changes,))

    def _query(self, sql: str, *values: object) -> list[Any]:
        try:
            return when_unlocked(self._deadline, lambda: self.db.execute(sql, values).fetchall())
        except DatabaseError as error:  # which the store's own snapshot would take for its own
            raise DamagedIndexError(str(error)) from error

    @contextmanager
    def _changing(self, deadline: Deadline, erased: Collection[int] = ()) -> Iterator[SqliteReader]:
        """The lock comes before the snapshot, so that nothing is indexed after it was erased."""
        when_unlocked(deadline, self.db.execute, "BEGIN IMMEDIATE")
        try:
            with self._snapshot(deadline) as reader:
                if not self._fits(reader, erased):
                    self._start_over()
                yield reader
            when_unlocked(deadline, self.db.execute, "COMMIT")
        finally:
            self.db.rollback()

    @contextmanager
    def _snapshot(self, deadline: Deadline) -> Iterator[SqliteReader]:
        """Keeps the index's errors from the store, which would take them for its own."""
        with ExitStack() as stack:
            reader = stack.enter_context(self._read(deadline))
            try:
                yield reader
            finally:
                stack.close()

    def _is_behind(self, repository: Repository, deadline: Deadline, spared: int | None) -> bool:
        with self._snapshot(deadline) as reader:
            lagging = self._lagging(reader, repository)
            return not self._fits(reader) or any(lag.key != spared for lag in lagging)

    def _has_tables(self) -> bool:
        return bool(self.db.execute("PRAGMA user_version").fetchone()[0] == words.VERSION)

    def _fits(self, reader: SqliteReader, erased: Collection[int] = ()) -> bool:
        if not self._has_tables():
            return False
        newest = self.db.execute("SELECT newest, session, stamp FROM totals").fetchone()
        stored = reader.db.execute(f"{_STAMPED} WHERE t.id = ?", newest[:1]).fetchone()
        return not newest[0] or stored == newest or newest[1] in erased

    def _start_over(self) -> None:
        had_tables = self._has_tables()
        for name, definition in _TABLES.items():
            self.db.execute(f"DROP TABLE IF EXISTS {name}")
            self.db.execute(f"CREATE {definition}")
        self.db.execute("INSERT INTO totals VALUES (0, 0, 0, 0, ?, 0, 0, '')", (had_tables,))
        self.db.execute(f"PRAGMA user_version = {words.VERSION}")

    def _lagging(self, reader: SqliteReader, repository: Repository) -> Iterator[Lag]:
        found = self.db.execute("SELECT repository, column, value FROM marks")
        marks = {(part, column): value for part, column, value in found}
        for part, column in ((it, by) for it in repository for by in ("recency", "changed")):
            # The session at the mark is looked at again: a run of thoughts leaves its recency be.
            mark = marks.get((part, column), 0)
            moved = reader.db.execute(
                f"SELECT id, {column}, (SELECT min(position) FROM thoughts WHERE session = s.id),"
                " (SELECT max(position) FROM thoughts WHERE session = s.id), name, title,"
                f" trashed_at FROM sessions s WHERE repository = ? AND {column} >= ?"
                f" ORDER BY {column} LIMIT ?",
                (part, mark, SESSIONS_AT_ONCE),
            )
            for key, value, first, last, name, title, trashed_at in moved.fetchall():
                is_live, indexed = last and not trashed_at, self._extent(key)
                stored = Extent(first, last, words.heading(name, title)) if is_live else Extent()
                if value > mark or stored != indexed:
                    yield Lag(key, stored, indexed, (part, column, value))

    def _extent(self, key: int) -> Extent:
        query = "SELECT first, last, heading FROM sessions WHERE id = ?"
        return Extent(*self.db.execute(query, (key,)).fetchone() or ())

    def _index(self, reader: SqliteReader, lagging: Iterable[Lag], room: float = math.inf) -> None:
        new, db = Slice(reader, self._delete).take(lagging, room), self.db
        documents = [(_id(*place), terms) for place, terms in new.documents.items()]
        db.executemany("INSERT INTO documents (rowid, terms) VALUES (?, ?)", documents)
        db.executemany(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE"
            " SET first = ?2, last = ?3, heading = ?4, length = length + ?5",
            [(key, *astuple(it), new.lengths[key]) for key, it in new.extents.items()],
        )
        db.executemany("DELETE FROM sessions WHERE id = ? AND NOT last", zip(new.extents))
        marks = [lag.mark for lag in new.finished if lag.mark]
        db.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", marks)
        newest = reader.db.execute(f"{_STAMPED} ORDER BY t.id DESC LIMIT 1").fetchone()
        db.execute(
            "UPDATE totals SET sessions = sessions + ?, thoughts = thoughts + ?, terms = terms + ?,"
            " newest = ?, session = ?, stamp = ?",
            (new.sessions, new.thoughts, new.lengths.total(), *(newest or (0, 0, ""))),
        )

    def _forget(self, reader: SqliteReader, erased: Collection[int]) -> None:
        self._index(reader, [Lag(key, Extent(), self._extent(key)) for key in erased])
        # The session that is now its repository's latest may go on without its recency rising.
        marked = self.db.execute("SELECT repository, value FROM marks WHERE column = 'recency'")
        for part, value in marked.fetchall():
            query = "SELECT coalesce(max(recency), 0) FROM sessions WHERE repository = ?"
            lowered = min(value, reader.db.execute(query, (part,)).fetchone()[0])
            self.db.execute("REPLACE INTO marks VALUES (?, 'recency', ?)", (part, lowered))

    def _delete(self, key: int, first: int, last: int) -> list[str]:
        where, span = "FROM documents WHERE rowid BETWEEN ? AND ?", _span(key, first, last)
        gone = [terms for (terms,) in self.db.execute(f"SELECT terms {where}", span)]
        self.db.execute(f"DELETE {where}", span)
        self.db.execute("UPDATE totals SET deleted = 1")
        return gone


def _id(session: int, position: int) -> int:
    return session << _POSITION_BITS | position


def _span(session: int, first: int, last: int) -> tuple[int, int]:
    return _id(session, first), _id(session, last)
