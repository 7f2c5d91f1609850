"""The queries behind `Reader`."""

from binascii import crc32
from collections.abc import Collection
from sqlite3 import Connection
from typing import Any

import msgspec

from thinkserver.stores import rows as columns
from thinkserver.stores.rows import ABOUT, LINK, STANDING
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import Branch, Fingerprints, Link, Session
from thinkserver.thinking.model.store import (
    ConversationKey,
    Mention,
    Place,
    Repository,
    Revision,
    Row,
    SessionQuery,
)

_SESSIONS = f"""
    SELECT s.id, repository, project, name, token, s.recency, trashed_at,
        (SELECT min(position) FROM thoughts WHERE session = s.id), t.position, t.timestamp,
        owner, conversation, recalled_at, origin, source, version,
        {ABOUT.replace("author", "s.author")}, {STANDING}
    FROM ({{}}) chosen CROSS JOIN sessions s ON s.id = chosen.id CROSS JOIN thoughts t
        ON t.id = (SELECT id FROM thoughts WHERE session = s.id ORDER BY position DESC LIMIT 1)
    ORDER BY chosen.recency DESC
"""
_ON_LINES = """(
    SELECT session FROM json_each(:lines) CROSS JOIN authors ON line = value AND file = :file
    UNION SELECT session FROM mentions INDEXED BY without_lines
        WHERE path = :path AND NOT ifnull(length(lines), 0)
) CROSS JOIN mentions USING (session)"""
_TRASHED = {False: "s.trashed_at IS NULL", True: "s.trashed_at IS NOT NULL", None: "1"}
_AMONG = "IN (SELECT value FROM json_each(?))"
_THOUGHTS_AT_ONCE = 256


class SqliteReader:
    def __init__(self, db: Connection, file: int = 0) -> None:
        self.db = db
        self._file = file
        """Tells this file from one that takes its place."""

    def sessions(self, query: SessionQuery) -> list[Session]:
        # A plus keeps SQLite from walking a repository in order when something finds fewer rows.
        within, by = query.within, query.written_by
        unused = "+" if query.is_narrow or query.project is not None or by else ""
        filters: dict[str, Any] = {
            "s.project = ?": query.project,
            f"{unused}s.repository = ?": within[0] if within and len(within) == 1 else None,
            f"{unused}s.repository {_AMONG}": _json(within) if len(within or ()) != 1 else None,
            f"s.id {_AMONG}": _json(query.keys),
            f"s.token {_AMONG}": _json(query.tokens),
            "s.name = ?": query.name,
            "instr(lower(s.name), lower(?)) = 1": query.prefix or None,
            "s.folded_name = ?": query.folded_name,
            "s.author = ?": query.author,
            f"s.state {_AMONG}": _json(query.states),
            f"{unused}s.origin {_AMONG}": _json(query.origins),
            f"s.source {_AMONG}": _json(query.sources),
            "(instr(coalesce(s.conversation, ''), '/') > 0) = ?": query.delegated,
            "s.recency < ?": query.before,
            "v.visitor = ?": by and by.id,
            "v.user = ?": by and by.user,
        }
        clauses = [clause for clause, value in filters.items() if value is not None]
        values = [value for value in filters.values() if value is not None]
        source, recency = "sessions s", "+s.recency" if query.is_narrow else "s.recency"
        if by:
            source, recency = "visits v CROSS JOIN sessions s ON s.id = v.session", "v.recency"
        elif within and query.origins and not (unused or query.author):
            source += " INDEXED BY by_origin"  # most sessions may be of the other origins
        chosen = (
            f"SELECT s.id, {recency} AS recency FROM {source}"
            f" WHERE {' AND '.join([*clauses, _TRASHED[query.trashed]])} ORDER BY 2 DESC LIMIT ?"
        )
        values.append(-1 if query.limit is None else query.limit)
        return list(map(columns.stored_session, self.db.execute(_SESSIONS.format(chosen), values)))

    def repositories(self) -> Repository:
        return tuple(key for (key,) in self.db.execute("SELECT id FROM repositories ORDER BY id"))

    def choices(self) -> dict[int, str]:
        found = self.db.execute("SELECT id, store FROM repositories WHERE store IS NOT NULL")
        return dict(found.fetchall())

    def projects(self) -> dict[str, int]:
        query = (
            "SELECT project, count(*) FROM sessions WHERE trashed_at IS NULL"
            " AND origin != 'commit'"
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
        return list(map(columns.stored_row, found))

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

    def thoughts_by(self, author: str) -> dict[int, int]:
        query = (
            "SELECT session, count(*) FROM thoughts t JOIN sessions s ON s.id = t.session"
            " WHERE coalesce(t.author, s.author) = ? GROUP BY session"
        )
        return dict(self.db.execute(query, (author,)))

    def mentions(self, session: int) -> list[Mention]:
        query = "SELECT path, resolved FROM mentions WHERE session = ? ORDER BY path"
        return [Mention(session, path, bool(it)) for path, it in self.db.execute(query, (session,))]

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        # "0" follows "/", so the paths in a folder lie between these two.
        below = "path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')" if path else "?1 = ''"
        named = "SELECT session, path, resolved FROM mentions"
        found = self.db.execute(
            f"SELECT session, path, resolved FROM ({named} WHERE {below} UNION"
            f" {named} WHERE NOT resolved) CROSS JOIN sessions s ON s.id = session"
            " WHERE repository IN (SELECT value FROM json_each(?2)) AND trashed_at IS NULL",
            (path, as_json(repository)),
        )
        return [Mention(session, name, bool(resolved)) for session, name, resolved in found]

    def lines(self, session: int, *, removed: bool = False) -> dict[str, Fingerprints]:
        query = f"SELECT path, {'removed' if removed else 'lines'} FROM mentions"
        found = self.db.execute(
            f"{query} WHERE session = ? AND lines NOTNULL ORDER BY 1", (session,)
        )
        return {path: columns.stored_lines(lines) for path, lines in found}

    def on_file(
        self, path: str, within: Repository | None, limit: int, any_of: Fingerprints | None = None
    ) -> dict[int, Fingerprints]:
        source = "mentions INDEXED BY by_path" if any_of is None else _ON_LINES
        values = {"path": path, "within": _json(within), "limit": limit}
        values |= {"lines": _json(any_of), "file": file_number(path)}
        found = self.db.execute(
            f"SELECT session, lines FROM {source} CROSS JOIN sessions s ON s.id = session"
            " WHERE path = :path AND resolved AND trashed_at IS NULL AND (:within ISNULL"
            " OR repository IN (SELECT value FROM json_each(:within)))"
            " ORDER BY session DESC LIMIT :limit",
            values,
        )
        return {session: columns.stored_lines(lines) for session, lines in found}

    def authors(self, lines: Collection[int], within: Repository | None) -> dict[int, int]:
        found = self.db.execute(
            "SELECT (SELECT session FROM authors CROSS JOIN sessions s ON s.id = session WHERE"
            f" line = wanted.value AND trashed_at IS NULL AND (? OR repository {_AMONG})"
            " LIMIT 1) AS author, count(*) FROM json_each(?) wanted GROUP BY author",
            (within is None, as_json(within or ()), as_json(lines)),
        )
        return {session: count for session, count in found if session}

    def links(self, token: str) -> list[Link]:
        query = f"SELECT {LINK} FROM replacements WHERE old = ?1 OR new = ?1 ORDER BY id"
        return list(map(columns.stored_link, self.db.execute(query, (token,))))

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        among = f"IN ({', '.join(f'?{number}' for number in range(1, len(ties) + 1))})"
        found = self.db.execute(
            "SELECT project, origin, main, clone_id, id, repository FROM checkouts WHERE"
            f" project {among} OR origin {among} OR main {among} OR clone_id {among} ORDER BY id",
            tuple(ties),
        )
        return [Checkout(*row) for row in found]

    def conversation(self, key: ConversationKey) -> str | None:
        query = "SELECT state FROM conversations WHERE user = ? AND conversation = ?"
        found = self.db.execute(query, key).fetchall()
        return found[0][0] if found else None

    def attention(self, key: ConversationKey) -> str | None:
        query = "SELECT state FROM attentions WHERE user = ? AND conversation = ?"
        return next((state for (state,) in self.db.execute(query, key)), None)

    def told(self, key: ConversationKey) -> set[int]:
        query = "SELECT session FROM told WHERE user = ? AND conversation = ?"
        return {session for (session,) in self.db.execute(query, key)}

    def followed(self, repository: Repository, place: str) -> dict[str, str]:
        query = f"SELECT kind, state FROM followed WHERE repository {_AMONG} AND place = ?"
        return dict(self.db.execute(query, (as_json(repository), place)).fetchall())

    def is_followed(self, repository: Repository, kind: str) -> bool:
        query = f"SELECT 1 FROM followed WHERE repository {_AMONG} AND kind = ?"
        return bool(self.db.execute(query, (as_json(repository), kind)).fetchone())

    def aliases(self, repository: Repository, keys: Collection[str]) -> dict[str, str]:
        query = f"SELECT key, source FROM aliases WHERE key {_AMONG} AND repository {_AMONG}"
        return dict(self.db.execute(query, (as_json(keys), as_json(repository))).fetchall())

    def is_buried(self, repository: Repository, source: str) -> bool:
        query = f"SELECT 1 FROM tombstones WHERE source = ? AND repository {_AMONG}"
        return bool(self.db.execute(query, (source, as_json(repository))).fetchone())

    def was_inherited(self, project: str, name: str) -> bool:
        query = "SELECT 1 FROM inherited WHERE project = ? AND name = ?"
        return bool(self.db.execute(query, (project, name)).fetchone())

    def version(self) -> str:
        (changes,) = self.db.execute("SELECT changes FROM counters").fetchone()
        return f"{self._file}-{self._newest()[0]}-{changes}"

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        newest, stamp = self._newest()
        if cursor is None:
            return [], self._cursor(newest, stamp, clock.now())
        file, seen, seen_stamp, told_until = msgspec.json.decode(cursor)
        if file != self._file or not self._has_had(seen, seen_stamp):
            # Another file has taken its place, and what a backup brought along is no news.
            query = "SELECT id FROM thoughts WHERE timestamp <= ? ORDER BY id DESC LIMIT 1"
            seen = next((at for (at,) in self.db.execute(query, (told_until,))), 0)
        found = self.db.execute(
            "SELECT session, position, id, timestamp FROM thoughts"
            " WHERE id > ? ORDER BY id LIMIT ?",
            (seen, _THOUGHTS_AT_ONCE),
        ).fetchall()
        reached = found[-1][2:] if found else (newest, stamp)
        # Not the time of this look: a thought may be stamped before it, and committed after.
        told_until = min(max([told_until, *(row[3] for row in found)]), clock.now())
        return [row[:2] for row in found], self._cursor(reached[0], reached[1], told_until)

    def _cursor(self, serial: int, stamp: str, told_until: str) -> str:
        return msgspec.json.encode([self._file, serial, stamp, told_until]).decode()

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


def file_number(path: str) -> int:
    return crc32(path.encode())


def as_json(values: Collection[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def _json(values: Collection[object] | None) -> str | None:
    return None if values is None else as_json(values)
