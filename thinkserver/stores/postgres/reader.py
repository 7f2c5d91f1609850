"""The queries behind `Reader`."""

from collections.abc import Collection
from typing import Any

import msgspec

from thinkserver.stores.postgres import feed
from thinkserver.stores.postgres.connection import Connection
from thinkserver.stores.postgres.text import digest
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Branch, Session
from thinkserver.thinking.model.store import Mention, Place, Repository, Revision, Row, SessionQuery
from thinkserver.thinking.model.thought import Thought

_decode = msgspec.json.Decoder(Thought).decode

ABOUT = ("title", "author", "git_commit", "git_branch", "replaces", "replaced_by")
_SESSION = (
    "s.id, s.project, s.name, s.token, s.recency, s.trashed_at, 1, s.last, s.updated_at,"
    f" s.concluded, s.owner, s.conversation, {', '.join(ABOUT)}"
)
_STATES = {
    "replaced": "s.replaced_by IS NOT NULL",
    "concluded": "s.replaced_by IS NULL AND s.concluded",
    "unfinished": "s.replaced_by IS NULL AND NOT s.concluded",
}
_ADMITTED = (
    "(s.project = %(home)s OR s.checkout IS NULL OR s.checkout = ANY(%(checkouts)s::bigint[]))"
)
_LONGEST_TEXT = 2**30


class PostgresReader:
    def __init__(self, db: Connection) -> None:
        self.db = db

    def sessions(self, query: SessionQuery) -> list[Session]:
        where, values = _conditions(query)
        if query.visitor:
            values["visitor"] = digest(query.visitor.user, query.visitor.id)
            source = (
                "visits v JOIN sessions s ON s.id = v.session"
                f" WHERE v.visitor_digest = %(visitor)s AND {where} ORDER BY v.recency DESC"
            )
        elif projects := _projects_to_walk(query):
            # Each project is walked in order, and only as far as the limit.
            by = [] if query.author is None else [query.author]
            values["walked"] = [digest(project, *by) for project in projects]
            source = (
                "unnest(%(walked)s::bytea[]) walked, LATERAL (SELECT * FROM sessions s"
                f" WHERE s.{'author' if by else 'project'}_digest = walked AND {where}"
                " ORDER BY s.recency DESC LIMIT %(limit)s) s ORDER BY s.recency DESC"
            )
        else:
            source = f"sessions s WHERE {where} ORDER BY s.recency DESC"
        found = self.db.execute(f"SELECT {_SESSION} FROM {source} LIMIT %(limit)s", values)
        return list(map(_session, found.fetchall()))

    def projects(self) -> dict[str, int]:
        query = (
            "SELECT project, count(*) FROM sessions WHERE trashed_at IS NULL"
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
        return [stored_row(each, chars) for each in found]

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

    def mentions(self, session: int) -> list[Mention]:
        query = "SELECT session, path, settled FROM mentions WHERE session = %s ORDER BY 2, 3"
        return [Mention(*row) for row in self.db.all(query, session)]

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        where, values = _conditions(SessionQuery(within=repository))
        values["digests"] = list(map(digest, repository.projects))
        found = self.db.execute(
            "SELECT s.id, m.path, m.settled FROM sessions s JOIN mentions m ON m.session = s.id"
            f" WHERE s.project_digest = ANY(%(digests)s::bytea[]) AND {where}"
            " AND (NOT m.settled OR starts_with(m.path || '/', %(folder)s))",
            values | {"folder": f"{path}/".lstrip("/")},
        )
        return [Mention(*row) for row in found.fetchall()]

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        columns = ("project", "origin", "main", "birthmark")
        among = " OR ".join(f"{column} = ANY(%(ties)s::text[])" for column in columns)
        query = f"SELECT {', '.join(columns)}, id FROM checkouts WHERE {among} ORDER BY id + 0"
        return [Checkout(*row) for row in self.db.execute(query, {"ties": list(ties)}).fetchall()]

    def projects_without_checkout(self) -> list[str]:
        query = "SELECT DISTINCT project FROM sessions WHERE checkout IS NULL"
        return [name for (name,) in self.db.all(query)]

    def was_inherited(self, project: str, name: str) -> bool:
        query = "SELECT true FROM inherited WHERE address_digest = %s"
        return bool(self.db.one(query, digest(project, name)))

    def version(self) -> str:
        return str(self.db.one("SELECT coalesce(sum(count), 0) FROM commits"))

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        return feed.recorded_after(self.db, cursor)


def stored_row(found: Any, chars: int | None = None) -> Row:
    position, revises, serial, details, timestamp, text = found
    thought = _decode(details)
    thought.text, thought.timestamp = text[:chars], timestamp
    return Row(position, thought, revises, serial)


def _conditions(query: SessionQuery) -> tuple[str, dict[str, Any]]:
    """A project is compared as text, so that no index on it tempts the planner."""
    within = query.within
    filters: dict[str, tuple[str, object]] = {
        "project": ("s.project = %(project)s", query.project),
        "projects": ("s.project = ANY(%(projects)s::text[])", within and list(within.projects)),
        "checkouts": (_ADMITTED, within and _listed(within.checkouts)),
        "keys": ("s.id = ANY(%(keys)s::bigint[])", _listed(query.keys)),
        "name": ("s.name_digest = %(name)s", _digest(query.name)),
        "prefix": ("starts_with(lower(s.name), lower(%(prefix)s))", query.prefix or None),
        "folded": ("s.folded_digest = %(folded)s", _digest(query.folded_name)),
        "author": ("s.author = %(author)s", query.author),
        "before": ("s.recency < %(before)s", query.before),
    }
    clauses = [clause for clause, value in filters.values() if value is not None]
    clauses += ["s.last > 0", f"s.trashed_at IS {'NOT NULL' if query.trashed else 'NULL'}"]
    clauses += [_STATES[query.state]] if query.state else []
    values = {name: value for name, (_, value) in filters.items()}
    return " AND ".join(clauses), values | {"home": within and within.home, "limit": query.limit}


def _projects_to_walk(query: SessionQuery) -> Collection[str]:
    """None where a key or a name finds the rows, or where the query is about every project."""
    if (query.keys, query.name, query.folded_name) != (None, None, None):
        return ()
    if query.project is not None:
        return [query.project]
    return query.within.projects if query.within else ()


def _listed(keys: Collection[int] | None) -> list[int] | None:
    return None if keys is None else list(keys)


def _digest(name: str | None) -> bytes | None:
    return None if name is None else digest(name)


def _session(row: Any) -> Session:
    values: list[Any] = [*row[:12], About(*row[12:])]
    return Session(*values)
