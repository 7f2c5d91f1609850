"""Whether an earlier session is about the same thing as a text. Silence matters more than recall.

A session's score is its BM25 as a share of what the text's words could give. One session must
stand well above the next few: a text that is merely on the project's usual subjects lifts them
all.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Set

from msgspec.structs import replace

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.search.ranking import Matches
from thinkserver.thinking.text import words

_MARGIN = 0.55
_RIVALS = 5
_MOST_ALIKE, _ALIKE = 3, 0.75
_DEPTH = 100
_CANDIDATES = 30
_READ_CHARACTERS = 2000
_MOST_TERMS = 32

# With only a session or two, no word would count as rare and no session as long. So a
# repository is taken to have so many sessions of so many terms.
_LEAST_SESSIONS, _LEAST_LENGTH = 20, 400
# For the same reason, the way that agents open on any subject would pass for a subject.
_STOCK_PHRASE = r"(?i)\bthe user\b|\bstep.by.step\b"


def related(
    lookup: Lookup, index: WordIndex, text: str, besides: Set[int], deadline: Deadline
) -> Session | None:
    """If the session that matches was replaced, the one that stands in its place."""
    query = words.query(re.sub(_STOCK_PHRASE, "", text[:_READ_CHARACTERS]))
    query = replace(query, weights=dict(list(query.weights.items())[:_MOST_TERMS]))
    matches = Matches(index, query, _DEPTH, deadline)
    rarities = matches.session_rarities(_LEAST_SESSIONS, besides)
    rough: defaultdict[int, float] = defaultdict(float)
    for term, found in matches.postings.items():
        for key in found.by_session.keys() - besides:
            rough[key] += rarities[term]
    keys = heapq.nlargest(_CANDIDATES, rough, key=rough.__getitem__)
    sessions = max(_LEAST_SESSIONS, matches.size.sessions)
    scores = matches.session_scores(
        keys, rarities, max(_LEAST_LENGTH, matches.size.terms / sessions)
    )
    # The floor keeps one rare word from being enough.
    possible = max(sum(rarities.values()), 3 * math.log(2 * sessions + 1))
    if max(scores.values(), default=0) < _MARGIN * possible:
        return None
    standing: dict[Session, float] = {}
    for session in lookup.sessions(keys=keys):
        newest = lookup.successor(session) or session
        if newest.key in besides or newest.state in ("replaced", "retired"):
            continue
        standing[newest] = max(standing.get(newest, 0), scores.get(session.key, 0) / possible)
    ranked = sorted(standing, key=lambda each: (standing[each], each.recency), reverse=True)
    # Two about the same thing must not cancel out. Of those that stand out together, the newer.
    for count in range(min(_MOST_ALIKE, len(ranked)), 0, -1):
        usual = sum(standing[rival] for rival in ranked[count : count + _RIVALS]) / _RIVALS
        least = standing[ranked[count - 1]]
        if least - usual >= _MARGIN and least >= _ALIKE * standing[ranked[0]]:
            return max(ranked[:count], key=lambda each: (each.standing.concluded, each.recency))
    return None
