"""The word index: for each term, the places that have it, in an order that a query can stop in.

PostgreSQL's own text search cannot list the newest matches without finding them all. Here a row
of `postings` stands for one term in a block of 63 positions of one session, with a bit for each.
The rows of one repository lie together, so a query reads no other's.

A writer only leaves its session marked as unindexed. One process at a time changes a repository's
part of the index.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import msgspec

from thinkserver.stores.indexing import SESSIONS_AT_ONCE, Extent, Lag, Slice, rooms
from thinkserver.stores.postgres.connection import LONG_WORK_SECONDS, Connection, NotAllowedError
from thinkserver.stores.postgres.database import Database
from thinkserver.stores.postgres.reader import PostgresReader
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import IndexSize, Place, Repository
from thinkserver.thinking.text import words

_POSITIONS_IN_A_BLOCK = 63  # a bigint's last bit is its sign
_BLOCKS_IN_A_SESSION = 2**26
_LAGGING = """
    SELECT s.id, trashed_at, s.last, s.name, s.title, coalesce(i.last, 0), i.heading, s.xmin::text
    FROM (SELECT *, xmin FROM sessions WHERE repository = %s AND unindexed AND id >= %s
        ORDER BY id LIMIT %s) s
    LEFT JOIN indexed_sessions i ON i.session = s.id ORDER BY s.id
"""
# The first term's rows are walked, newest first, and each of the others' is looked up.
_HOLDING = """
    SELECT (SELECT json_agg(ARRAY[block, bits])::text FROM (
        SELECT found.* FROM unnest(%(parts)s::bigint[]) wanted, LATERAL (SELECT * FROM (
            SELECT block, CASE WHEN terms[2] ISNULL THEN bits ELSE bits & (
                SELECT bit_and(coalesce((SELECT bits FROM postings
                    WHERE repository = p.repository AND term = other AND block = p.block), 0))
                FROM unnest(terms[2:]) other) END AS bits
            FROM postings p WHERE repository = wanted AND term = terms[1]
                AND block >= %(lowest)s AND block < %(above)s ORDER BY block DESC OFFSET 0
        ) every WHERE bits <> 0 LIMIT %(limit)s) found ORDER BY block DESC LIMIT %(limit)s) newest)
    FROM unnest(%(groups)s::text[]) WITH ORDINALITY asked (spaced, nth),
        string_to_array(spaced, ' ') terms ORDER BY nth
"""
_POSTINGS = "unnest(string_to_array(%s, ' '), %s::text::bigint[], %s::text::bigint[])"
_ACCOUNT = """
    INSERT INTO indexed_sessions
    SELECT key, %s, last, length, heading FROM
        unnest(%s::bigint[], %s::bigint[], %s::text[], %s::bigint[]) t (key, last, heading, length)
    ON CONFLICT (session) DO UPDATE SET
        last = excluded.last, length = indexed_sessions.length + excluded.length,
        heading = excluded.heading
"""
_COUNT = """
    INSERT INTO indexed_repositories AS r VALUES (%s, %s, %s, %s) ON CONFLICT (repository)
    DO UPDATE SET sessions = r.sessions + excluded.sessions,
        thoughts = r.thoughts + excluded.thoughts, terms = r.terms + excluded.terms
"""
# A session that has changed since it was read, or is being written to, stays marked.
_UNMARK = """
    UPDATE sessions SET unindexed = false WHERE id = ANY(ARRAY(
        SELECT s.id FROM unnest(%s::bigint[], %s::text[]) seen (key, version)
        JOIN sessions s ON s.id = seen.key AND s.xmin::text = seen.version
        FOR UPDATE OF s SKIP LOCKED))
"""


class PostgresIndex:
    def __init__(self, db: Connection, repository: Repository) -> None:
        self._db = db
        self._parts = list(repository)

    def size(self) -> IndexSize:
        (row,) = self._db.all(
            "SELECT sum(sessions), sum(thoughts), sum(terms),"
            " min((SELECT min(session) FROM indexed_sessions WHERE repository = p.repository)),"
            " max((SELECT max(session) FROM indexed_sessions WHERE repository = p.repository))"
            " FROM indexed_repositories p WHERE repository = ANY(%s::bigint[])",
            self._parts,
        )
        return IndexSize(*(int(value or 0) for value in row))

    def holding(
        self, groups: Sequence[Sequence[str]], limit: int, session: int | None = None
    ) -> list[list[Place]]:
        lowest, above = (0, 2**62) if session is None else map(_first_block, (session, session + 1))
        values = {"parts": self._parts, "lowest": lowest, "above": above, "limit": limit}
        found = self._db.execute(_HOLDING, values | {"groups": list(map(" ".join, groups))})
        postings = (msgspec.json.decode(rows or "[]") for (rows,) in found)
        return [list(islice(_places(rows), limit)) for rows in postings]

    def documents(self, places: Collection[Place]) -> dict[Place, str]:
        found = self._db.all(
            "SELECT session, position, (SELECT terms FROM documents"
            " WHERE session = wanted.session AND position = wanted.position)"
            " FROM unnest(%s::bigint[], %s::bigint[]) wanted (session, position)",
            [session for session, _ in places],
            [position for _, position in places],
        )
        return {(session, at): terms for session, at, terms in found if terms is not None}

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        query = "SELECT session, length FROM indexed_sessions WHERE session = ANY(%s::bigint[])"
        return dict(self._db.all(query, list(sessions)))


class LaggingIndex(PostgresIndex):
    """For a role that may only read: what the index lacks is indexed in memory."""

    def __init__(self, db: Connection, repository: Repository, deadline: Deadline) -> None:
        super().__init__(db, repository)
        self._lacking = lacking = Slice(PostgresReader(db), lambda *_: [])
        """A heading that it has takes the place of the stored one."""
        lagging = [lag for key in repository for lag in _lagging(db, key, 0, None)]
        with deadline.catching_up() as briefly:
            while rest := lagging[len(lacking.finished) :]:
                lacking.take(rest, next(rooms(briefly)))
        self._places = defaultdict[str, set[Place]](set)
        for place, document in lacking.documents.items():
            for term in document.split(" "):
                self._places[term].add(place)

    def size(self) -> IndexSize:
        stored, lacking = super().size(), self._lacking
        keys = [*lacking.extents, *filter(None, (stored.oldest, stored.newest))] or [0]
        return IndexSize(
            stored.sessions + lacking.sessions,
            stored.thoughts + lacking.thoughts,
            stored.terms + lacking.lengths.total(),
            min(keys),
            max(keys),
        )

    def holding(
        self, groups: Sequence[Sequence[str]], limit: int, session: int | None = None
    ) -> list[list[Place]]:
        found = super().holding(groups, limit, session)
        for terms, places in zip(groups, found, strict=True):
            new = set.intersection(*(self._places[term] for term in terms))
            kept = [place for place in places if place not in self._lacking.documents]
            kept += (place for place in new if session in (None, place[0]))
            places[:] = sorted(kept, reverse=True)[:limit]
        return found

    def documents(self, places: Collection[Place]) -> dict[Place, str]:
        lacking = self._lacking.documents
        return super().documents(places) | {at: lacking[at] for at in places if at in lacking}

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        added = Counter({key: self._lacking.lengths[key] for key in sessions})
        return dict(Counter(super().session_lengths(sessions)) + added)


def _first_block(session: int) -> int:
    return session * _BLOCKS_IN_A_SESSION


def _places(postings: Iterable[tuple[int, int]]) -> Iterator[Place]:
    """Highest first."""
    for block, bits in sorted(postings, reverse=True):
        session, nth = divmod(block, _BLOCKS_IN_A_SESSION)
        while bits:
            offset = bits.bit_length() - 1
            yield session, nth * _POSITIONS_IN_A_BLOCK + offset
            bits ^= 1 << offset


@contextmanager
def opened(
    database: Database, repository: Repository, deadline: Deadline
) -> Iterator[PostgresIndex]:
    may_index = True
    with deadline.catching_up() as briefly:
        try:
            _update(database, repository, briefly)
        except NotAllowedError:
            may_index = False
    with database.reading(deadline) as db:
        yield PostgresIndex(db, repository) if may_index else LaggingIndex(db, repository, deadline)


def forget_erased(database: Database, deadline: Deadline) -> None:
    with database.reading(deadline) as db:
        erased = db.all("SELECT session, repository FROM erased")
    for session, repository in erased:
        with _changing(database, repository, deadline) as part:
            part.forget(session)


def _update(database: Database, repository: Repository, deadline: Deadline) -> None:
    with database.reading(deadline) as db:
        lagging = db.all(
            "SELECT wanted FROM unnest(%s::bigint[]) wanted, LATERAL (SELECT FROM sessions"
            " WHERE repository = wanted AND unindexed ORDER BY id LIMIT 1) found",
            list(repository),
        )
    for (key,) in lagging:
        start: int | None = 0
        sizes = rooms(deadline)
        while start is not None:
            room = next(sizes)
            with _changing(database, key, deadline) as part:
                start = part.index_slice(start, room)


def _lagging(db: Connection, repository: int, start: int, limit: int | None) -> list[Lag]:
    lagging, found = [], db.all(_LAGGING, repository, start, limit)
    for key, trashed_at, last, name, title, *indexed, version in found:
        stored = Extent() if trashed_at else Extent(1, last, words.heading(name, title))
        lagging.append(Lag(key, stored, Extent(1, *indexed), version))
    return lagging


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
        lagging = _lagging(self._db, self._repository, start, SESSIONS_AT_ONCE)
        new = Slice(PostgresReader(self._db), self._delete).take(lagging, room)
        self._save(new)
        self._db.run(_UNMARK, [it.key for it in new.finished], [it.mark for it in new.finished])
        if unfinished := lagging[len(new.finished) :]:
            return unfinished[0].key
        return lagging[-1].key + 1 if len(lagging) == SESSIONS_AT_ONCE else None

    def forget(self, session: int) -> None:
        query = "SELECT 1, last, heading FROM indexed_sessions WHERE session = %s"
        lagging = [Lag(session, Extent(), Extent(*row)) for row in self._db.all(query, session)]
        self._save(Slice(PostgresReader(self._db), self._delete).take(lagging))
        self._db.run("DELETE FROM erased WHERE session = %s", session)

    def _save(self, new: Slice) -> None:
        keys, extents = list(new.extents), new.extents.values()
        self._add(new.documents)
        facts = [it.last for it in extents], [it.heading for it in extents]
        self._db.run(_ACCOUNT, self._repository, keys, *facts, [new.lengths[it] for it in keys])
        if gone := [key for key in keys if not new.extents[key].last]:
            self._db.run("DELETE FROM indexed_sessions WHERE session = ANY(%s::bigint[])", gone)
        self._db.run(_COUNT, self._repository, new.sessions, new.thoughts, new.lengths.total())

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

    def _delete(self, session: int, first: int, last: int) -> list[str]:
        self._db.silence = LONG_WORK_SECONDS
        delete = "DELETE FROM documents WHERE session = %s AND position BETWEEN %s AND %s"
        gone = self._db.all(f"{delete} RETURNING position, terms", session, first, last)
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
        return [terms for _, terms in gone]


def _postings(documents: dict[Place, str]) -> tuple[str, str, str]:
    """The terms, blocks and bits for `_POSTINGS`, as texts: psycopg adapts long lists slowly."""
    postings: defaultdict[tuple[str, int], int] = defaultdict(int)
    for (session, position), document in documents.items():
        nth, offset = divmod(position, _POSITIONS_IN_A_BLOCK)
        block, bit = _first_block(session) + nth, 1 << offset
        for term in set(document.split()):
            postings[term, block] |= bit
    blocks, bits = (block for _, block in postings), postings.values()
    return " ".join(term for term, _ in postings), _array(blocks), _array(bits)


def _array(numbers: Iterable[int]) -> str:
    return f"{{{','.join(map(str, numbers))}}}"
