"""One repository's word index: a database of its own, brought up to date by whoever reads it.

FTS5 serves only to list the places of a term. The terms come from `thinking.words` and the ranking
from `thinking.ranking`. A place is a row's id, so a session's places lie together.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from sqlite3 import Connection
from typing import Any, NamedTuple

from thinkserver.stores.sqlite.failures import when_unlocked
from thinkserver.stores.sqlite.reader import SqliteReader, as_json
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import IndexSize, Place
from thinkserver.thinking.text import words

Read = Callable[[Deadline], AbstractContextManager[SqliteReader]]

_POSITION_BITS = 32
_LAST_POSITION = 2**_POSITION_BITS - 1
# A slice is one transaction, and a deadline is noticed between two of them.
_FIRST_SLICE_CHARACTERS, _LARGEST_SLICE_CHARACTERS = 100_000, 3_000_000
_SESSIONS_AT_ONCE, _THOUGHTS_AT_ONCE = 500, 32

_TABLES = {
    "documents": "VIRTUAL TABLE documents USING fts5"
    " (terms, tokenize = 'ascii', detail = none, columnsize = 0)",
    "sessions": "TABLE sessions (id INTEGER PRIMARY KEY, first, last, title, length)",
    # Every session of the project that is below this value in that column has been indexed.
    "marks": "TABLE marks (project, column, value, PRIMARY KEY (project, column)) WITHOUT ROWID",
    # The witness was the store's newest thought. A store that lacks it is not the one indexed.
    "totals": "TABLE totals (sessions, thoughts, terms, changes, witness, session, fingerprint)",
}
_WITNESS = (
    "SELECT t.id, s.id, s.token || t.timestamp FROM thoughts t"
    " CROSS JOIN sessions s ON s.id = t.session"
)


class _Extent(NamedTuple):
    """How much of a session there is, in the store or in the index."""

    first: int = 1
    last: int = 0
    title: str | None = None

    @property
    def thoughts(self) -> int:
        return self.last - self.first + 1


class _Job(NamedTuple):
    key: int
    stored: _Extent
    indexed: _Extent
    mark: tuple[str, str, int]


class SqliteIndex:
    """Methods let sqlite3's errors through."""

    def __init__(self, db: Connection, read: Read) -> None:
        self.db = db
        self._read = read

    def size(self) -> IndexSize:
        ends = "(SELECT min(id) FROM sessions), (SELECT max(id) FROM sessions)"
        (row,) = self._query(f"SELECT sessions, thoughts, terms, {ends} FROM totals")
        return IndexSize(*(value or 0 for value in row))

    def holding(self, terms: Sequence[str], limit: int, session: int | None = None) -> list[Place]:
        span = (0, 2**63 - 1) if session is None else _span(session, 0, _LAST_POSITION)
        return self._query(
            f"SELECT rowid >> {_POSITION_BITS}, rowid & {_LAST_POSITION} FROM documents"
            " WHERE documents MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?",
            " AND ".join(f'"{term}"' for term in terms),  # a term is never syntax: it has no quote
            *span,
            limit,
        )

    def holding_each(self, terms: Sequence[str], limit: int) -> Iterator[list[Place]]:
        return (self.holding([term], limit) for term in terms)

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

    def update(self, projects: Sequence[str], deadline: Deadline) -> None:
        room = _FIRST_SLICE_CHARACTERS
        while when_unlocked(deadline, self._is_behind, projects, deadline):
            deadline.check()
            with self._changing(deadline) as reader:
                self._index_slice(reader, projects, room)
            has_deadline = deadline.ends_at < float("inf")
            room = room if has_deadline else min(2 * room, _LARGEST_SLICE_CHARACTERS)

    def forget(self, erased: Collection[int], deadline: Deadline) -> None:
        """Take these sessions out, and leave none of their words in the file."""
        with self._changing(deadline, erased) as reader:
            if held := self._forget(reader, erased):  # FTS5 only marks words until it merges
                self.db.execute("INSERT INTO documents (documents) VALUES ('optimize')")
        if held:
            when_unlocked(deadline, self.db.execute, "VACUUM")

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
        return self.db.execute(sql, values).fetchall()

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

    def _is_behind(self, projects: Sequence[str], deadline: Deadline) -> bool:
        with self._snapshot(deadline) as reader:
            return not self._fits(reader) or any(self._jobs(reader, projects))

    def _has_tables(self) -> bool:
        return bool(self.db.execute("PRAGMA user_version").fetchone()[0] == words.VERSION)

    def _fits(self, reader: SqliteReader, erased: Collection[int] = ()) -> bool:
        if not self._has_tables():
            return False
        witness = self.db.execute("SELECT witness, session, fingerprint FROM totals").fetchone()
        stored = reader.db.execute(f"{_WITNESS} WHERE t.id = ?", witness[:1]).fetchone()
        return not witness[0] or stored == witness or witness[1] in erased

    def _start_over(self) -> None:
        for name, definition in _TABLES.items():
            self.db.execute(f"DROP TABLE IF EXISTS {name}")
            self.db.execute(f"CREATE {definition}")
        self.db.execute("INSERT INTO totals VALUES (0, 0, 0, 0, 0, 0, '')")
        self.db.execute(f"PRAGMA user_version = {words.VERSION}")

    def _jobs(self, reader: SqliteReader, projects: Sequence[str]) -> Iterator[_Job]:
        found = self.db.execute("SELECT project, column, value FROM marks")
        marks = {(project, column): value for project, column, value in found}
        for project, column in ((it, by) for it in projects for by in ("recency", "retitled")):
            # The session at the mark is looked at again: a run of thoughts leaves its recency be.
            mark = marks.get((project, column), 0)
            moved = reader.db.execute(
                f"SELECT id, {column}, (SELECT min(position) FROM thoughts WHERE session = s.id),"
                " (SELECT max(position) FROM thoughts WHERE session = s.id), title FROM sessions s"
                f" WHERE project = ? AND {column} >= ? ORDER BY {column} LIMIT ?",
                (project, mark, _SESSIONS_AT_ONCE),
            )
            for key, value, *stored in moved.fetchall():
                indexed = self._extent(key)
                if stored[0] and (value > mark or _Extent(*stored) != indexed):
                    yield _Job(key, _Extent(*stored), indexed, (project, column, value))

    def _extent(self, key: int) -> _Extent:
        query = "SELECT first, last, title FROM sessions WHERE id = ?"
        return _Extent(*self.db.execute(query, (key,)).fetchone() or ())

    def _index_slice(self, reader: SqliteReader, projects: Sequence[str], room: int) -> None:
        for key, stored, indexed, mark in self._jobs(reader, projects):
            documents, last = [], max(indexed.last, stored.first - 1)
            length = -self._delete(key, indexed.first, min(stored.first - 1, indexed.last))
            if stored.title != indexed.title:
                length -= self._delete(key, 0, 0)
                documents += [(_id(key, 0), words.document(stored.title))] if stored.title else []
            while last < stored.last and room > 0:
                for row in reader.rows(key, last + 1, last + _THOUGHTS_AT_ONCE):
                    text = words.searchable_text(row.thought)
                    documents.append((_id(key, row.position), words.document(text)))
                    last, room = row.position, room - len(text) - 100
                    if room <= 0:
                        break
            self.db.executemany("INSERT INTO documents (rowid, terms) VALUES (?, ?)", documents)
            length += sum(_length(terms) for _, terms in documents)
            self._account(key, indexed, stored._replace(last=last), length)
            if last == stored.last:
                self.db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", mark)
            if room <= 0:
                break
        self._choose_witness(reader)

    def _account(self, key: int, before: _Extent, after: _Extent, length: int) -> None:
        self.db.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE"
            " SET first = ?2, last = ?3, title = ?4, length = length + ?5",
            (key, *after, length),
        )
        self.db.execute(
            "UPDATE totals SET sessions = sessions + ?, thoughts = thoughts + ?, terms = terms + ?",
            (bool(after.last) - bool(before.last), after.thoughts - before.thoughts, length),
        )

    def _forget(self, reader: SqliteReader, erased: Collection[int]) -> bool:
        held = {key: extent for key in erased if (extent := self._extent(key)).last}
        for key, extent in held.items():
            self._account(key, extent, _Extent(), -self._delete(key, 0, _LAST_POSITION))
            self.db.execute("DELETE FROM sessions WHERE id = ?", (key,))
        # The session that is now its project's latest may go on without its recency rising.
        marked = self.db.execute("SELECT project, value FROM marks WHERE column = 'recency'")
        for project, value in marked.fetchall():
            query = "SELECT coalesce(max(recency), 0) FROM sessions WHERE project = ?"
            lowered = min(value, reader.db.execute(query, (project,)).fetchone()[0])
            self.db.execute("REPLACE INTO marks VALUES (?, 'recency', ?)", (project, lowered))
        self._choose_witness(reader)
        return bool(held)

    def _choose_witness(self, reader: SqliteReader) -> None:
        newest = reader.db.execute(f"{_WITNESS} ORDER BY t.id DESC LIMIT 1").fetchone()
        update = "UPDATE totals SET witness = ?, session = ?, fingerprint = ?"
        self.db.execute(update, newest or (0, 0, ""))

    def _delete(self, key: int, first: int, last: int) -> int:
        """Returns how many terms went."""
        if first > last:
            return 0
        where, span = "FROM documents WHERE rowid BETWEEN ? AND ?", _span(key, first, last)
        length = sum(_length(terms) for (terms,) in self.db.execute(f"SELECT terms {where}", span))
        self.db.execute(f"DELETE {where}", span)
        return length


def _id(session: int, position: int) -> int:
    return session << _POSITION_BITS | position


def _span(session: int, first: int, last: int) -> tuple[int, int]:
    return _id(session, first), _id(session, last)


def _length(document: str) -> int:
    return document.count(" ") + 1
