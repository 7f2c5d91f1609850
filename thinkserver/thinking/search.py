"""Find thoughts by their words."""

import re
from itertools import islice

import msgspec

from thinkserver.thinking.search_words import fold, query_terms, searchable
from thinkserver.thinking.session import Entry, Session
from thinkserver.thinking.store import Store
from thinkserver.thinking.thought import MAX_NAME_LENGTH
from thinkserver.thinking.wording import one_line

EXCERPT_LENGTH = 240
_LEAD_IN = 40


class Hit(msgspec.Struct, frozen=True):
    session: Session
    entry: Entry
    excerpt: str

    def as_line(self) -> str:
        entry, thought = self.entry, self.entry.thought
        branch = f" [{one_line(thought.branch, 100)}]" if thought.branch else ""
        fate = f" (superseded by #{entry.superseded_by})" if entry.superseded_by else ""
        name = one_line(self.session.name, MAX_NAME_LENGTH)
        place = f"{name} #{entry.position} · {thought.timestamp[:10]}"
        return f"{place}{branch} · {self.excerpt}{fate}"


def search(
    store: Store, query: str, project: str | None, session: Session | None, limit: int
) -> list[Hit]:
    """Best first. Any word of the query may match; None for `project` searches them all."""
    # "cut-over" counts as one word, and not as two. Its parts are a last resort.
    for reading in dict.fromkeys([query, re.sub("[._-]", " ", query)]):
        terms = query_terms(reading)
        phrases = [searchable(term) for term in terms]
        if terms and (found := store.search(phrases, project, session, limit)):
            return [
                Hit(where, entry, _excerpt(entry.thought.text, terms)) for where, entry in found
            ]
    return []


def _excerpt(text: str, terms: list[str]) -> str:
    """The stretch of `text` with the most different terms in it."""
    if len(text) <= EXCERPT_LENGTH:
        return one_line(text, EXCERPT_LENGTH)
    folded = fold(text)
    # Cutting an ending off stands in for the index's stemming, which cannot be called.
    stems = [re.escape(term[: max(4, len(term) - 3)]) for term in terms]
    places = sorted(
        (match.start(), stem)
        for stem in stems
        for match in islice(re.finditer(rf"(?<![a-z]){stem}|(?=[^a-z]){stem}", folded), 5)
    )[:200]
    reach = EXCERPT_LENGTH * 3 // 4

    def terms_near(start: int) -> int:
        return len({stem for offset, stem in places if start <= offset < start + reach})

    best = max((offset for offset, _ in places), key=terms_near, default=0)
    start = min(_offset_before_folding(text, best) - _LEAD_IN, len(text) - EXCERPT_LENGTH + 1)
    if start <= 0:
        return one_line(text, EXCERPT_LENGTH)
    start = text.find(" ", start, start + 20) + 1 or start
    return "…" + one_line(text[start:], EXCERPT_LENGTH - 1)


def _offset_before_folding(text: str, folded_offset: int) -> int:
    """Folding changes lengths, so walk the text in pieces until the offset is used up."""
    start, piece = 0, 4096
    while piece >= 16:
        length = len(fold(text[start : start + piece]))
        if length <= folded_offset and start + piece < len(text):
            start, folded_offset = start + piece, folded_offset - length
        else:
            piece //= 16
    return start + folded_offset
