"""The queries behind `Reader`."""

from collections.abc import Collection
from typing import Any

from thinkserver.stores import rows as columns
from thinkserver.stores.postgres import feed
from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection
from thinkserver.stores.postgres.text import digest, digest_if_any
from thinkserver.stores.rows import ABOUT, LINK, STANDING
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

_SESSION = (
    "s.id, repository, project, name, token, s.recency, trashed_at, 1, last, updated_at, owner,"
    f" conversation, recalled_at, origin, source, version, {ABOUT}, {STANDING}"
)
_ON_LINES = """(
    SELECT session FROM authors WHERE line = ANY(%(lines)s::bigint[]) AND path_digest = %(path)s
    UNION SELECT session FROM mentions WHERE path_digest = %(path)s AND coalesce(lines, '') = ''
) writers JOIN mentions USING (session)"""
_TRASHED = {False: "s.trashed_at IS NULL", True: "s.trashed_at IS NOT NULL", None: "true"}
_LONGEST_TEXT = 2**30


class PostgresReader:
    def __init__(self, db: Connection) -> None:
        self.db = db

    def sessions(self, query: SessionQuery) -> list[Session]:
        where, values = _conditions(query)
        if query.written_by:
            values["visitor"] = digest(*query.written_by)
            source = (
                "visits v JOIN sessions s ON s.id = v.session"
                f" WHERE v.visitor_digest = %(visitor)s AND {where} ORDER BY v.recency DESC"
            )
        elif query.project is not None and not query.is_narrow:
            values["walked"] = digest(query.project)
            source = (
                f"sessions s WHERE project_digest = %(walked)s AND {where} ORDER BY recency DESC"
            )
        elif query.within and not query.is_narrow:
            # Each part is walked in order, and only as far as the limit.
            parts, by = "unnest(%(within)s::bigint[]) walked", ""
            if query.author is not None:
                values["by"], by = digest(query.author), " AND author_digest = %(by)s"
            elif query.origins:  # most sessions may be of the others
                parts, by = f"{parts}, unnest(%(origins)s::text[]) kind", " AND origin = kind"
            source = (
                f"{parts}, LATERAL (SELECT * FROM sessions s WHERE repository = walked{by}"
                f" AND {where} ORDER BY s.recency DESC LIMIT %(limit)s) s ORDER BY s.recency DESC"
            )
        else:
            source = f"sessions s WHERE {where} ORDER BY s.recency DESC"
        found = self.db.execute(f"SELECT {_SESSION} FROM {source} LIMIT %(limit)s", values)
        return list(map(columns.stored_session, found.fetchall()))

    def repositories(self) -> Repository:
        return tuple(key for (key,) in self.db.all("SELECT id FROM repositories ORDER BY id"))

    def choices(self) -> dict[int, str]:
        return {}

    def projects(self) -> dict[str, int]:
        query = (
            "SELECT project, count(*) FROM sessions WHERE trashed_at IS NULL"
            " AND origin <> 'commit'"
            " GROUP BY project ORDER BY max(recency) DESC"
        )
        return dict(self.db.all(query))

    def rows(self, session: int, start: int, stop: int, chars: int | None = None) -> list[Row]:
        found = self.db.all(
            "SELECT position, revises, id, details, timestamp, substr(text, 1, %s) FROM thoughts"
            " WHERE session = %s AND position BETWEEN %s AND %s ORDER BY position",
            _LONGEST_TEXT if chars is None else 2 * chars,  # an escaped character takes two
            *(session, start, stop),
        )
        return [columns.stored_row((*rest, text[:chars])) for *rest, text in found]

    def last_concluding(self, session: int, before: int) -> int | None:
        query = "SELECT max(position) FROM thoughts WHERE session = %s AND position < %s"
        position: int | None = self.db.one(f"{query} AND concludes", session, before)
        return position

    def revisions(self, session: int, start: int, stop: int) -> list[Revision]:
        query = (
            "SELECT t.position, t.revises, t.branch, b.status FROM thoughts t"
            " LEFT JOIN branches b ON b.session = t.session AND b.name = t.branch"
            " WHERE t.session = %s AND t.revises BETWEEN %s AND %s ORDER BY t.position + 0"
        )
        return [Revision(*row) for row in self.db.all(query, session, start, stop)]

    def numbered(self, session: int, number: int) -> dict[str | None, int]:
        query = (
            "SELECT branch, max(position) FROM thoughts WHERE session = %(session)s"
            " AND number = %(number)s AND (number <> position OR position = %(number)s)"
            " GROUP BY branch ORDER BY 2"
        )
        return dict(self.db.execute(query, {"session": session, "number": number}).fetchall())

    def branches(self, session: int, name: str | None = None) -> list[Branch]:
        query = "SELECT name, status, origin, head, first, parent FROM branches WHERE session = %s"
        if name is None:
            found = self.db.all(f"{query} ORDER BY first", session)
        else:
            found = self.db.all(f"{query} AND name_digest = %s", session, digest(name))
        return [Branch(*row) for row in found]

    def branch_names(self, session: int, after: int, *, forked_only: bool) -> list[str]:
        query = (
            "SELECT branch FROM thoughts WHERE session = %s AND position > %s"
            " AND branch IS NOT NULL AND forks >= %s GROUP BY branch ORDER BY min(position)"
        )
        return [name for (name,) in self.db.all(query, session, after, forked_only)]

    def thoughts_by(self, author: str) -> dict[int, int]:
        self.db.silence = LONG_WORK_SECONDS
        query = (
            "SELECT session, count(*) FROM thoughts t JOIN sessions s ON s.id = t.session"
            " WHERE coalesce(t.author, s.author) = %s GROUP BY session"
        )
        return dict(self.db.all(query, author))

    def mentions(self, session: int) -> list[Mention]:
        query = "SELECT session, path, resolved FROM mentions WHERE session = %s ORDER BY 2, 3"
        return [Mention(*row) for row in self.db.all(query, session)]

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        # "0" follows "/", so a path and those in its folder lie between these two.
        near = "left(path, 500) BETWEEN left(%(path)s, 500) AND %(path)s || '0'" if path else "true"
        found = self.db.execute(
            f"SELECT session, path, resolved FROM (SELECT * FROM mentions WHERE {near}"
            " AND starts_with(path || '/', %(folder)s) UNION SELECT * FROM mentions"
            " WHERE NOT resolved) m JOIN sessions s ON s.id = session"
            " WHERE repository = ANY(%(within)s::bigint[]) AND trashed_at IS NULL",
            {"path": path, "folder": f"{path}/".lstrip("/"), "within": list(repository)},
        )
        return [Mention(*row) for row in found.fetchall()]

    def lines(self, session: int, *, removed: bool = False) -> dict[str, Fingerprints]:
        query = f"SELECT path, {'removed' if removed else 'lines'} FROM mentions"
        found = self.db.all(f"{query} WHERE session = %s AND lines NOTNULL ORDER BY 1", session)
        return {path: columns.stored_lines(lines) for path, lines in found}

    def on_file(
        self, path: str, within: Repository | None, limit: int, any_of: Fingerprints | None = None
    ) -> dict[int, Fingerprints]:
        source = "mentions" if any_of is None else _ON_LINES
        values = {"path": digest(path), "within": _listed(within), "lines": _listed(any_of)}
        found = self.db.execute(
            f"SELECT session, lines FROM {source} JOIN sessions s ON s.id = session"
            " WHERE path_digest = %(path)s AND resolved AND trashed_at IS NULL"
            " AND coalesce(repository + 0 = ANY(%(within)s::bigint[]), true)"
            f" ORDER BY session DESC LIMIT {limit:d}",
            values,
        )
        return {session: columns.stored_lines(lines) for session, lines in found}

    def authors(self, lines: Collection[int], within: Repository | None) -> dict[int, int]:
        found = self.db.all(
            "SELECT session, count(*) FROM unnest(%s::bigint[]) wanted, LATERAL ("
            "SELECT session FROM authors JOIN sessions s ON s.id = session WHERE line = wanted"
            " AND trashed_at IS NULL AND (%s OR repository + 0 = ANY(%s::bigint[]))"
            " ORDER BY path_digest, session LIMIT 1) a GROUP BY 1",
            *(list(lines), within is None, list(within or ())),
        )
        return dict(found)

    def links(self, token: str) -> list[Link]:
        query = f"SELECT {LINK} FROM replacements WHERE old = %s OR new = %s ORDER BY id + 0"
        return list(map(columns.stored_link, self.db.all(query, token, token)))

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        columns = ("project", "origin", "main", "clone_id")
        among = " OR ".join(f"{column} = ANY(%(ties)s::text[])" for column in columns)
        query = f"SELECT {', '.join(columns)}, id, repository FROM checkouts WHERE {among}"
        found = self.db.execute(f"{query} ORDER BY id + 0", {"ties": list(ties)})
        return [Checkout(*row) for row in found.fetchall()]

    def conversation(self, key: ConversationKey) -> str | None:
        query = "SELECT state FROM conversations WHERE digest = %s"
        state: str | None = self.db.one(query, digest(*key))
        return state

    def attention(self, key: ConversationKey) -> str | None:
        query = "SELECT state FROM attentions WHERE digest = %s"
        return next((state for (state,) in self.db.all(query, digest(*key))), None)

    def told(self, key: ConversationKey) -> set[int]:
        query = "SELECT session FROM told WHERE digest = %s"
        return {session for (session,) in self.db.all(query, digest(*key))}

    def followed(self, repository: Repository, place: str) -> dict[str, str]:
        query = "SELECT kind, state FROM followed WHERE repository = ANY(%s::bigint[])"
        return dict(self.db.all(f"{query} AND place_digest = %s", list(repository), digest(place)))

    def is_followed(self, repository: Repository, kind: str) -> bool:
        query = "SELECT true FROM followed WHERE repository = ANY(%s::bigint[]) AND kind = %s"
        return bool(self.db.one(query, list(repository), kind))

    def aliases(self, repository: Repository, keys: Collection[str]) -> dict[str, str]:
        query = "SELECT key, source FROM aliases WHERE key = ANY(%s::text[]) AND repository ="
        return dict(self.db.all(f"{query} ANY(%s::bigint[])", list(keys), list(repository)))

    def is_buried(self, repository: Repository, source: str) -> bool:
        query = "SELECT true FROM tombstones WHERE source = %s AND repository = ANY(%s::bigint[])"
        return bool(self.db.one(query, source, list(repository)))

    def was_inherited(self, project: str, name: str) -> bool:
        query = "SELECT true FROM inherited WHERE address_digest = %s"
        return bool(self.db.one(query, digest(project, name)))

    def version(self) -> str:
        return str(self.db.one("SELECT coalesce(sum(count), 0) FROM commits"))

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        return feed.recorded_after(self.db, cursor)


def _conditions(query: SessionQuery) -> tuple[str, dict[str, Any]]:
    """A project and a repository are compared so that no index on them tempts the planner."""
    filters: dict[str, tuple[str, object]] = {
        "project": ("s.project = %(project)s", query.project),
        "within": ("s.repository + 0 = ANY(%(within)s::bigint[])", _listed(query.within)),
        "keys": ("s.id = ANY(%(keys)s::bigint[])", _listed(query.keys)),
        "tokens": ("s.token = ANY(%(tokens)s::text[])", _listed(query.tokens)),
        "name": ("s.name_digest = %(name)s", digest_if_any(query.name)),
        "prefix": ("starts_with(lower(s.name), lower(%(prefix)s))", query.prefix or None),
        "folded": ("s.folded_digest = %(folded)s", digest_if_any(query.folded_name)),
        "author": ("s.author = %(author)s", query.author),
        "states": ("s.state = ANY(%(states)s::text[])", _listed(query.states)),
        "delegated": (
            "(strpos(coalesce(conversation, ''), '/') > 0) = %(delegated)s",
            query.delegated,
        ),
        "origins": ("s.origin = ANY(%(origins)s::text[])", _listed(query.origins)),
        "sources": ("s.source = ANY(%(sources)s::text[])", _listed(query.sources)),
        "before": ("s.recency < %(before)s", query.before),
    }
    clauses = [clause for clause, value in filters.values() if value is not None]
    clauses += ["s.last > 0", _TRASHED[query.trashed]]
    values = {name: value for name, (_, value) in filters.items()}
    return " AND ".join(clauses), values | {"limit": query.limit}


def _listed(values: Collection[object] | None) -> list[object] | None:
    return None if values is None else list(values)
