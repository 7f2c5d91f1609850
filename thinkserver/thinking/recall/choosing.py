"""Choose one among scored sessions. Only what is still true is ever chosen."""

import heapq
from collections.abc import Callable, Mapping, Set

from thinkserver.thinking.model.session import Session
from thinkserver.thinking.reading.entries import SessionReader, reasons_of
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text import reasons

LEAD = 0.55
"""Among 20 sessions, about half are then recalled, and one unrelated text in a hundred speaks."""
_RIVALS = 5
_MOST_ALIKE, _ALIKE = 3, 0.75
_ALL_BUT = 0.9
"""Within this share of the best score, the newer decision is likelier to be the true one."""
_CANDIDATES, _MOST_TRIED = 30, 5

Ranking = list[tuple[Session, float]]


def _in_force(
    lookup: Lookup, scores: Mapping[int, float], besides: Set[int], wanted: int = _CANDIDATES
) -> Ranking:
    """The best first, and of equals the newer. A replaced one gives way to its successor.

    It stops once it has as many as are `wanted`.
    """
    newest_first = sorted(scores, reverse=True)
    keys = sorted(newest_first, key=scores.__getitem__, reverse=True)[:_CANDIDATES]
    standing: dict[Session, float] = {}
    while keys and len(standing) < wanted:
        scored, keys = lookup.sessions(keys=keys[:wanted]), keys[wanted:]
        for session, here in zip(scored, lookup.versions_here(scored), strict=True):
            newest = lookup.as_here(lookup.successor(here) or here)
            is_true = newest.state not in ("replaced", "retired") and not newest.trashed_at
            if is_true and newest.key not in besides and newest.repository in lookup.repository:
                standing[newest] = max(standing.get(newest, 0), scores[session.key])
    return sorted(standing.items(), key=lambda it: (it[1], *_newness(it[0])), reverse=True)


def leader(
    lookup: Lookup, scores: Mapping[int, float], besides: Set[int], lead: float = LEAD
) -> Session | None:
    """The one that stands well above the next few. A text on the usual subjects lifts them all."""
    if max(scores.values(), default=0) < lead:
        return None
    ranked = _in_force(lookup, scores, besides, _MOST_ALIKE + _RIVALS)
    values = [score for _, score in ranked]
    # Two about the same thing must not cancel out. Of those that stand out together, the newer.
    for count in range(min(_MOST_ALIKE, len(ranked)), 0, -1):
        if _lead(values[count - 1 :]) >= lead and values[count - 1] >= _ALIKE * values[0]:
            return max((session for session, _ in ranked[:count]), key=_newness)
    return None


def best(lookup: Lookup, scores: Mapping[int, float], besides: Set[int]) -> Session | None:
    return next((session for session, _ in _in_force(lookup, scores, besides)), None)


def good_enough(
    lookup: Lookup, scores: Mapping[int, float], besides: Set[int], least: float
) -> Session | None:
    """The best if it scores that much, or a newer one that is all but as good."""
    ranked = _in_force(lookup, scores, besides) if max(scores.values(), default=-1) >= least else []
    if not ranked or ranked[0][1] < least:
        return None
    return max((it for it, score in ranked if score >= _ALL_BUT * ranked[0][1]), key=_newness)


def first(
    choose: Callable[[Set[int]], Session | None],
    is_fit: Callable[[Session], bool],
    besides: Set[int],
) -> Session | None:
    """The first that is fit of those that `choose` gives, each time besides those before it."""
    for _ in range(_MOST_TRIED):
        if (found := choose(besides)) is None or is_fit(found):
            return found
        besides = {*besides, found.key}
    return None


def is_worth_offering(lookup: Lookup, session: Session) -> bool:
    return gives_a_reason(lookup, session) and lookup.holds(session)


def gives_a_reason(lookup: Lookup, session: Session) -> bool:
    """Whoever thought it through, wrote a record or corrected it has given one."""
    reading = SessionReader(lookup.reader, session)
    if session.origin in ("thoughts", "record") or reading.is_corrected():
        return True
    return reasons.gives_one(reasons_of(reading))


def rough_lead(scores: Mapping[int, float]) -> float:
    """Without asking the store which of them still stand."""
    return _lead(heapq.nlargest(1 + _RIVALS, scores.values()) or [0])


def _lead(falling: list[float]) -> float:
    return falling[0] - sum(falling[1 : 1 + _RIVALS]) / _RIVALS


def _newness(session: Session) -> tuple[bool, bool, int]:
    return session.standing.concluded, session.origin != "commit", session.recency
