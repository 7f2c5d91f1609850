"""Score thoughts and sessions against a query, by BM25, the same way on every engine.

The index is asked only for the newest places that hold each term. That bounds the work however
large the repository is, and costs little: a term with more places than that says little.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from operator import itemgetter

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import IndexSize, Place, WordIndex
from thinkserver.thinking.text.words import PARTS_FOLLOW, Query

_SATURATION, _LENGTH_EFFECT = 1.2, 0.75
_CEILING = _SATURATION + 1
_PIECE_WEIGHT, _PAIR_WEIGHT, _SESSION_WEIGHT = 0.5, 0.25, 0.4


class Postings(msgspec.Struct, frozen=True):
    places: list[Place]
    by_session: Counter[int]
    """How many of them each session has."""
    in_titles: list[int]
    reach: float
    """The share of the repository that they were drawn from: 1 if these are all."""

    def sessions(self, besides: Set[int]) -> float:
        return (len(self.by_session) - len(self.by_session.keys() & besides)) / self.reach


class Matches:
    """What the index has for one query."""

    def __init__(
        self,
        index: WordIndex,
        query: Query,
        depth: int,
        deadline: Deadline,
        session: int | None = None,
    ) -> None:
        self.size = index.size()
        self._index = index
        self._query = query
        self._depth = depth
        self._session = session
        self.postings: dict[str, Postings] = {}
        self._alone = [[term] for term in query.weights]
        for (term,), places in zip(self._alone, index.holding(self._alone, depth), strict=True):
            deadline.check()
            self.postings[term] = _postings(places, depth, self.size)
        self._rarity = {
            term: query.weights[term] * rarity(self.size.thoughts, len(found.places) / found.reach)
            for term, found in self.postings.items()
        }

    def candidates(self) -> list[Place]:
        """Every place found, roughly best first: by the rarity of the terms that it holds."""
        scores: defaultdict[Place, float] = defaultdict(float)
        lists: Iterable[list[Place]] = [found.places for found in self.postings.values()]
        if self._session is not None:
            lists = self._index.holding(self._alone, self._depth, self._session)
        for term, places in zip(self.postings, lists, strict=True):
            for place in places:
                scores[place] += self._rarity[term]
        if any(found.reach < 1 for found in self.postings.values()):
            groups = self._narrowing_sets()  # an old thought may hold several common terms
            lists = self._index.holding(groups, self._depth // 10, self._session)
            for terms, places in zip(groups, lists, strict=True):
                together = sum(self._rarity[term] for term in terms)
                for place in places:
                    scores[place] = max(scores[place], together)
        return sorted(scores, key=lambda place: (scores[place], place), reverse=True)

    def scores(self, places: Collection[Place]) -> dict[Place, float]:
        """A thought's own score and that of its session, each as a share of the best."""
        documents = self._index.documents(places)
        own = {place: self._score(document) for place, document in documents.items()}
        usual = self.size.terms / max(1, self.size.sessions) or 1
        counts = self.session_counts({key for key, _ in own}, usual)
        sessions = summed(counts, self.session_rarities())
        best, best_session = (max(it.values(), default=0) or 1 for it in (own, sessions))
        return {
            place: score / best + _SESSION_WEIGHT * sessions.get(place[0], 0) / best_session
            for place, score in own.items()
        }

    def session_rarities(self, total: int = 0, besides: Set[int] = frozenset()) -> dict[str, float]:
        total = total or self.size.sessions
        return {
            term: self._query.weights[term] * rarity(total, found.sessions(besides))
            for term, found in self.postings.items()
        }

    def session_counts(
        self, keys: Collection[int], usual_length: float, for_a_title: float = 0
    ) -> dict[str, dict[int, float]]:
        """BM25's count of each term. A session is one text, which has it once for each thought.

        `for_a_title` is added where the title has the term, since that says what it is about.
        """
        lengths = self._index.session_lengths(keys)
        dampings = {key: _damping(length / usual_length) for key, length in lengths.items()}
        counts = {}
        for term, found in self.postings.items():
            times = found.by_session
            counts[term] = own = {
                key: times[key] * _CEILING / (times[key] + dampings[key])
                for key in times.keys() & dampings.keys()
            }
            for key in own.keys() & found.in_titles:
                own[key] += for_a_title
        return counts

    def _narrowing_sets(self) -> list[list[str]]:
        found = [term for term in self.postings if self.postings[term].places]
        rarest = sorted(found, key=self._rarity.__getitem__, reverse=True)
        return [rarest[:count] for count in range(2, min(len(rarest), 6) + 1)]

    def _score(self, document: str) -> float:
        text, _, pieces = document.partition(f" {PARTS_FOLLOW} ")
        words, parts = Counter(text.split()), Counter(pieces.split())
        length = words.total() / (self.size.terms / max(1, self.size.thoughts) or 1)
        score = sum(
            weight * _saturated(words[term] + _PIECE_WEIGHT * parts[term], length)
            for term, weight in self._rarity.items()
            if term in words or term in parts
        )
        for first, second in self._query.pairs:
            if first in words and second in words:
                weight = self._rarity.get(first, 0) + self._rarity.get(second, 0)
                times = f" {text} ".count(f" {first} {second} ")
                score += _PAIR_WEIGHT * weight * _saturated(times, length)
        return score


def summed(counts: dict[str, dict[int, float]], worth: Mapping[str, float]) -> dict[int, float]:
    """Each session's score, from `Matches.session_counts` and what each term is worth."""
    sessions: dict[int, float] = {}
    for term, value in worth.items():
        for key, count in counts[term].items():
            sessions[key] = sessions.get(key, 0) + value * count
    return sessions


def rarity(total: float, holding: float) -> float:
    holding = min(holding, total)
    return math.log(1 + (total - holding + 0.5) / (holding + 0.5))


def _saturated(count: float, relative_length: float) -> float:
    return count * _CEILING / (count + _damping(relative_length))


def _damping(relative_length: float) -> float:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)


def _postings(places: list[Place], depth: int, size: IndexSize) -> Postings:
    by_session = Counter(map(itemgetter(0), places))
    in_titles = [key for key, position in places if not position]
    if len(places) < depth:
        return Postings(places, by_session, in_titles, 1)
    spanned = (size.newest - places[-1][0] + 0.5) / (size.newest - size.oldest + 1)
    return Postings(places, by_session, in_titles, spanned)
