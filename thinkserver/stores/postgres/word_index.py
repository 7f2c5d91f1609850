"""The word index: for each term, the places that have it, in an order that a query can stop in.

PostgreSQL's own text search cannot list the newest matches without finding them all. Here a row
of `postings` stands for one term in a block of 63 positions of one session, with a bit for each.
The rows of one repository lie together, so a query reads no other's.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import msgspec

from thinkserver.stores.indexing import Slice
from thinkserver.stores.postgres.connection import Connection
from thinkserver.thinking.model.store import IndexSize, Place, Repository

_POSITIONS_IN_A_BLOCK = 63  # a bigint's last bit is its sign
_BLOCKS_IN_A_SESSION = 2**26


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

    def holding(self, terms: Sequence[str], limit: int, session: int | None = None) -> list[Place]:
        lowest, above = (0, 2**62) if session is None else map(_first_block, (session, session + 1))
        others = "".join(
            " & coalesce((SELECT bits FROM postings"
            " WHERE repository = p.repository AND term = %s AND block = p.block), 0)"
            for _ in terms[1:]
        )
        found = self._db.all(
            "SELECT found.* FROM unnest(%s::bigint[]) wanted, LATERAL (SELECT * FROM"
            f" (SELECT block, bits{others} AS bits FROM postings p WHERE repository = wanted"
            " AND term = %s AND block >= %s AND block < %s ORDER BY block DESC OFFSET 0) every"
            " WHERE bits <> 0 LIMIT %s) found ORDER BY block DESC LIMIT %s",
            *(self._parts, *terms[1:], terms[0], lowest, above, limit, limit),
        )
        return _first_places(found, limit)

    def holding_each(self, terms: Sequence[str], limit: int) -> list[list[Place]]:
        found = self._db.all(
            "SELECT (SELECT json_agg(ARRAY[block, bits])::text FROM (SELECT found.*"
            " FROM unnest(%s::bigint[]) wanted, LATERAL (SELECT block, bits FROM postings"
            " WHERE repository = wanted AND term = asked.term ORDER BY block DESC LIMIT %s) found"
            " ORDER BY block DESC LIMIT %s) newest)"
            " FROM unnest(%s::text[]) WITH ORDINALITY asked (term, nth) ORDER BY nth",
            *(self._parts, limit, limit, list(terms)),
        )
        return [_first_places(msgspec.json.decode(rows or "[]"), limit) for (rows,) in found]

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

    def __init__(self, db: Connection, repository: Repository, lacking: Slice) -> None:
        """A heading that is `lacking` takes the place of the stored one."""
        super().__init__(db, repository)
        self._lacking = lacking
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

    def holding(self, terms: Sequence[str], limit: int, session: int | None = None) -> list[Place]:
        found = set.intersection(*(self._places[term] for term in terms))
        found = {place for place in found if session in (None, place[0])}
        return self._merged(super().holding(terms, limit, session), found, limit)

    def holding_each(self, terms: Sequence[str], limit: int) -> list[list[Place]]:
        stored = zip(terms, super().holding_each(terms, limit), strict=True)
        return [self._merged(places, self._places[term], limit) for term, places in stored]

    def documents(self, places: Collection[Place]) -> dict[Place, str]:
        lacking = self._lacking.documents
        return super().documents(places) | {at: lacking[at] for at in places if at in lacking}

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        added = Counter({key: self._lacking.lengths[key] for key in sessions})
        return dict(Counter(super().session_lengths(sessions)) + added)

    def _merged(self, stored: list[Place], found: set[Place], limit: int) -> list[Place]:
        kept = (place for place in stored if place not in self._lacking.documents)
        return sorted([*kept, *found], reverse=True)[:limit]


def block_and_bit(place: Place) -> tuple[int, int]:
    block, offset = divmod(place[1], _POSITIONS_IN_A_BLOCK)
    return _first_block(place[0]) + block, 1 << offset


def _first_block(session: int) -> int:
    return session * _BLOCKS_IN_A_SESSION


def _first_places(rows: Sequence[tuple[int, ...]], limit: int) -> list[Place]:
    return list(islice((at for row in sorted(rows, reverse=True) for at in _places(*row)), limit))


def _places(block: int, bits: int) -> Iterator[Place]:
    """Highest first."""
    session, nth = divmod(block, _BLOCKS_IN_A_SESSION)
    while bits:
        offset = bits.bit_length() - 1
        yield session, nth * _POSITIONS_IN_A_BLOCK + offset
        bits ^= 1 << offset
