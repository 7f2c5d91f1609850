"""The statements behind `Writer`."""

from collections.abc import Collection, Sequence

import msgspec

from thinkserver.stores.sqlite.database import COUNT_CHANGE
from thinkserver.stores.sqlite.reader import SqliteReader
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Branch
from thinkserver.thinking.model.store import (
    ConversationKey,
    Mention,
    NewSession,
    Row,
    Tail,
    fold_name,
)

_encode = msgspec.json.Encoder().encode

_ABOUT = "title, author, git_commit, git_branch, replaces, replaced_by"
_NEWEST = "(SELECT max(id) FROM thoughts)"


class SqliteWriter(SqliteReader):
    def tail(self, project: str, name: str) -> Tail | None:
        found = self.db.execute(
            "SELECT session, position, id FROM thoughts WHERE session ="
            " (SELECT id FROM sessions WHERE project = ? AND name = ? AND trashed_at IS NULL)"
            " ORDER BY position DESC LIMIT 1",
            (project, name),
        ).fetchall()
        return Tail(*found[0]) if found else None

    def create(self, session: NewSession) -> Tail:
        folded = None if session.owner is not None else fold_name(session.name)
        *place, about = msgspec.structs.astuple(session)
        inserted = self.db.execute(
            "INSERT INTO sessions (project, name, token, checkout, owner, conversation,"
            f" folded_name, {_ABOUT}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, folded, *msgspec.structs.astuple(about)),
        )
        return Tail(inserted.lastrowid or 0)

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        was_latest = bool(tail.serial)
        for row in rows:
            thought = row.thought
            details = msgspec.structs.replace(thought, text="", timestamp="")
            # Binding None or a bool takes sqlite3's slow path for adapters, hence the NULLIFs.
            serial = self.db.execute(
                "INSERT INTO thoughts"
                " VALUES (NULL, ?, ?, ?, nullif(?, 0), ?, ?, nullif(?, 0), ?, ?, ?)",
                (
                    tail.key,
                    row.position,
                    thought.number,
                    thought.branch or 0,
                    1 if thought.branch and thought.branch_from else 0,
                    0 if thought.next_needed else 1,
                    row.revises or 0,
                    thought.timestamp,
                    _encode(details).decode(),
                    thought.text,
                ),
            ).lastrowid
            was_latest &= serial == tail.serial + 1
            tail.last, tail.serial = row.position, serial or 0
        if not was_latest:  # a run of thoughts in one session spares this page
            self.db.execute(f"UPDATE sessions SET recency = {_NEWEST} WHERE id = ?", (tail.key,))

    def save_branches(self, session: int, branches: Collection[Branch]) -> None:
        self.db.executemany(
            "INSERT OR REPLACE INTO branches VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(session, b.name, b.parent, b.origin, b.first, b.head, b.status) for b in branches],
        )

    def describe(self, session: int, about: About) -> None:
        self.db.execute(COUNT_CHANGE)
        self.db.execute(
            f"UPDATE sessions SET ({_ABOUT}) = (?1, ?2, ?3, ?4, ?5, ?6), retitled = CASE"
            " WHEN title IS ?1 THEN retitled ELSE (SELECT changes FROM counters) END WHERE id = ?7",
            (*msgspec.structs.astuple(about), session),
        )

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        rows = map(msgspec.structs.astuple, mentions)
        self.db.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?)", rows)

    def drop_unsettled(self, session: int, paths: Collection[str]) -> None:
        delete = "DELETE FROM mentions WHERE session = ? AND path = ? AND NOT settled"
        self.db.executemany(delete, [(session, path) for path in paths])

    def visit(self, visitor: ConversationKey, tail: Tail) -> None:
        insert = f"INSERT OR REPLACE INTO visits VALUES (?, ?, ?, {_NEWEST})"
        self.db.execute(insert, (tail.key, visitor.user, visitor.id))

    def save_checkout(self, checkout: Checkout) -> int:
        insert = (
            "INSERT OR REPLACE INTO checkouts (project, origin, main, birthmark, id)"
            " VALUES (?, ?, ?, ?, ?)"
        )
        return self.db.execute(insert, msgspec.structs.astuple(checkout)[:5]).lastrowid or 0

    def mark_inherited(self, project: str, name: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO inherited VALUES (?, ?)", (project, name))

    def trash(self, session: int) -> None:
        self.db.execute(COUNT_CHANGE)
        self.db.execute("UPDATE sessions SET trashed_at = ? WHERE id = ?", (clock.now(), session))

    def restore(self, session: int, name: str) -> None:
        self.db.execute(COUNT_CHANGE)
        self.db.execute(
            "UPDATE sessions SET trashed_at = NULL, name = ?,"
            " folded_name = CASE WHEN owner IS NULL THEN ? END WHERE id = ?",
            (name, fold_name(name), session),
        )

    def erase(self, session: int) -> None:
        self._delete(session)
        self.db.execute("INSERT OR IGNORE INTO erased VALUES (?)", (session,))

    def _delete(self, session: int) -> None:
        self.db.execute(COUNT_CHANGE)
        self.db.execute(
            "UPDATE counters SET highest_erased = max(highest_erased,"
            " coalesce((SELECT max(id) FROM thoughts WHERE session = ?), 0))",
            (session,),
        )
        for table in ("thoughts", "branches", "mentions", "visits"):
            self.db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
        self.db.execute("DELETE FROM sessions WHERE id = ?", (session,))
