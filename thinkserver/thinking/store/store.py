"""Every question and change that the rest of the program may put to the store."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection, sqlite_version

from thinkserver.log import Log
from thinkserver.thinking import clock
from thinkserver.thinking.errors import StoreError
from thinkserver.thinking.session import Branch, Entry, Session, Transcript
from thinkserver.thinking.store import appending, rows, schema
from thinkserver.thinking.store.appending import Appended
from thinkserver.thinking.store.database import Database
from thinkserver.thinking.thought import Thought

FILE_NAME = "thinkserver.db"

_LIVE_NAME = "WHERE s.project = ? AND s.name = ? AND s.trashed_at IS NULL"


class Store:
    """A SQLite file in `folder`, or with no folder the same thing in memory.

    Methods raise `StoreError`. Each is atomic, and so is all that one `transaction` holds.
    """

    engine = f"SQLite {sqlite_version}"
    format_version = schema.FORMAT_VERSION

    def __init__(
        self, folder: Path | None, log: Log | None = None, *, memory_fallback: bool = False
    ) -> None:
        self.folder = folder
        path = folder and folder / FILE_NAME
        self._database = Database(path, log or Log(), memory_fallback=memory_fallback)
        self.batch = self._database.batch
        self.on_commit = self._database.on_commit
        self.on_rollback = self._database.on_rollback
        self.compact = self._database.compact
        self.close = self._database.close
        self.transaction = self._database.transaction

    @property
    def on_disk(self) -> bool:
        return self._database.path is not None

    @property
    def fallback_reason(self) -> str | None:
        """Why the store runs in memory although it was given a folder."""
        return self._database.fallback_reason

    def exists(self) -> bool:
        """Whether there is a file yet. The first thought creates it."""
        return self.folder is not None and os.path.lexists(self.folder / FILE_NAME)

    def is_writable(self) -> bool:
        """By permissions alone, and without creating anything."""
        if self.folder is None:
            return True
        nearest = next(p for p in (self.folder, *self.folder.parents) if os.path.lexists(p))
        needed = [nearest, self.folder / FILE_NAME] if self.exists() else [nearest]
        return self.on_disk and nearest.is_dir() and all(os.access(p, os.W_OK) for p in needed)

    def open_if_present(self) -> None:
        """Find out now, and without waiting for a lock, whether the file is unusable."""
        with suppress(StoreError), self.transaction("read", wait=0):
            pass

    def damage(self) -> list[str]:
        with self.transaction("read") as db:
            return [line for (line,) in db.execute("PRAGMA quick_check(3)") if line != "ok"]

    # Recording

    def append(
        self, project: str, name: str | None, thought: Thought, owner: str | None = None
    ) -> Appended:
        """Call it inside a transaction. With no name, it starts a session for `owner`."""
        db, tails = self._database.current, self._database.known
        assert db is not None
        tail = None
        if name is not None:
            tail = tails.get((project, name)) or appending.find_tail(db, project, name)
        tail = tail or appending.start_session(db, project, name, owner)
        tails[project, tail.name] = tail
        return appending.append(db, tail, thought)

    def mark_inherited(self, project: str, name: str) -> None:
        with self.transaction("write") as db:
            db.execute("INSERT OR IGNORE INTO inherited VALUES (?, ?)", (project, name))

    def was_inherited(self, project: str, name: str) -> bool:
        with self.transaction("read") as db:
            query = "SELECT 1 FROM inherited WHERE project = ? AND name = ?"
            return bool(db.execute(query, (project, name)).fetchone())

    # Sessions

    def session(self, project: str, name: str) -> Session | None:
        with self.transaction("read") as db:
            return next(iter(rows.sessions(db, _LIVE_NAME, project, name)), None)

    def sessions(
        self,
        project: str | None,
        *,
        trashed: bool = False,
        before: int | None = None,
        limit: int = -1,
        prefix: str | None = None,
        visible_to: str | None = None,
    ) -> list[Session]:
        """Latest first. `visible_to` leaves out the sessions generated for other owners."""
        filters = {
            "s.project = ?": project,
            "(s.trashed_at IS NOT NULL) = ?": trashed,
            "s.recency < ?": before,
            "instr(lower(s.name), lower(?)) = 1": prefix or None,
            "(s.owner IS NULL OR s.owner = ?)": visible_to,
        }
        used = {clause: value for clause, value in filters.items() if value is not None}
        clauses = f"WHERE {' AND '.join(used)} ORDER BY s.recency DESC LIMIT ?"
        with self.transaction("read") as db:
            return rows.sessions(db, clauses, *used.values(), limit)

    def projects(self) -> dict[str, int]:
        """How many live sessions each project has, latest first."""
        with self.transaction("read") as db:
            query = (
                "SELECT project, count(*) FROM sessions WHERE trashed_at IS NULL"
                " GROUP BY project ORDER BY max(recency) DESC"
            )
            return dict(db.execute(query).fetchall())

    # Reading one session

    def entries(
        self,
        session: Session,
        start: int = 1,
        stop: int | None = None,
        *,
        newest_first: bool = False,
        with_text: bool = True,
    ) -> Iterator[Entry]:
        """Positions `start` to `stop`, both included, fetched as they are asked for."""
        positions = range(max(start, session.first), min(stop or session.last, session.last) + 1)
        positions = positions[::-1] if newest_first else positions
        where = "WHERE t.session = ? AND t.position BETWEEN ? AND ? ORDER BY t.position"
        size = 4  # small at first: a caller may want one entry, and each may be a megabyte
        while page := positions[:size]:
            with self.transaction("read") as db:
                bounds = sorted((page[0], page[-1]))
                found = rows.entries(db, where, session.key, *bounds, with_text=with_text)
            yield from reversed(found) if newest_first else found
            positions, size = positions[size:], min(size * 2, 256)

    def entry(self, session: Session, position: int) -> Entry:
        for entry in self.entries(session, position, position):
            return entry
        raise StoreError("the session was erased while it was being read")

    def opening(self, session: Session) -> Entry:
        """The first thought, or what took its place."""
        entry = self.entry(session, session.first)
        while entry.superseded_by and entry.superseded_by <= session.last:
            entry = self.entry(session, entry.superseded_by)
        return entry

    def conclusion(self, session: Session) -> Entry | None:
        """The latest thought that asked for no next one, and that still stands."""
        clauses = (
            "LEFT JOIN branches fate ON fate.session = t.session AND fate.name = t.branch"
            " WHERE t.session = ? AND t.concludes AND fate.status IS NOT 'rejected'"
            f" AND {rows.SUPERSEDED_BY} IS NULL ORDER BY t.position DESC LIMIT 1"
        )
        with self.transaction("read") as db:
            return next(iter(rows.entries(db, clauses, session.key)), None)

    def branches(self, session: Session) -> list[Branch]:
        query = "SELECT name, status, origin, head FROM branches WHERE session = ? ORDER BY first"
        with self.transaction("read") as db:
            return [Branch(*row) for row in db.execute(query, (session.key,))]

    def branch_names(self, session_key: int, after: int, *, forked_only: bool) -> list[str]:
        """The branches used past a position, in order of appearance."""
        query = (
            "SELECT branch FROM thoughts WHERE session = ? AND position > ?"
            " AND branch IS NOT NULL AND forks >= ? GROUP BY branch ORDER BY min(position)"
        )
        with self.transaction("read") as db:
            return [name for (name,) in db.execute(query, (session_key, after, int(forked_only)))]

    def transcript(self, session: Session) -> Transcript:
        with self.transaction("read"):
            entries, branches = list(self.entries(session)), self.branches(session)
            opening, conclusion = self.opening(session), self.conclusion(session)
        return Transcript(session, entries, branches, opening, conclusion)

    # Reading across sessions

    def search(
        self, phrases: list[str], project: str | None, session: Session | None, limit: int
    ) -> list[tuple[Session, Entry]]:
        from thinkserver.thinking.store import search_index

        while True:
            with self.transaction("read") as db:
                current = search_index.is_current(db)
            if not current:
                with self.transaction("write") as db:
                    search_index.index_slice(db)
                    current = search_index.is_current(db)
            if current:
                break
            time.sleep(0.005)  # a turn for writers that wait
        with self.transaction("read") as db:
            key = session.key if session else None
            best = search_index.best_matches(db, phrases, project, key, limit)
            return [rows.located(db, thought_id) for thought_id in best]

    def recorded_after(
        self, mark: int | None, project: str | None
    ) -> tuple[list[tuple[Session, Entry]], int]:
        """Some of the thoughts since `mark`, and the mark to go on from. None means now."""
        with self.transaction("read") as db:
            newest = db.execute("SELECT coalesce(max(id), 0) FROM thoughts").fetchone()[0]
            mark = newest if mark is None else min(mark, newest)  # erasing frees ids
            end = min(newest, mark + 256)
            ids = db.execute(
                "SELECT t.id FROM thoughts t CROSS JOIN sessions s ON s.id = t.session"
                " WHERE t.id > ? AND t.id <= ? AND s.project = coalesce(?, s.project)"
                " ORDER BY t.id",
                (mark, end, project),
            ).fetchall()
            return [rows.located(db, thought_id) for (thought_id,) in ids], end

    # Removing

    def trash(self, sessions: Sequence[Session]) -> None:
        """In memory nobody could restore them, so there they are erased."""
        with self.transaction("write") as db:
            self._database.known.clear()
            if self.on_disk:
                marks = [(clock.now(), session.key) for session in sessions]
                db.executemany("UPDATE sessions SET trashed_at = ? WHERE id = ?", marks)
            else:
                self.erase(sessions)

    def restore(self, session: Session, name: str) -> None:
        with self.transaction("write") as db:
            query = "UPDATE sessions SET trashed_at = NULL, name = ? WHERE id = ?"
            db.execute(query, (name, session.key))

    def erase(self, sessions: Iterable[Session]) -> None:
        """Follow it with `compact` to clear the bytes from the file as well."""
        with self.transaction("write") as db:
            self._database.known.clear()
            # By token too: an erased session's key can go to a new one while a user is asked.
            query = "SELECT id FROM sessions WHERE id = ? AND token = ?"
            keys = [key for each in sessions for key in db.execute(query, (each.key, each.token))]
            db.executemany("DELETE FROM thoughts WHERE session = ?", keys)
            db.executemany("DELETE FROM branches WHERE session = ?", keys)
            db.executemany("DELETE FROM sessions WHERE id = ?", keys)
            _drop_search_index(db)

    def drop_through(self, session_key: int, position: int) -> None:
        with self.transaction("append") as db:
            values = (session_key, position)
            db.execute("DELETE FROM thoughts WHERE session = ? AND position <= ?", values)
            db.execute("DELETE FROM branches WHERE session = ? AND head <= ?", values)
            _drop_search_index(db)


def _drop_search_index(db: Connection) -> None:
    """FTS5 only marks words as deleted. The next search builds an index without them."""
    db.execute("DROP TABLE IF EXISTS search")
