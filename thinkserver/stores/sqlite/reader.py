"""The queries behind `Reader`."""

from collections.abc import Collection
from sqlite3 import Connection
from typing import Any

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Branch, Session
from thinkserver.thinking.model.store import Mention, Place, Repository, Revision, Row, SessionQuery
from thinkserver.thinking.model.thought import Thought

_decode = msgspec.json.Decoder(Thought).decode

_LAST_THOUGHT = "FROM thoughts WHERE session = s.id ORDER BY position DESC LIMIT 1"
_SESSIONS = f"""
    SELECT s.id, s.project, s.name, s.token, s.recency, s.trashed_at,
        (SELECT min(position) FROM thoughts WHERE session = s.id), t.position, t.timestamp,
        t.concludes, s.owner, s.conversation,
        s.title, s.author, s.git_commit, s.git_branch, s.replaces, s.replaced_by
    FROM ({{}}) chosen CROSS JOIN sessions s ON s.id = chosen.id
        CROSS JOIN thoughts t ON t.id = (SELECT id {_LAST_THOUGHT})
    ORDER BY chosen.recency DESC
"""
_STATES = {
    "replaced": "s.replaced_by IS NOT NULL",
    "concluded": f"s.replaced_by IS NULL AND (SELECT concludes {_LAST_THOUGHT})",
    "unfinished": f"s.replaced_by IS NULL AND NOT (SELECT concludes {_LAST_THOUGHT})",
}
_AMONG = "IN (SELECT value FROM json_each(?))"
_THOUGHTS_AT_ONCE = 256


class SqliteReader:
    def __init__(self, db: Connection, file: int = 0) -> None:
        self.db = db
        self._file = file
        """Tells this file from one that takes its place."""

    def sessions(self, query: SessionQuery) -> list[Session]:
        filters: dict[str, Any] = {
            "s.project = ?": query.project,
            f"s.id {_AMONG}": None if query.keys is None else as_json(query.keys),
            "s.name = ?": query.name,
            "instr(lower(s.name), lower(?)) = 1": query.prefix or None,
            "s.folded_name = ?": query.folded_name,
            "s.author = ?": query.author,
            "s.recency < ?": query.before,
            "v.visitor = ?": query.visitor and query.visitor.id,
            "v.user = ?": query.visitor and query.visitor.user,
        }
        clauses = [clause for clause, value in filters.items() if value is not None]
        values = [value for value in filters.values() if value is not None]
        clauses.append("s.trashed_at IS NOT NULL" if query.trashed else "s.trashed_at IS NULL")
        clauses += [_STATES[query.state]] if query.state else []
        if query.within:
            clause, more = _within(query.within, by_key=query.keys is not None)
            clauses, values = [*clauses, clause], values + more
        # The plus keeps SQLite from walking a project in order when a name or key finds the rows.
        is_narrow = query.keys is not None or query.name or query.folded_name
        source, recency = "sessions s", "+s.recency" if is_narrow else "s.recency"
        if query.visitor:
            source, recency = "visits v CROSS JOIN sessions s ON s.id = v.session", "v.recency"
        chosen = (
            f"SELECT s.id, {recency} AS recency FROM {source} WHERE {' AND '.join(clauses)}"
            " ORDER BY 2 DESC LIMIT ?"
        )
        limit = -1 if query.limit is None else query.limit
        return list(map(_session, self.db.execute(_SESSIONS.format(chosen), [*values, limit])))

    def projects(self) -> dict[str, int]:
        query = (
            "SELECT project, count(*) FROM sessions WHERE trashed_at IS NULL"
            " GROUP BY project ORDER BY max(recency) DESC"
        )
        return dict(self.db.execute(query).fetchall())

    def rows(self, session: int, start: int, stop: int, chars: int | None = None) -> list[Row]:
        text = "text" if chars is None else f"substr(text, 1, {chars:d})" if chars else "''"
        found = self.db.execute(
            f"SELECT position, revises, id, details, timestamp, {text} FROM thoughts"
            " WHERE session = ? AND position BETWEEN ? AND ? ORDER BY position",
            (session, start, stop),
        )
        return list(map(_row, found))

    def last_concluding(self, session: int, before: int) -> int | None:
        query = (
            "SELECT position FROM thoughts INDEXED BY conclusions"
            " WHERE session = ? AND position < ? AND concludes ORDER BY position DESC LIMIT 1"
        )
        return next((at for (at,) in self.db.execute(query, (session, before))), None)

    def revisions(self, session: int, start: int, stop: int) -> list[Revision]:
        query = (
            "SELECT t.position, t.revises, t.branch, b.status FROM thoughts t INDEXED BY revisions"
            " LEFT JOIN branches b ON b.session = t.session AND b.name = t.branch"
            " WHERE t.session = ? AND t.revises BETWEEN ? AND ? ORDER BY t.position"
        )
        return [Revision(*row) for row in self.db.execute(query, (session, start, stop))]

    def numbered(self, session: int, number: int) -> dict[str | None, int]:
        query = (
            "SELECT branch, max(position) FROM thoughts INDEXED BY renumbered"
            " WHERE session = :session AND number = :number AND number != position GROUP BY branch"
            " UNION ALL SELECT branch, position FROM thoughts INDEXED BY in_order"
            " WHERE session = :session AND position = :number AND number = :number"
        )
        found = self.db.execute(query, {"session": session, "number": number})
        latest = dict(sorted(found, key=lambda row: row[1]))
        return dict(sorted(latest.items(), key=lambda row: row[1]))

    def branches(self, session: int, name: str | None = None) -> list[Branch]:
        query = "SELECT name, status, origin, head, first, parent FROM branches WHERE session = ?"
        if name is None:
            return [Branch(*row) for row in self.db.execute(f"{query} ORDER BY first", (session,))]
        return [Branch(*row) for row in self.db.execute(f"{query} AND name = ?", (session, name))]

    def branch_names(self, session: int, after: int, *, forked_only: bool) -> list[str]:
        query = (
            "SELECT branch FROM thoughts INDEXED BY branched WHERE session = ? AND position > ?"
            " AND branch IS NOT NULL AND forks >= ? GROUP BY branch ORDER BY min(position)"
        )
        return [name for (name,) in self.db.execute(query, (session, after, int(forked_only)))]

    def mentions(self, session: int) -> list[Mention]:
        query = "SELECT path, settled FROM mentions WHERE session = ? ORDER BY path"
        return [Mention(session, path, bool(it)) for path, it in self.db.execute(query, (session,))]

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        within, values = _within(repository, by_key=False)
        found = self.db.execute(
            "SELECT s.id, m.path, m.settled FROM sessions s CROSS JOIN mentions m"
            f" ON m.session = s.id WHERE {within} AND s.trashed_at IS NULL"
            " AND (NOT m.settled OR instr(m.path || '/', ?) = 1)",
            [*values, f"{path}/".lstrip("/")],
        )
        return [Mention(session, named, bool(settled)) for session, named, settled in found]

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        among = f"IN ({', '.join(f'?{number}' for number in range(1, len(ties) + 1))})"
        found = self.db.execute(
            "SELECT project, origin, main, birthmark, id FROM checkouts WHERE"
            f" project {among} OR origin {among} OR main {among} OR birthmark {among} ORDER BY id",
            tuple(ties),
        )
        return [Checkout(*row) for row in found]

    def projects_without_checkout(self) -> list[str]:
        query = "SELECT DISTINCT project FROM sessions INDEXED BY without_checkout"
        return [name for (name,) in self.db.execute(f"{query} WHERE checkout IS NULL")]

    def was_inherited(self, project: str, name: str) -> bool:
        query = "SELECT 1 FROM inherited WHERE project = ? AND name = ?"
        return bool(self.db.execute(query, (project, name)).fetchone())

    def version(self) -> str:
        (changes,) = self.db.execute("SELECT changes FROM counters").fetchone()
        return f"{self._file}-{self._newest()[0]}-{changes}"

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        newest, stamp = self._newest()
        if cursor is None:
            return [], self._cursor(newest, stamp)
        file, seen, seen_stamp, looked_at = msgspec.json.decode(cursor)
        if file != self._file or not self._has_had(seen, seen_stamp):
            # Another file has taken its place, and what a backup brought along is no news.
            query = "SELECT id FROM thoughts WHERE timestamp < ? ORDER BY id DESC LIMIT 1"
            seen = next((at for (at,) in self.db.execute(query, (looked_at,))), 0)
        found = self.db.execute(
            "SELECT session, position, id, timestamp FROM thoughts"
            " WHERE id > ? ORDER BY id LIMIT ?",
            (seen, _THOUGHTS_AT_ONCE),
        ).fetchall()
        reached = found[-1][2:] if found else (newest, stamp)
        return [row[:2] for row in found], self._cursor(*reached)

    def _cursor(self, serial: int, stamp: str) -> str:
        return msgspec.json.encode([self._file, serial, stamp, clock.now()]).decode()

    def _has_had(self, serial: int, stamp: str) -> bool:
        (had,) = self.db.execute(
            "SELECT coalesce((SELECT timestamp = ?2 FROM thoughts WHERE id = ?1),"
            " (SELECT highest_erased >= ?1 FROM counters))",
            (serial, stamp),
        ).fetchone()
        return bool(had)

    def _newest(self) -> tuple[int, str]:
        query = "SELECT id, timestamp FROM thoughts ORDER BY id DESC LIMIT 1"
        return self.db.execute(query).fetchone() or (0, "")


def as_json(values: Collection[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def _within(repository: Repository, *, by_key: bool) -> tuple[str, list[Any]]:
    column = "+s.project" if by_key else "s.project"
    clause, values = f"{column} {_AMONG}", list[Any]([as_json(repository.projects)])
    if len(repository.projects) == 1:
        clause, values = f"{column} = ?", [*repository.projects]
    if repository.checkouts is not None:
        clause += f" AND (+s.project = ? OR +s.checkout IS NULL OR s.checkout {_AMONG})"
        values += [repository.home, as_json(repository.checkouts)]
    return clause, values


def _session(row: Any) -> Session:
    values: list[Any] = [*row[:9], bool(row[9]), *row[10:12], About(*row[12:])]
    return Session(*values)


def _row(found: Any) -> Row:
    position, revises, serial, details, timestamp, text = found
    thought = _decode(details)
    thought.text, thought.timestamp = text, timestamp
    return Row(position, thought, revises, serial)
