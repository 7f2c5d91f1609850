"""How much each session has in common with a text.

The score is BM25 over a divisor that grows with what the text's terms could give, so that short
and long texts meet the same bars.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import islice

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.search.ranking import Matches
from thinkserver.thinking.text import function_words, words

Terms = Mapping[str, float]

_READ_CHARACTERS, _MOST_TERMS = 2000, 32
_DEPTH = 300
"""Of a term's newest places. Deeper ones cost time, and hardly change what is recalled."""
_FEW_SESSIONS, _LEAST_LENGTH = 20, 400
"""With only a session or two, no word would count as rare and no session as long. So a repository
is taken to have so many sessions of so many terms."""
_FLOOR = 3
"""The divisor is at least so many of the rarest terms, so that one word is never enough."""
_UNKNOWN_PAIR = 0.25
"""Most pairs of Chinese characters that no session has straddle two words."""


class Scores(msgspec.Struct, frozen=True):
    sessions: dict[int, float]
    terms: dict[str, float]
    """What each of the text's terms is worth, on the same scale."""


def terms_of(text: str) -> Terms:
    return dict(islice(function_words.terms(text[:_READ_CHARACTERS]).items(), _MOST_TERMS))


class Scorer:
    """Asks the index once, for any texts made of these terms. It leaves out `besides`."""

    def __init__(
        self, index: WordIndex, terms: Iterable[str], besides: Set[int], deadline: Deadline
    ) -> None:
        matches = Matches(index, words.Query(dict.fromkeys(terms, 1), []), _DEPTH, deadline)
        count = max(_FEW_SESSIONS, matches.size.sessions - len(besides))
        self.has_few = count == _FEW_SESSIONS
        self._floor = _FLOOR * math.log(2 * count + 1)
        # The root suits hundreds of sessions, and among a few it would let any long text match.
        self._power = max(0.5, _FEW_SESSIONS / count)
        self._rarities = matches.session_rarities(count, besides)
        keys = {key for found in matches.postings.values() for key in found.by_session} - besides
        self._counts = matches.session_counts(keys, max(_LEAST_LENGTH, matches.size.terms / count))
        for term, found in matches.postings.items():
            counts = self._counts[term]
            for key, position in found.places:
                if position == 0 and key in counts:  # a title says what it is about
                    counts[key] += 1 - self._power
            if not counts and words.is_unspaced(term):
                self._rarities[term] *= _UNKNOWN_PAIR

    def scores(self, terms: Terms) -> Scores:
        worth = {term: weight * self._rarities[term] for term, weight in terms.items()}
        divisor = self._floor * max(1, sum(worth.values()) / self._floor) ** self._power
        worth = {term: value / divisor for term, value in worth.items()}
        sessions: defaultdict[int, float] = defaultdict(float)
        for term, value in worth.items():
            for key, count in self._counts[term].items():
                sessions[key] += value * count
        return Scores(sessions, worth)
