"""The decision that a prompt, or a failing command's output, is about."""

import heapq
from collections.abc import Iterator, Sequence, Set
from functools import partial
from itertools import islice

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.reading.why import holders
from thinkserver.thinking.recall import choosing
from thinkserver.thinking.recall.listener import Focus, hashed
from thinkserver.thinking.recall.scoring import Scores, Terms, score
from thinkserver.thinking.text import passages
from thinkserver.thinking.text.function_words import GO_AHEAD, terms_of
from thinkserver.thinking.text.masking import MASK, mask

_LEAD = 0.57
"""It keeps the unrelated prompts that bring a decision to about one in twenty."""
_PASTED_LEAD = 0.9
"""For a line within a paste. Of so many lines, one will match a little by chance."""
_MOST_OTHER_TERMS, _MOST_HOLDERS = 1, 2
"""Beside a rare identifier. With more terms, a prompt is about something else."""
LEAST_BEST = 0.5
"""A prompt that matches nothing well is taken to have a best score of this much."""
_BEST_FEW = 5
# These bound the work, and what is kept with the conversation.
_MOST_SCORED, _MOST_TERMS, _MOST_NAMES = 200, 160, 8


def about(
    lookup: Lookup, index: WordIndex, text: str, own: Set[int], deadline: Deadline
) -> tuple[Session | None, Focus]:
    text = mask(text).replace(MASK, " ")  # the focus keeps a hash of each term
    lines, opening = passages.lines(text), terms_of(text)
    wanted, by_line = set(opening), []
    for terms in map(terms_of, lines):
        if len(wanted) < _MOST_TERMS:
            wanted.update(terms)
            by_line.append(terms)
    ends = 2 if passages.is_long(text) else 0  # a question comes after a paste, or before it
    texts = [opening, *by_line] if ends or len(lines) > 1 else [opening]
    scored = score(index, texts, own, _MOST_SCORED, deadline)
    asked, pasted = scored[: 1 + ends], [it.sessions for it in scored[1 + ends :]]

    def candidates() -> Iterator[Session | None]:
        for each in asked:
            choose = partial(choosing.leader, lookup, each.sessions, lead=_LEAD)
            # What was tried and undone is worth knowing, but less so than what holds.
            yield choosing.first(choose, lookup.holds, own) or choose(own)
        clearest = max(pasted, key=choosing.rough_lead, default={})
        yield choosing.leader(lookup, clearest, own, _PASTED_LEAD)
        for name in islice(dict.fromkeys(_names(lines, by_line)), _MOST_NAMES):
            if len(keys := holders(index, name) - own) <= _MOST_HOLDERS:
                yield choosing.best(lookup, dict.fromkeys(keys, 1), own)

    offered = (it for it in candidates() if it and choosing.gives_a_reason(lookup, it))
    return _by_id(lookup, lines, own) or next(offered, None), _focus(asked)


def _by_id(lookup: Lookup, lines: Sequence[str], own: Set[int]) -> Session | None:
    """A plain word is a session's id only by chance."""
    tokens = (it for line in lines[:2] for it in passages.tokens(line) if not it.isalpha())
    named = (lookup.find(token.strip("`")) for token in islice(tokens, _MOST_NAMES))
    return choosing.best(lookup, {it.key: 1 for it in named if it}, own)


def _names(lines: Sequence[str], by_line: Sequence[Terms]) -> Iterator[str]:
    """Issue numbers, a traceback's functions, and an identifier that is nearly all that is asked.

    Not those of every line: most diffs have one that some decision names.
    """
    yield from filter(passages.is_identifier, passages.functions_in_frames(lines))
    for line, terms in zip(lines[:2], by_line, strict=False):
        for name in filter(passages.is_identifier, passages.tokens(line)):
            others = terms.keys() - terms_of(name).keys() - GO_AHEAD
            if name.startswith("#") or len(others) <= _MOST_OTHER_TERMS:
                yield name


def _focus(asked: Sequence[Scores]) -> Focus:
    scores: dict[int, float] = {}
    terms: dict[int, float] = {}
    for each in asked:
        scores |= {key: max(it, scores.get(key, 0)) for key, it in each.sessions.items()}
        terms |= {hashed(term): round(it, 3) for term, it in each.terms.items()}
    kept = heapq.nlargest(_MOST_SCORED, scores, key=scores.__getitem__)
    falling = [round(scores[key], 3) for key in kept]
    bar = max([LEAST_BEST, *falling[:1]])
    if asked[0].are_few and falling:  # few files have a decision then, so the file itself says much
        bar = falling[:_BEST_FEW][-1]
    return Focus(dict(zip(kept, falling, strict=True)), dict(sorted(terms.items())), bar)
