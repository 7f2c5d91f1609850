"""The statements behind `Writer`. Writers of different sessions do not wait for each other."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import astuple

from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection
from thinkserver.stores.postgres.reader import ABOUT, PostgresReader
from thinkserver.stores.postgres.text import digest, lock_number
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Branch, Session
from thinkserver.thinking.model.store import (
    ConversationKey,
    Mention,
    NewSession,
    Row,
    SessionQuery,
    Tail,
    fold_name,
)

_encode = msgspec.json.Encoder().encode

COMMIT = """
    INSERT INTO commits VALUES (pg_backend_pid() % 64, 1)
        ON CONFLICT (slot) DO UPDATE SET count = commits.count + 1;
    COMMIT
"""
_APPEND = """
    WITH added AS (
        INSERT INTO thoughts
            (session, position, number, revises, concludes, forks, branch, timestamp, details, text)
        SELECT %s, * FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::boolean[],
            %s::boolean[], %s::text[], %s::text[], %s::text[], %s::text[])
        RETURNING id, position, timestamp, concludes
    )
    UPDATE sessions SET unindexed = true, (recency, last, updated_at, concluded) =
        (SELECT * FROM added ORDER BY position DESC LIMIT 1)
    WHERE id = %s RETURNING recency
"""
_ROWS_AT_ONCE = 500


class PostgresWriter(PostgresReader):
    def __init__(self, db: Connection) -> None:
        super().__init__(db)
        self._as_read: dict[int, Session] = {}

    def sessions(self, query: SessionQuery) -> list[Session]:
        found = super().sessions(query)
        self._as_read |= {session.key: session for session in found}
        return found

    def tail(self, project: str, name: str) -> Tail | None:
        # The name's lock holds off whoever would create it, and the row's whoever would change it.
        self.db.run("SELECT pg_advisory_xact_lock(%s)", lock_number("session", project, name))
        found = self.db.all(
            "SELECT id, last, recency FROM sessions"
            " WHERE name_digest = %s AND project = %s AND trashed_at IS NULL FOR UPDATE",
            *(digest(name), project),
        )
        return Tail(*found[0]) if found else None

    def create(self, session: NewSession) -> Tail:
        *place, about = astuple(session)
        digests = (
            digest(session.project),
            digest(session.name),
            None if session.owner is not None else digest(fold_name(session.name)),
            _author_digest(session.project, about),
        )
        values = (*place, *astuple(about), *digests)
        insert = (
            "INSERT INTO sessions (project, name, token, checkout, owner, conversation,"
            f" {', '.join(ABOUT)}, project_digest, name_digest, folded_digest, author_digest)"
            f" VALUES ({', '.join(['%s'] * len(values))}) RETURNING id"
        )
        return Tail(self.db.one(insert, *values))

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            portion = rows[start : start + _ROWS_AT_ONCE]
            columns = map(list, zip(*map(_columns, portion), strict=True))
            tail.serial = self.db.one(_APPEND, tail.key, *columns, tail.key)
            tail.last = portion[-1].position

    def save_branches(self, session: int, branches: Collection[Branch]) -> None:
        self.db.cursor().executemany(
            "INSERT INTO branches VALUES (%s, %s, %s, %s, %s, %s, %s, %s)"
            " ON CONFLICT (session, name_digest) DO UPDATE SET"
            " (status, origin, head, first, parent) = (excluded.status, excluded.origin,"
            " excluded.head, excluded.first, excluded.parent)",
            [(session, digest(branch.name), *astuple(branch)) for branch in branches],
        )

    def describe(self, session: int, about: About) -> None:
        """Only what differs from what was read: another writer may have changed the rest since."""
        if session not in self._as_read:
            for trashed in (False, True):
                self.sessions(SessionQuery(keys=[session], trashed=trashed))
        read = self._as_read.pop(session, None)
        if read is None:
            return
        pairs = zip(ABOUT, astuple(read.about), astuple(about), strict=True)
        changes = {column: new for column, old, new in pairs if new != old}
        if "author" in changes:
            changes["author_digest"] = _author_digest(read.project, about)
        settings = "".join(f", {column} = %s" for column in changes)
        update = f"UPDATE sessions SET unindexed = true{settings} WHERE id = %s"
        self.db.run(update, *changes.values(), session)

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        if mentions:
            self.db.cursor().executemany(
                "INSERT INTO mentions VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
                [(each.session, digest(each.path), each.path, each.settled) for each in mentions],
            )

    def drop_unsettled(self, session: int, paths: Collection[str]) -> None:
        delete = "DELETE FROM mentions WHERE session = %s AND path = ANY(%s::text[])"
        self.db.run(f"{delete} AND NOT settled", session, list(paths))

    def visit(self, visitor: ConversationKey, tail: Tail) -> None:
        self.db.run(
            "INSERT INTO visits VALUES (%s, %s, %s)"
            " ON CONFLICT (session, visitor_digest) DO UPDATE SET recency = excluded.recency",
            *(tail.key, digest(visitor.user, visitor.id), tail.serial),
        )

    def save_checkout(self, checkout: Checkout) -> int:
        *ties, key = astuple(checkout)[:5]
        columns, values = "(project, origin, main, birthmark)", "(%s, %s, %s, %s)"
        if key is None:
            key = self.db.one(
                f"INSERT INTO checkouts {columns} VALUES {values} RETURNING id", *ties
            )
        else:
            self.db.run(f"UPDATE checkouts SET {columns} = {values} WHERE id = %s", *ties, key)
        return int(key)

    def mark_inherited(self, project: str, name: str) -> None:
        insert = "INSERT INTO inherited VALUES (%s) ON CONFLICT DO NOTHING"
        self.db.run(insert, digest(project, name))

    def trash(self, session: int) -> None:
        self.db.run("UPDATE sessions SET trashed_at = %s WHERE id = %s", clock.now(), session)

    def restore(self, session: int, name: str) -> None:
        self.db.run(
            "UPDATE sessions SET trashed_at = NULL, name = %s, name_digest = %s,"
            " folded_digest = CASE WHEN owner IS NULL THEN %s END WHERE id = %s",
            *(name, digest(name), digest(fold_name(name)), session),
        )

    def erase(self, session: int) -> None:
        self.db.silence = LONG_WORK_SECONDS
        self.db.run(
            "WITH gone AS (DELETE FROM sessions WHERE id = %s RETURNING id, project)"
            " INSERT INTO erased SELECT * FROM gone",
            session,
        )
        for table in ("thoughts", "branches", "mentions", "visits"):
            self.db.run(f"DELETE FROM {table} WHERE session = %s", session)


def _columns(row: Row) -> tuple[object, ...]:
    thought = row.thought
    details = _encode(msgspec.structs.replace(thought, text="", timestamp="")).decode()
    forks = bool(thought.branch and thought.branch_from)
    placed = (row.position, thought.number, row.revises, thought.concludes, forks)
    return (*placed, thought.branch or None, thought.timestamp, details, thought.text)


def _author_digest(project: str, about: About) -> bytes | None:
    return None if about.author is None else digest(project, about.author)
