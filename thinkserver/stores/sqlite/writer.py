"""The statements behind `Writer`."""

from collections.abc import Collection, Sequence

from msgspec.structs import astuple

from thinkserver.stores import rows as columns
from thinkserver.stores.rows import ABOUT, LINK, STANDING, THOUGHT
from thinkserver.stores.sqlite.reader import SqliteReader, file_number
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Address, Branch, Fingerprints, Link, Standing
from thinkserver.thinking.model.store import (
    ConversationKey,
    Mention,
    NewSession,
    Row,
    Tail,
    fold_name,
)

COUNT_CHANGE = "UPDATE counters SET changes = changes + 1"

_NEWEST = "(SELECT max(id) FROM thoughts)"
_CHANGED = "changed = (SELECT changes FROM counters)"
# AUTOINCREMENT would keep an id from being used again too, at the price of a page in every commit.
# Binding None or a bool takes sqlite3's slow path for adapters, hence the NULLIFs.
_APPEND = f"""
    INSERT INTO thoughts (id, session, {THOUGHT}) VALUES (
        (SELECT max(coalesce({_NEWEST}, 0), highest_erased) + 1 FROM counters),
        ?, ?, ?, nullif(?, 0), ?, ?, nullif(?, 0), nullif(?, 0), ?, ?, ?)
"""


class SqliteWriter(SqliteReader):
    def tails(self, address: Address) -> list[Tail]:
        found = self.db.execute(
            "SELECT s.id, repository, token, concluded, position, t.id * (recency > 0)"
            " FROM sessions s CROSS JOIN thoughts t ON t.id ="
            " (SELECT id FROM thoughts WHERE session = s.id ORDER BY position DESC LIMIT 1)"
            " WHERE project = ? AND name = ? AND trashed_at IS NULL",
            address,
        )
        return [Tail(*row) for row in found]

    def create(self, session: NewSession) -> Tail:
        folded = None if session.owner is not None else fold_name(session.name)
        inserted = self.db.execute(
            "INSERT INTO sessions (repository, project, name, token, owner, conversation,"
            f" origin, source, version, folded_name, {ABOUT}) VALUES ({'?, ' * 14}?)",
            (*astuple(session)[:-1], folded, *columns.about_columns(session.about)),
        )
        return Tail(inserted.lastrowid or 0, session.repository, session.token)

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        was_latest = bool(tail.serial)
        for row in rows:
            at, number, branch, forks, ends, revises, author, *texts = columns.thought_columns(row)
            optional = branch or 0, int(forks), int(ends), revises or 0, author or 0
            serial = self.db.execute(_APPEND, (tail.key, at, number, *optional, *texts)).lastrowid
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
        self._change(session, f"({ABOUT}) = (?, ?, ?, ?, ?)", *columns.about_columns(about))

    def save_standing(self, session: int, standing: Standing) -> None:
        self.db.execute(COUNT_CHANGE)
        update = f"UPDATE sessions SET ({STANDING}) = (?, ?, ?, ?, ?) WHERE id = ?"
        self.db.execute(update, (*columns.standing_columns(standing), session))

    def save_link(self, link: Link) -> None:
        self.db.execute(COUNT_CHANGE)
        insert = f"INSERT OR IGNORE INTO replacements ({LINK}) VALUES (?, ?, ?, ?)"
        self.db.execute(insert, columns.link_columns(link))

    def drop_link(self, link: Link) -> None:
        delete = "DELETE FROM replacements WHERE old = ? AND new = ?"
        self.db.execute(delete, (link.old.token, link.new.token))

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        insert = "INSERT OR IGNORE INTO mentions (session, path, resolved) VALUES (?, ?, ?)"
        self.db.executemany(insert, map(astuple, mentions))

    def save_lines(
        self, session: int, path: str, lines: Fingerprints, removed: Fingerprints
    ) -> None:
        self.db.execute(COUNT_CHANGE)
        self.move_authors(session, path, self.lines(session).get(path, frozenset()), lines)
        values = session, path, columns.lines_column(lines), columns.lines_column(removed)
        self.db.execute("REPLACE INTO mentions VALUES (?, ?, 1, ?, ?)", values)

    def move_authors(self, session: int, path: str, old: Fingerprints, new: Fingerprints) -> None:
        """Keep the table `authors` in step with `mentions`."""
        file = file_number(path)
        gone, come = ([(line, file, session) for line in it] for it in (old - new, new - old))
        self.db.executemany("DELETE FROM authors WHERE (line, file, session) = (?, ?, ?)", gone)
        self.db.executemany("INSERT OR IGNORE INTO authors VALUES (?, ?, ?)", come)

    def drop_unresolved(self, session: int, paths: Collection[str]) -> None:
        delete = "DELETE FROM mentions WHERE session = ? AND path = ? AND NOT resolved"
        self.db.executemany(delete, [(session, path) for path in paths])

    def visit(self, key: ConversationKey, session: int) -> None:
        self.db.execute(f"REPLACE INTO visits VALUES (?, ?, ?, {_NEWEST})", (session, *key))

    def save_conversation(self, key: ConversationKey, state: str) -> None:
        self.db.execute(
            "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (conversation, user) DO UPDATE SET saved_at = ?3, state = ?4",
            (*key, clock.now(), state),
        )

    def save_attention(self, key: ConversationKey, state: str) -> None:
        self.db.execute("REPLACE INTO attentions VALUES (?, ?, ?, ?)", (*key, clock.now(), state))

    def save_told(self, key: ConversationKey, sessions: Collection[int], *, anew: bool) -> None:
        if anew:
            self.db.execute("DELETE FROM told WHERE user = ? AND conversation = ?", key)
        times = [(clock.now(), session) for session in sessions]
        rows = [(*key, *it) for it in times]
        self.db.executemany("REPLACE INTO told VALUES (?1, ?2, ?4, ?3)", rows)
        self.db.executemany("UPDATE sessions SET recalled_at = ? WHERE id = ?", times)

    def forget_conversations(self, before: str) -> None:
        for table in ("conversations", "attentions", "told"):
            self.db.execute(f"DELETE FROM {table} WHERE saved_at < ?", (before,))

    def create_repository(self) -> int:
        return self.db.execute("INSERT INTO repositories DEFAULT VALUES").lastrowid or 0

    def save_choice(self, repository: int, url: str | None) -> None:
        self.db.execute(COUNT_CHANGE)
        update = "UPDATE repositories SET store = ? WHERE id = ?"
        self.db.execute(update, (url, repository))

    def save_checkout(self, checkout: Checkout) -> None:
        self.db.execute(
            "REPLACE INTO checkouts (project, origin, main, clone_id, id, repository)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            astuple(checkout)[:6],
        )

    def save_followed(self, repository: int, place: str, kind: str, state: str | None) -> None:
        key = repository, place, kind
        self.db.execute("DELETE FROM followed WHERE repository = ? AND place = ? AND kind = ?", key)
        if state is not None:
            self.db.execute("INSERT INTO followed VALUES (?, ?, ?, ?)", (*key, state))

    def save_aliases(self, repository: int, keys: Collection[str], source: str) -> None:
        rows = [(key, repository, source) for key in keys]
        self.db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)", rows)

    def forget_aliases(self, repository: int, prefix: str) -> None:
        self.db.execute(
            "DELETE FROM aliases WHERE repository = ? AND instr(key, ?) = 1"
            " AND source NOT IN (SELECT source FROM tombstones)",
            (repository, prefix),
        )

    def bury(self, repository: int, source: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", (source, repository))

    def backdate(self, session: int, recency: int) -> None:
        self._change(session, "recency = ?", recency)

    def mark_inherited(self, project: str, name: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO inherited VALUES (?, ?)", (project, name))

    def trash(self, session: int) -> None:
        self._change(session, "trashed_at = ?", clock.now())

    def restore(self, session: int, name: str) -> None:
        settings = "trashed_at = NULL, name = ?, folded_name = CASE WHEN owner IS NULL THEN ? END"
        self._change(session, settings, name, fold_name(name))

    def erase(self, session: int) -> None:
        self.db.execute(
            "DELETE FROM conversations WHERE (conversation, user) IN"
            " (SELECT visitor, user FROM visits WHERE session = ?)",
            (session,),
        )
        self._delete(session)
        self.db.execute("INSERT OR IGNORE INTO erased VALUES (?)", (session,))

    def _change(self, session: int, settings: str, *values: object) -> None:
        """Such a change is one that the word index must follow."""
        self.db.execute(COUNT_CHANGE)
        self.db.execute(
            f"UPDATE sessions SET {settings}, {_CHANGED} WHERE id = ?", (*values, session)
        )

    def _delete(self, session: int) -> None:
        for path, lines in self.lines(session).items():
            self.move_authors(session, path, lines, frozenset())
        self.db.execute(
            f"{COUNT_CHANGE}, highest_erased = max(highest_erased,"
            " coalesce((SELECT max(id) FROM thoughts WHERE session = ?), 0))",
            (session,),
        )
        token = "(SELECT token FROM sessions WHERE id = ?1)"
        self.db.execute(
            f"DELETE FROM replacements WHERE old = {token} OR new = {token}", (session,)
        )
        for table in ("thoughts", "branches", "mentions", "visits", "told"):
            self.db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
        self.db.execute("DELETE FROM sessions WHERE id = ?", (session,))
