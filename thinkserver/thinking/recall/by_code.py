"""The decision behind a file that is read, or behind the lines that are edited."""

from collections.abc import Set
from functools import partial
from itertools import islice
from math import inf

from thinkserver.thinking.model.session import Fingerprints, Session
from thinkserver.thinking.projects import source
from thinkserver.thinking.reading import authors
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import choosing
from thinkserver.thinking.recall.listener import Focus, hashed
from thinkserver.thinking.text import fingerprints, words

_MOST_NOTES = 3
_CODE_WEIGHT = 1.5
"""For the prompt's terms in a decision's own lines. A prompt often names code, and not reasons."""
_BAR_FOR_CAPTURED = 1.2
"""Turns are many, and those on one file are alike."""
_LEAST_SHARE_READ = 0.15
"""Of a read's fingerprints, which are up to two a line. Less is seldom what was looked at."""
_WIDEST_RANGE = 100
"""A read of more lines is browsing."""


class File:
    """The newest decisions on one file, less the conversation's `own`."""

    def __init__(
        self,
        lookup: Lookup,
        path: str,
        focus: Focus,
        own: Set[int],
        asked: Fingerprints = frozenset(),
    ) -> None:
        """`asked` are the lines that were read, or that an edit has just taken out."""
        self._lookup = lookup
        self._path = path
        self._focus = focus
        self._own = own
        lines = source.lines_in(lookup.scope.project.folder, path)
        self._there = None if lines is None else lines | asked
        found = authors.on_file(lookup, path, self._there or frozenset(), asked)
        self._written = {key: lines for key, lines in found.items() if key not in own}

    def notes(self) -> list[Session]:
        """What a person has said of this file themselves, whatever the work in hand."""
        lookup, keys = self._lookup, [key for key, lines in self._written.items() if not lines]
        found = lookup.sessions(keys=keys, origins=["thoughts"]) if keys else []
        # Only a note has an author, no conversation, and its conclusion for its first thought.
        signed = (it for it in found if it.about.author and not it.conversation)
        openings = ((it, lookup.reader.rows(it.key, it.first, it.first, 0)[0]) for it in signed)
        notes = islice((it for it, first in openings if first.thought.concludes), _MOST_NOTES)
        newest = (choosing.best(lookup, {it.key: 1}, self._own) for it in notes)
        return [it for it in newest if it and lookup.holds(it)]

    def author_of(self, lines: Fingerprints, *, was_read: bool = False) -> Session | None:
        """The one that wrote most of them. The prompt settles a tie."""
        least = _LEAST_SHARE_READ * len(lines) if was_read else 0
        counts = {key: len(lines & written) for key, written in self._written.items()}
        prompt = self._focus.scores
        scores = {key: 1000 * it + prompt.get(key, 0) for key, it in counts.items() if it > least}
        lookup = self._lookup
        is_fit = partial(choosing.is_worth_offering, lookup) if was_read else lookup.holds
        return choosing.first(partial(choosing.best, lookup, scores), is_fit, self._own)

    def best_for_prompt(self, least: float | None) -> Session | None:
        """By the prompt's score, and by the prompt's terms in the lines that each one wrote.

        One that has lost all its lines here is left out.
        """
        if least is None or not self._written:
            return None
        there, scores = self._there, {}
        worth = self._worth_of_lines() if any(self._written.values()) else {}
        for key, written in self._written.items():
            if not written or there is None or not written.isdisjoint(there):
                terms = dict(term for line in written & worth.keys() for term in worth[line])
                scores[key] = self._focus.scores.get(key, 0) + _CODE_WEIGHT * sum(terms.values())

        def is_fit(found: Session) -> bool:
            is_weak = scores.get(found.key, inf) < _BAR_FOR_CAPTURED * least
            if found.origin == "conversation" and is_weak:
                return False
            return choosing.is_worth_offering(self._lookup, found)

        choose = partial(choosing.good_enough, self._lookup, scores, least=least)
        return choosing.first(choose, is_fit, self._own)

    def _worth_of_lines(self) -> dict[int, list[tuple[str, float]]]:
        """For each line that a decision wrote, the prompt's terms in it."""
        text = source.read(self._lookup.scope.project.folder, self._path) or ""
        lines, wanted = text.split("\n"), frozenset().union(*self._written.values())
        worth, found = self._focus.terms, {}
        for line, first, last in fingerprints.spans(text):
            if line in wanted:
                terms = words.document(" ".join(lines[first : last + 1])).split()
                found[line] = [(it, worth[hashed(it)]) for it in terms if hashed(it) in worth]
        return found


def few_lines(text: str | None, span: tuple[int, int] | None) -> tuple[Fingerprints, str]:
    """Those of the span or of the whole file, unless they are too many for one subject."""
    first, last = span or (1, _WIDEST_RANGE + 1)
    lines = (text or "").removesuffix("\n").split("\n")[max(first, 1) - 1 : last]
    if not text or len(lines) > _WIDEST_RANGE:
        return frozenset(), ""
    return fingerprints.of_lines(text, first - 1, last - 1), "\n".join(lines)
