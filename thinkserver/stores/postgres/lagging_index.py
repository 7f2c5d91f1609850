"""The word index for a role that may only read: what it lacks is indexed in memory."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from thinkserver.stores.postgres.connection import Connection
from thinkserver.stores.postgres.word_index import PostgresIndex
from thinkserver.thinking.model.store import IndexSize, Place, Repository


class LaggingIndex(PostgresIndex):
    def __init__(self, db: Connection, repository: Repository, lacking: dict[Place, str]) -> None:
        """A heading among the `lacking` documents takes the place of the stored one."""
        super().__init__(db, repository)
        self._lacking = lacking
        self._places = defaultdict[str, set[Place]](set)
        self._lengths = Counter[int]()
        for place, document in lacking.items():
            terms = document.split(" ")
            self._lengths[place[0]] += len(terms)
            for term in terms:
                self._places[term].add(place)

    def size(self) -> IndexSize:
        stored = super().size()
        keys = [*self._lengths, *filter(None, (stored.oldest, stored.newest))] or [0]
        return IndexSize(
            stored.sessions + sum(position == 1 for _, position in self._lacking),
            stored.thoughts + sum(position > 0 for _, position in self._lacking),
            stored.terms + self._lengths.total(),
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
        found = {place: self._lacking[place] for place in places if place in self._lacking}
        return super().documents(places) | found

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        added = Counter({key: self._lengths[key] for key in sessions})
        return dict(Counter(super().session_lengths(sessions)) + added)

    def _merged(self, stored: list[Place], found: set[Place], limit: int) -> list[Place]:
        kept = (place for place in stored if place not in self._lacking)
        return sorted([*kept, *found], reverse=True)[:limit]
