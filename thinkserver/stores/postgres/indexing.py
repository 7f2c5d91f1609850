"""Bring the word index up to date. Whoever searches does it, so an ordinary step pays nothing.

A writer only leaves its session marked as unindexed. One process at a time changes a repository's
part of the index, in slices that are a transaction each.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection
from thinkserver.stores.postgres.database import Database
from thinkserver.stores.postgres.word_index import block_and_bit
from thinkserver.stores.rows import stored_row
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import Place, Repository
from thinkserver.thinking.text import words

# A deadline is noticed between two slices.
_FIRST_SLICE_THOUGHTS, _LARGEST_SLICE_THOUGHTS = 100, 1600
_LARGEST_SLICE_BYTES = 2_000_000

_LAGGING = """
    SELECT s.id, CASE WHEN trashed_at IS NULL THEN s.last ELSE 0 END, s.name, s.title,
        coalesce(i.last, 0), i.heading, s.xmin::text
    FROM (SELECT *, xmin FROM sessions WHERE repository = %s AND unindexed AND id >= %s
        ORDER BY id LIMIT %s) s
    LEFT JOIN indexed_sessions i ON i.session = s.id ORDER BY s.id
"""
_THOUGHTS = """
    SELECT session, position, revises, id, details, timestamp, text FROM (
        SELECT t.*, sum(octet_length(text)) OVER (ORDER BY session, position)
            - octet_length(text) AS bytes_before
        FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[]) span (key, after, last),
            LATERAL (SELECT * FROM thoughts WHERE session = span.key
                AND position > span.after AND position <= span.last OFFSET 0) t
    ) found WHERE bytes_before < %s ORDER BY session, position
"""
_POSTINGS = "unnest(string_to_array(%s, ' '), %s::text::bigint[], %s::text::bigint[])"
_ACCOUNT = """
    INSERT INTO indexed_sessions
    SELECT key, %s, last, length, heading FROM
        unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::text[]) t (key, last, length, heading)
    ON CONFLICT (session) DO UPDATE SET
        last = excluded.last, length = indexed_sessions.length + excluded.length,
        heading = excluded.heading
"""
# A session that has changed since it was read, or is being written to, stays marked.
_UNMARK = """
    UPDATE sessions SET unindexed = false WHERE id = ANY(ARRAY(
        SELECT s.id FROM unnest(%s::bigint[], %s::text[]) seen (key, version)
        JOIN sessions s ON s.id = seen.key AND s.xmin::text = seen.version
        FOR UPDATE OF s SKIP LOCKED))
"""


class _Lag(NamedTuple):
    key: int
    last: int
    """0 in the trash."""
    heading: str
    indexed_last: int
    indexed_heading: str | None
    version: str


def update(database: Database, repository: Repository, deadline: Deadline) -> None:
    with database.reading(deadline) as db:
        lagging = db.all(
            "SELECT wanted FROM unnest(%s::bigint[]) wanted, LATERAL (SELECT FROM sessions"
            " WHERE repository = wanted AND unindexed ORDER BY id LIMIT 1) found",
            list(repository),
        )
    for (key,) in lagging:
        start: int | None = 0
        room = _FIRST_SLICE_THOUGHTS
        while start is not None:
            deadline.check()
            with _changing(database, key, deadline) as part:
                start = part.index_slice(start, room)
            has_deadline = deadline.ends_at < float("inf")
            room = room if has_deadline else min(2 * room, _LARGEST_SLICE_THOUGHTS)


def forget_erased(database: Database, deadline: Deadline) -> None:
    with database.reading(deadline) as db:
        erased = db.all("SELECT session, repository FROM erased")
    for session, repository in erased:
        with _changing(database, repository, deadline) as part:
            part.forget(session)


def unindexed(db: Connection, repository: Repository, deadline: Deadline) -> dict[Place, str]:
    """The documents that `update` would add, for a role that may not."""
    documents: dict[Place, str] = {}
    for key in repository:
        lagging = _lagging(db, key, 0, None)
        for lag in lagging:
            if lag.last and lag.heading != lag.indexed_heading:
                documents[lag.key, 0] = words.document(lag.heading)
        while lagging := [lag for lag in lagging if lag.last > lag.indexed_last]:
            deadline.check()
            if not (found := _new_documents(db, lagging, _LARGEST_SLICE_THOUGHTS)):
                break
            documents |= found
            reached = dict(found.keys())
            lagging = [
                lag._replace(indexed_last=reached.get(lag.key, lag.indexed_last)) for lag in lagging
            ]
    return documents


def _lagging(db: Connection, repository: int, start: int, limit: int | None) -> list[_Lag]:
    return [
        _Lag(key, last, words.heading(name, title), *rest)
        for key, last, name, title, *rest in db.all(_LAGGING, repository, start, limit)
    ]


def _new_documents(db: Connection, lagging: list[_Lag], room: int) -> dict[Place, str]:
    """In order."""
    keys, afters, lasts = [], [], []
    for lag in lagging:
        if taken := min(room, lag.last - lag.indexed_last):
            keys.append(lag.key)
            afters.append(lag.indexed_last)
            lasts.append(lag.indexed_last + taken)
            room -= taken
    found = db.all(_THOUGHTS, keys, afters, lasts, _LARGEST_SLICE_BYTES)
    rows = ((key, stored_row(rest)) for key, *rest in found)
    return {
        (key, row.position): words.document(words.searchable_text(row.thought)) for key, row in rows
    }


@contextmanager
def _changing(database: Database, repository: int, deadline: Deadline) -> Iterator["_Part"]:
    """The lock comes before any read, so that nothing is indexed after it was forgotten."""
    turn = database.turns_before_connecting.take(repository, deadline)
    with turn, database.writing(deadline) as db:
        db.take_lock("index", str(repository))
        db.silence = LONG_WORK_SECONDS / 10
        yield _Part(db, repository)


class _Part:
    """One repository's part of the index."""

    def __init__(self, db: Connection, repository: int) -> None:
        self._db = db
        self._repository = repository

    def index_slice(self, start: int, room: int) -> int | None:
        """Of the sessions from the key `start` on. Returns the key to go on from, if any."""
        lagging = _lagging(self._db, self._repository, start, room)
        if not lagging:
            return None
        live = [lag for lag in lagging if lag.last]
        for lag in lagging:
            if lag.indexed_last and not lag.last:
                self.forget(lag.key)
        documents = _new_documents(self._db, live, room)
        reached = {lag.key: lag.indexed_last for lag in lagging} | dict(documents.keys())
        begun, lengths = [lag for lag in live if reached[lag.key]], defaultdict[int, int](int)
        thoughts = len(documents)
        for lag in begun:
            if lag.heading != lag.indexed_heading:
                lengths[lag.key] -= self._remove(lag.key, 0) if lag.indexed_heading else 0
                documents[lag.key, 0] = words.document(lag.heading)
        self._add(documents)
        for (key, _), terms in documents.items():
            lengths[key] += _length(terms)
        keys = [lag.key for lag in begun]
        facts = [reached[it] for it in keys], [lengths[it] for it in keys]
        self._db.run(_ACCOUNT, self._repository, keys, *facts, [lag.heading for lag in begun])
        self._count(sum(not lag.indexed_last for lag in begun), thoughts, sum(lengths.values()))
        done = [lag for lag in lagging if reached[lag.key] >= lag.last]
        self._db.run(_UNMARK, [lag.key for lag in done], [lag.version for lag in done])
        unfinished = (lag.key for lag in lagging if reached[lag.key] < lag.last)
        return next(unfinished, lagging[-1].key + 1 if len(lagging) == room else None)

    def forget(self, session: int) -> None:
        self._db.silence = LONG_WORK_SECONDS
        delete = "DELETE FROM indexed_sessions WHERE session = %s RETURNING last"
        if last := self._db.one(delete, session):
            self._count(-1, -last, -self._remove(session, last))
        self._db.run("DELETE FROM erased WHERE session = %s", session)

    def _add(self, documents: dict[Place, str]) -> None:
        self._db.run(
            "INSERT INTO documents SELECT * FROM unnest(%s::bigint[], %s::bigint[], %s::text[])",
            [key for key, _ in documents],
            [position for _, position in documents],
            list(documents.values()),
        )
        self._db.run(
            f"INSERT INTO postings (repository, term, block, bits) SELECT %s, * FROM {_POSTINGS}"
            " ON CONFLICT (repository, term, block)"
            " DO UPDATE SET bits = postings.bits | excluded.bits",
            self._repository,
            *_postings(documents),
        )

    def _remove(self, session: int, last: int) -> int:
        """Positions 0 to `last`. Returns how many terms went."""
        delete = "DELETE FROM documents WHERE session = %s AND position <= %s"
        gone = self._db.all(f"{delete} RETURNING position, terms", session, last)
        # Each row is looked up by itself, as a join might read all of the repository.
        self._db.run(
            "WITH found AS (SELECT p.ctid AS address, p.bits & ~gone.bits AS rest"
            f" FROM {_POSTINGS} gone (term, block, bits), LATERAL (SELECT ctid, bits FROM postings"
            " WHERE repository = %s AND term = gone.term AND block = gone.block"
            " OFFSET 0) p),"
            " thinned AS (UPDATE postings SET bits = (SELECT rest FROM found WHERE address = ctid)"
            " WHERE ctid = ANY(ARRAY(SELECT address FROM found WHERE rest <> 0)))"
            " DELETE FROM postings"
            " WHERE ctid = ANY(ARRAY(SELECT address FROM found WHERE rest = 0))",
            *_postings({(session, position): terms for position, terms in gone}),
            self._repository,
        )
        return sum(_length(terms) for _, terms in gone)

    def _count(self, sessions: int, thoughts: int, terms: int) -> None:
        self._db.run(
            "INSERT INTO indexed_repositories AS r VALUES (%s, %s, %s, %s) ON CONFLICT (repository)"
            " DO UPDATE SET sessions = r.sessions + excluded.sessions,"
            " thoughts = r.thoughts + excluded.thoughts, terms = r.terms + excluded.terms",
            *(self._repository, sessions, thoughts, terms),
        )


def _postings(documents: dict[Place, str]) -> tuple[str, str, str]:
    """The terms, blocks and bits for `_POSTINGS`, as texts: psycopg adapts long lists slowly."""
    postings: defaultdict[tuple[str, int], int] = defaultdict(int)
    for place, document in documents.items():
        block, bit = block_and_bit(place)
        for term in set(document.split()):
            postings[term, block] |= bit
    blocks, bits = (block for _, block in postings), postings.values()
    return " ".join(term for term, _ in postings), _array(blocks), _array(bits)


def _array(numbers: Iterable[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"


def _length(document: str) -> int:
    return document.count(" ") + 1
