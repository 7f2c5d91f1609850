"""How much each session has in common with a text.

The score is BM25 over a divisor that grows with what the text's terms could give, so that short
and long texts meet the same bars.
"""

import math
from collections.abc import Mapping, Sequence, Set
from itertools import chain

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.search.ranking import Matches, summed
from thinkserver.thinking.text import words

Terms = Mapping[str, float]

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
    are_few: bool
    """The repository has only a few sessions."""


def score(
    index: WordIndex, texts: Sequence[Terms], besides: Set[int], most: int, deadline: Deadline
) -> list[Scores]:
    """It asks the index once for all the texts, and leaves out the sessions `besides`.

    For each text it scores the `most` that have most of its terms, so a large store costs little.
    """
    matches = Matches(index, words.Query(dict.fromkeys(chain(*texts), 1), []), _DEPTH, deadline)
    count = max(_FEW_SESSIONS, matches.size.sessions - len(besides))
    floor = _FLOOR * math.log(2 * count + 1)
    # The root suits hundreds of sessions, and among a few it would let any long text match.
    power = max(0.5, _FEW_SESSIONS / count)
    rarities = matches.session_rarities(count, besides)
    for term, found in matches.postings.items():
        if found.by_session.keys() <= besides and words.is_unspaced(term):
            rarities[term] *= _UNKNOWN_PAIR

    def worth_of(terms: Terms) -> dict[str, float]:
        worth = {term: weight * rarities[term] for term, weight in terms.items()}
        divisor = floor * max(1, sum(worth.values()) / floor) ** power
        return {term: value / divisor for term, value in worth.items()}

    worths = list(map(worth_of, texts))
    keys = {key for worth in worths for key in _likeliest(matches, worth)[:most]} - besides
    usual_length = max(_LEAST_LENGTH, matches.size.terms / count)
    counts = matches.session_counts(keys, usual_length, for_a_title=1 - power)
    return [Scores(summed(counts, it), it, count == _FEW_SESSIONS) for it in worths]


def _likeliest(matches: Matches, worth: Terms) -> list[int]:
    """By the terms that they have, however often and in however long a text."""
    rough: dict[int, float] = {}
    for term, value in worth.items():
        for key in matches.postings[term].by_session:
            rough[key] = rough.get(key, 0) + value
    return sorted(rough, key=rough.__getitem__, reverse=True)
