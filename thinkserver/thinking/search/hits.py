"""Find thoughts by their words, and say what each one's session decided."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Entry, Hit, Session
from thinkserver.thinking.model.store import Place, Repository, SessionQuery, WordIndex
from thinkserver.thinking.reading.entries import SessionReader, shown
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.search.ranking import Matches
from thinkserver.thinking.text import words
from thinkserver.thinking.text.wording import one_line

EXCERPT_LENGTH = 240
MOST_SESSIONS = 200

_DEPTH = 1000
_CANDIDATES = 100
_WEIGHED_IN_A_SESSION, _SHOWN_OF_A_SESSION = 20, 3
_MOST_TERMS = 64
_SUPERSEDED_WEIGHT = _COMMIT_WEIGHT = 0.7
_LEAD_IN = 40
_JUST_ABOVE = 1.0001


def search(
    lookup: Lookup,
    index: WordIndex,
    within: Repository,
    text: str,
    *,
    session: Session | None,
    limit: int,
    deadline: Deadline,
) -> list[Hit]:
    """Best first. Any word of the query may match."""
    query = _query(text)
    matches = Matches(index, query, max(_DEPTH, limit), deadline, session.key if session else None)
    found = _Found(lookup, within, matches.candidates(), None)
    best = found.ranked(matches, found.best(max(_CANDIDATES, 2 * limit)))
    return found.hits(best[:limit], query)


def by_session(
    lookup: Lookup,
    index: WordIndex,
    text: str,
    among: Callable[[Session], bool],
    part: slice,
    deadline: Deadline,
) -> list[list[Hit]]:
    """A few hits of each of the best sessions. The order is the same for whichever `part` of it."""
    query, size = _query(text), index.size()
    # One long session, or those that are not wanted, may have all of a word's newest places.
    matches = Matches(index, query, size.thoughts + size.sessions + 1, deadline)
    candidates = _grouped(matches.candidates())
    found = _Found(lookup, lookup.repository, [it[0] for it in candidates], among)
    keys = {key for key, _ in found.best(MOST_SESSIONS)[:MOST_SESSIONS]}
    places = [at for it in candidates if it[0][0] in keys for at in it[:_WEIGHED_IN_A_SESSION]]
    found = _Found(lookup, lookup.repository, places, among)
    best = _grouped(found.ranked(matches, found.best(len(places) + 1)))
    return [found.hits(it[:_SHOWN_OF_A_SESSION], query) for it in best[part]]


def _query(text: str) -> words.Query:
    """The longer words of a pasted paragraph say the most."""
    query = words.query(text)
    if len(query.weights) <= _MOST_TERMS:
        return query
    kept = sorted(query.weights, key=len, reverse=True)[:_MOST_TERMS]
    return msgspec.structs.replace(query, weights={it: query.weights[it] for it in kept})


def _grouped(places: list[Place]) -> list[list[Place]]:
    """By session, each where its first place stood."""
    groups: dict[int, list[Place]] = {}
    for place in places:
        groups.setdefault(place[0], []).append(place)
    return list(groups.values())


class _Found:
    """The index's candidates, as far as the snapshot has them."""

    def __init__(
        self,
        lookup: Lookup,
        within: Repository,
        candidates: list[Place],
        among: Callable[[Session], bool] | None,
    ) -> None:
        self.sessions: dict[int, Session] = {}
        self._lookup = lookup
        self._within = within
        self._candidates = candidates
        self._among = among
        self._entries: dict[Place, Entry] = {}

    def best(self, count: int) -> list[Place]:
        places: list[Place] = []
        for start in range(0, len(self._candidates), count):
            page = self._candidates[start : start + count]
            self._load({key for key, _ in page})
            places += filter(self._exists, page)
            if len(places) >= count:
                break
        return places

    def ranked(self, matches: Matches, places: list[Place]) -> list[Place]:
        scores = self.corrections_first(
            {
                place: score * (_COMMIT_WEIGHT if self.sessions[place[0]].origin == "commit" else 1)
                for place, score in matches.scores(places).items()
            }
        )
        return sorted(scores, key=lambda place: (scores[place], place), reverse=True)

    def hits(self, places: list[Place], query: words.Query) -> list[Hit]:
        decisions = {key: self._lookup.decision(self.sessions[key]) for key in dict(places)}
        hits = []
        for place in places:
            reading, entry = self.reading(place), shown(self.entry(place))
            excerpt = _excerpt(entry.thought.text, set(query.weights))
            hits.append(Hit(decisions[place[0]], entry, excerpt, reading.is_rejected(entry)))
        return hits

    def reading(self, place: Place) -> SessionReader:
        return SessionReader(self._lookup.reader, self.sessions[place[0]])

    def entry(self, place: Place) -> Entry:
        if place not in self._entries:
            self._entries[place] = self.reading(place).entry(place[1])
        return self._entries[place]

    def corrections_first(self, scores: dict[Place, float]) -> dict[Place, float]:
        """What corrects a thought or replaces a session, if it matches at all, goes above it."""
        for key, _ in [
            place for place in scores if place[1] == 0
        ]:  # a title stands for its opening
            opening = key, self.reading((key, 0)).opening().position
            scores[opening] = max(scores.pop((key, 0)), scores.get(opening, 0))
        matching = set(self._candidates)
        for place, correction in self._corrections(scores):
            while correction not in matching and (later := self.entry(correction).superseded_by):
                correction = place[0], later
            if correction in matching:
                scores[correction] = max(scores.get(correction, 0), scores[place])
            scores[place] *= _SUPERSEDED_WEIGHT
        for key in sorted({key for key, _ in scores}):
            self._lift_replacement(self.sessions[key], scores)
        return scores

    def _corrections(self, places: dict[Place, float]) -> list[tuple[Place, Place]]:
        """Each superseded place with the one that supersedes it, earliest first."""
        spans: dict[int, list[int]] = {}
        for key, position in sorted(places):
            spans.setdefault(key, []).append(position)
        revised = {
            (key, revision.revises)
            for key, positions in spans.items()
            for revision in self._lookup.reader.revisions(key, positions[0], positions[-1])
        }
        pairs = ((at, self.entry(at).superseded_by) for at in sorted(revised & places.keys()))
        return [(place, (place[0], later)) for place, later in pairs if later]

    def _lift_replacement(self, old: Session, scores: dict[Place, float]) -> None:
        best = max(score for (key, _), score in scores.items() if key == old.key)
        if new := self._lookup.successor(old):
            self._load({new.key})
            theirs = [at for at in scores if at[0] == new.key] or [
                at for at in self._candidates if at[0] == new.key and at[1] and self._exists(at)
            ]
            if theirs:
                top = max(theirs, key=lambda place: scores.get(place, 0))
                scores[top] = max(scores.get(top, 0), best * _JUST_ABOVE)

    def _load(self, keys: set[int]) -> None:
        if unknown := keys - self.sessions.keys():
            found = self._lookup.reader.sessions(SessionQuery(within=self._within, keys=unknown))
            here = map(self._lookup.as_here, self._lookup.current(found))
            self.sessions |= {session.key: session for session in filter(self._among, here)}

    def _exists(self, place: Place) -> bool:
        session = self.sessions.get(place[0])
        return session is not None and (not place[1] or session.first <= place[1] <= session.last)


def _excerpt(text: str, terms: set[str]) -> str:
    """The stretch of `text` with the most different terms in it."""
    if len(text) <= EXCERPT_LENGTH:
        return one_line(text, EXCERPT_LENGTH)
    places = list(islice(_places_of(terms, text), 200))
    reach = EXCERPT_LENGTH * 3 // 4

    def terms_near(start: int) -> int:
        return len({term for offset, term in places if start <= offset < start + reach})

    best = max((offset for offset, _ in places), key=terms_near, default=0)
    start = min(best - _LEAD_IN, len(text) - EXCERPT_LENGTH + 1)
    if start <= 0:
        return one_line(text, EXCERPT_LENGTH)
    start = text.find(" ", start, start + 20) + 1 or start
    return "…" + one_line(text[start : start + 4 * EXCERPT_LENGTH], EXCERPT_LENGTH - 1)


def _places_of(terms: set[str], text: str) -> Iterator[tuple[int, str]]:
    """The first few offsets of each term, to within a word."""
    left, known = dict.fromkeys(terms, 5), dict[str, set[str]]()
    for run in re.finditer(r"\S{1,60}", text):
        if run[0] not in known:
            known[run[0]] = terms.intersection(words.document(run[0]).split())
        for term in known[run[0]]:
            left[term] -= 1
            if left[term] >= 0:
                yield run.start(), term
