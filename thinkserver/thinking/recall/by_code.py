"""The decision behind a file that is read, or behind the lines that are edited."""

from collections import Counter
from collections.abc import Set
from functools import cached_property, partial

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.session import Fingerprints, Session
from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.projects import source
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall import choosing
from thinkserver.thinking.recall.by_words import LEAST_BEST
from thinkserver.thinking.recall.listener import Focus, hashed
from thinkserver.thinking.recall.scoring import Scorer, terms_of
from thinkserver.thinking.text import fingerprints, words

_MOST_ON_A_FILE = 500
_CODE_WEIGHT = 1.5
"""For the prompt's terms in a decision's own lines. It gave 5 points before the first edit."""
_WIDEST_RANGE = 100
"""A read of more lines is browsing. Not measured: commits do not show what was read."""
_EDIT_SHARE = 0.6
"""Of the best score on any file. This rule gave 3 points by the end of the edits."""


class File:
    """The newest decisions on one file, less the conversation's `own`."""

    def __init__(self, lookup: Lookup, path: str, focus: Focus, own: Set[int]) -> None:
        self._lookup = lookup
        self._path = path
        self._focus = focus
        self._own = own
        found = lookup.reader.on_file(path, lookup.repository, _MOST_ON_A_FILE)
        self._written = {key: lines for key, lines in found.items() if key not in own}

    @cached_property
    def text(self) -> str | None:
        return source.read(self._lookup.scope.project.folder, self._path)

    @cached_property
    def standing(self) -> dict[int, list[str]]:
        """Each one's lines that the file still has. One that has lost them all is left out."""
        if not any(self._written.values()) or self.text is None:
            return {key: [] for key in self._written}
        there = {fingerprints.of_line(line): line for line in self.text.split("\n")}
        left = {key: [there[it] for it in had if it in there] for key, had in self._written.items()}
        return {key: lines for key, lines in left.items() if lines or not self._written[key]}

    def author_of(self, lines: Fingerprints) -> Session | None:
        """The one that wrote most of them. The prompt settles a tie."""
        counts = {key: len(lines & written) for key, written in self._written.items()}
        prompt = self._focus.scores
        scores = {key: 1000 * it + prompt.get(key, 0) for key, it in counts.items() if it}
        return choosing.holding(
            self._lookup, partial(choosing.best, self._lookup, scores), self._own
        )

    def author_of_range(self, first: int, last: int) -> Session | None:
        if last - first >= _WIDEST_RANGE or not (self._written and self.text):
            return None
        lines = self.text.split("\n")[max(first, 1) - 1 : last]
        return self.author_of(fingerprints.of_text("\n".join(lines)))

    def best_for_prompt(self, least: float | None) -> Session | None:
        """By the prompt's score, and by the prompt's terms in the lines that each one wrote."""
        if least is None:
            return None
        scores, worth = {}, self._focus.terms
        for key, lines in self.standing.items():
            terms = set(words.document("\n".join(lines)).split())
            in_code = sum(worth.get(hashed(term), 0) for term in terms)
            scores[key] = self._focus.scores.get(key, 0) + _CODE_WEIGHT * in_code
        choose = partial(choosing.good_enough, self._lookup, scores, least=least)
        return choosing.holding(self._lookup, choose, self._own)


def best_for_edit(
    lookup: Lookup,
    index: WordIndex,
    text: str,
    on_file: Set[int],
    focus: Focus,
    own: Set[int],
    deadline: Deadline,
) -> Session | None:
    """Where no decision wrote the lines: by the prompt's and the edit's words together."""
    terms = terms_of(text)
    scorer = Scorer(index, terms, own, deadline)
    scores = Counter(scorer.scores(terms).sessions)
    scores.update(focus.scores)
    least = _EDIT_SHARE * max([LEAST_BEST, *scores.values()])
    here = partial(choosing.good_enough, lookup, {key: scores[key] for key in on_file}, least=least)
    if found := choosing.holding(lookup, here, own):
        return found
    # This gave up to 4 points. Among few sessions it spoke in up to 11% of unrelated conversations.
    return (
        None
        if scorer.has_few
        else choosing.holding(lookup, partial(choosing.leader, lookup, scores), own)
    )
