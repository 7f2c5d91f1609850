"""The statements behind `Writer`. Writers of different sessions do not wait for each other."""

from collections.abc import Collection, Sequence

from msgspec.structs import astuple

from thinkserver.stores import rows as columns
from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection
from thinkserver.stores.postgres.reader import PostgresReader
from thinkserver.stores.postgres.text import digest, digest_if_any
from thinkserver.stores.rows import ABOUT, LINK, STANDING, THOUGHT
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import StoreError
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

COMMIT = """
    INSERT INTO commits VALUES (pg_backend_pid() % 64, 1)
        ON CONFLICT (slot) DO UPDATE SET count = commits.count + 1;
    COMMIT
"""
_APPEND = f"""
    WITH added AS (
        INSERT INTO thoughts (session, {THOUGHT})
        SELECT %s, * FROM unnest(%s::bigint[], %s::bigint[], %s::text[], %s::boolean[],
            %s::boolean[], %s::bigint[], %s::text[], %s::text[], %s::text[], %s::text[])
        RETURNING id, position, timestamp
    )
    UPDATE sessions SET unindexed = true, (recency, last, updated_at) =
        (SELECT * FROM added ORDER BY position DESC LIMIT 1)
    WHERE id = %s RETURNING recency
"""
_ROWS_AT_ONCE = 500


class PostgresWriter(PostgresReader):
    def __init__(self, db: Connection) -> None:
        super().__init__(db)
        self._holds_links = False

    def tails(self, address: Address) -> list[Tail]:
        # The name's lock holds off whoever would create it, and the row's whoever would change it.
        self._lock("session", *address)
        found = self.db.all(
            "SELECT id, repository, token, concluded, last, recency FROM sessions WHERE"
            " name_digest = %s AND project = %s AND trashed_at IS NULL ORDER BY id + 0 FOR UPDATE",
            *(digest(address.name), address.project),
        )
        return [Tail(*row) for row in found]

    def links(self, token: str) -> list[Link]:
        """Two writers must not each work out a standing without the other's change."""
        found = super().links(token)
        return super().links(token) if found and self._hold_links() else found

    def conversation(self, key: ConversationKey) -> str | None:
        with self.db.in_turn(("conversation", *key)):
            state: str | None = self.db.one(
                "INSERT INTO conversations VALUES (%s, %s)"
                " ON CONFLICT (digest) DO UPDATE SET saved_at = excluded.saved_at RETURNING state",
                *(digest(*key), clock.now()),
            )
        return state

    def create(self, session: NewSession) -> Tail:
        digests = (
            digest(session.project),
            digest(session.name),
            None if session.owner is not None else digest(fold_name(session.name)),
            digest_if_any(session.about.author),
        )
        values = (*astuple(session)[:-1], *columns.about_columns(session.about), *digests)
        insert = (
            "INSERT INTO sessions (repository, project, name, token, owner, conversation, origin,"
            f" source, version, {ABOUT}, project_digest, name_digest, folded_digest, author_digest)"
            f" VALUES ({', '.join(['%s'] * len(values))}) RETURNING id"
        )
        return Tail(self.db.one(insert, *values), session.repository, session.token)

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            portion = rows[start : start + _ROWS_AT_ONCE]
            arrays = map(list, zip(*map(columns.thought_columns, portion), strict=True))
            tail.serial = self.db.one(_APPEND, tail.key, *arrays, tail.key)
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
        self.db.run(
            f"UPDATE sessions SET unindexed = true, ({ABOUT}, author_digest) ="
            " (%s, %s, %s, %s, %s, %s) WHERE id = %s",
            *(*columns.about_columns(about), digest_if_any(about.author), session),
        )

    def save_standing(self, session: int, standing: Standing) -> None:
        update = f"UPDATE sessions SET ({STANDING}) = (%s, %s, %s, %s, %s) WHERE id = %s"
        self.db.run(update, *columns.standing_columns(standing), session)

    def save_link(self, link: Link) -> None:
        self._hold_links()
        insert = f"INSERT INTO replacements ({LINK}) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
        self.db.run(insert, *columns.link_columns(link))

    def drop_link(self, link: Link) -> None:
        delete = "DELETE FROM replacements WHERE old = %s AND new = %s"
        self.db.run(delete, link.old.token, link.new.token)

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        if mentions:
            self.db.cursor().executemany(
                "INSERT INTO mentions VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
                [(each.session, digest(each.path), each.path, each.resolved) for each in mentions],
            )

    def save_lines(
        self, session: int, path: str, lines: Fingerprints, removed: Fingerprints
    ) -> None:
        self._forget_authors(session, self.lines(session).get(path, frozenset()) - lines, path)
        insert = "INSERT INTO authors SELECT unnest(%s::bigint[]), %s, %s ON CONFLICT DO NOTHING"
        self.db.run(insert, list(lines), digest(path), session)
        self.db.run(
            "INSERT INTO mentions VALUES (%s, %s, %s, true, %s, %s)"
            " ON CONFLICT (session, path_digest, resolved)"
            " DO UPDATE SET lines = excluded.lines, removed = excluded.removed",
            *(session, digest(path), path, *map(columns.lines_column, (lines, removed))),
        )

    def drop_unresolved(self, session: int, paths: Collection[str]) -> None:
        delete = "DELETE FROM mentions WHERE session = %s AND path = ANY(%s::text[])"
        self.db.run(f"{delete} AND NOT resolved", session, list(paths))

    def visit(self, key: ConversationKey, session: int) -> None:
        self.db.run(
            "INSERT INTO visits SELECT id, %s, recency FROM sessions WHERE id = %s"
            " ON CONFLICT (session, visitor_digest) DO UPDATE SET recency = excluded.recency",
            *(digest(*key), session),
        )

    def save_conversation(self, key: ConversationKey, state: str) -> None:
        self.db.run("UPDATE conversations SET state = %s WHERE digest = %s", state, digest(*key))

    def save_attention(self, key: ConversationKey, state: str) -> None:
        self.db.run(
            "INSERT INTO attentions VALUES (%s, %s, %s) ON CONFLICT (digest)"
            " DO UPDATE SET saved_at = excluded.saved_at, state = excluded.state",
            *(digest(*key), clock.now(), state),
        )

    def save_told(self, key: ConversationKey, sessions: Collection[int], *, anew: bool) -> None:
        if anew:
            self.db.run("DELETE FROM told WHERE digest = %s", digest(*key))
        # A session that is being written to keeps its earlier time, so that nobody waits.
        self.db.execute(
            "WITH noted AS (INSERT INTO told SELECT %(key)s, unnest(%(keys)s::bigint[]), %(now)s"
            " ON CONFLICT DO NOTHING) UPDATE sessions SET recalled_at = %(now)s WHERE id ="
            " ANY(ARRAY(SELECT id FROM sessions WHERE id = ANY(%(keys)s::bigint[])"
            " FOR UPDATE SKIP LOCKED))",
            {"key": digest(*key), "keys": list(sessions), "now": clock.now()},
        )

    def forget_conversations(self, before: str) -> None:
        for table in ("conversations", "attentions", "told"):
            self.db.run(f"DELETE FROM {table} WHERE saved_at < %s", before)

    def create_repository(self) -> int:
        return int(self.db.one("INSERT INTO repositories DEFAULT VALUES RETURNING id"))

    def save_choice(self, repository: int, url: str | None) -> None:
        raise StoreError("a shared store keeps no person's choices")

    def save_checkout(self, checkout: Checkout) -> None:
        names, marks = "(project, origin, main, clone_id, repository)", "(%s, %s, %s, %s, %s)"
        values = (*astuple(checkout)[:4], checkout.repository)
        if checkout.key is None:
            self.db.run(f"INSERT INTO checkouts {names} VALUES {marks}", *values)
        else:
            self.db.run(
                f"UPDATE checkouts SET {names} = {marks} WHERE id = %s", *values, checkout.key
            )

    def save_followed(self, repository: int, place: str, kind: str, state: str | None) -> None:
        key = repository, digest(place), kind
        self._lock("followed", place, kind)
        self.db.run(
            "DELETE FROM followed WHERE (repository, place_digest, kind) = (%s, %s, %s)", *key
        )
        if state is not None:
            self.db.run("INSERT INTO followed VALUES (%s, %s, %s, %s)", *key, state)

    def save_aliases(self, repository: int, keys: Collection[str], source: str) -> None:
        insert = "INSERT INTO aliases SELECT unnest(%s::text[]), %s, %s ON CONFLICT DO NOTHING"
        self.db.run(insert, list(keys), repository, source)

    def forget_aliases(self, repository: int, prefix: str) -> None:
        self.db.run(
            "DELETE FROM aliases WHERE repository = %s AND starts_with(key, %s)"
            " AND source NOT IN (SELECT source FROM tombstones)",
            *(repository, prefix),
        )

    def bury(self, repository: int, source: str) -> None:
        self.db.run(
            "INSERT INTO tombstones VALUES (%s, %s) ON CONFLICT DO NOTHING", source, repository
        )

    def backdate(self, session: int, recency: int) -> None:
        self.db.run("UPDATE sessions SET recency = %s WHERE id = %s", recency, session)

    def mark_inherited(self, project: str, name: str) -> None:
        insert = "INSERT INTO inherited VALUES (%s) ON CONFLICT DO NOTHING"
        self.db.run(insert, digest(project, name))

    def trash(self, session: int) -> None:
        update = "UPDATE sessions SET trashed_at = %s, unindexed = true WHERE id = %s"
        self.db.run(update, clock.now(), session)

    def restore(self, session: int, name: str) -> None:
        self.db.run(
            "UPDATE sessions SET trashed_at = NULL, unindexed = true, name = %s, name_digest = %s,"
            " folded_digest = CASE WHEN owner IS NULL THEN %s END WHERE id = %s",
            *(name, digest(name), digest(fold_name(name)), session),
        )

    def erase(self, session: int) -> None:
        self.db.silence = LONG_WORK_SECONDS
        for path, lines in self.lines(session).items():
            self._forget_authors(session, lines, path)
        self.db.run(
            "WITH gone AS (DELETE FROM sessions WHERE id = %s RETURNING id, repository, token),"
            " unlinked AS (DELETE FROM replacements USING gone WHERE old = token OR new = token),"
            " left_by AS (DELETE FROM conversations USING visits, gone"
            " WHERE digest = visitor_digest AND session = gone.id)"
            " INSERT INTO erased SELECT id, repository FROM gone",
            session,
        )
        for table in ("thoughts", "branches", "mentions", "visits", "told"):
            self.db.run(f"DELETE FROM {table} WHERE session = %s", session)

    def _forget_authors(self, session: int, lines: Fingerprints, path: str) -> None:
        if lines:
            delete = "DELETE FROM authors WHERE line = ANY(%s::bigint[]) AND path_digest = %s"
            self.db.run(f"{delete} AND session = %s", list(lines), digest(path), session)

    def _hold_links(self) -> bool:
        """Whether the lock was taken just now."""
        is_new, self._holds_links = not self._holds_links, True
        if is_new:
            self._lock("links")
        return is_new

    def _lock(self, *names: str) -> None:
        with self.db.in_turn(names):
            self.db.take_lock(*names)
