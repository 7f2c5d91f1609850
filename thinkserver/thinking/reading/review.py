"""The decisions whose lines a change takes out, and those that wrote the lines that it adds."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from thinkserver.thinking.model.session import Session
from thinkserver.thinking.projects import source
from thinkserver.thinking.reading import authors
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text import fingerprints
from thinkserver.thinking.text.diffs import Side

MOST_LISTED = 100

Lines = dict[str, set[int]]
"""Their numbers, by path."""


def taken_out(lookup: Lookup, files: Sequence[tuple[Side, Side]]) -> dict[Session, Lines]:
    """The authors of the lines that only the first sides have. Those with most come first.

    A line that is only formatted anew, or that moves to another file, is on both sides.
    """
    besides = frozenset[int]().union(*(fingerprints.of_text(new.text) for _, new in files))
    found = defaultdict[int, Lines](lambda: defaultdict(set))
    for side in (old for old, _ in files if old.path):
        places, numbers = defaultdict[int, set[int]](set), list(side.lines)
        spans = list(fingerprints.spans(side.text))
        shared = (range(first, last + 1) for line, first, last in spans if line in besides)
        kept = set[int]().union(*shared)
        for line, first, last in spans:
            if not kept.issuperset(range(first, last + 1)):
                places[line].update(numbers[first : last + 1])
        if asked := frozenset(places):
            there = (source.lines_in(lookup.scope.project.folder, side.path) or asked) | asked
            for key, written in authors.on_file(lookup, side.path, there, asked).items():
                for line in written & asked:
                    found[key][side.path] |= places[line]

    def size(key: int) -> tuple[int, int]:
        return sum(map(len, found[key].values())), key

    largest = heapq.nlargest(MOST_LISTED, found, key=size)
    sessions = filter(lookup.holds, lookup.current(lookup.sessions(keys=largest)) if found else ())
    return {it: found[it.key] for it in sorted(sessions, key=lambda it: size(it.key), reverse=True)}


def added(lookup: Lookup, files: Sequence[tuple[Side, Side]]) -> dict[Session, Lines]:
    return taken_out(lookup, [(new, old) for old, new in files])
