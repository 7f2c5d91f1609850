"""Bring a word index up to date. Whoever searches does it, so an ordinary step pays nothing.

An engine says which sessions lag, and stores what a `Slice` works out for them. Each slice is one
transaction, and a deadline is noticed between two of them.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.store import Place, Reader
from thinkserver.thinking.text import words

SESSIONS_AT_ONCE = 500
_THOUGHTS_AT_ONCE = 32
# In characters. A thought and a session cost something, however short they are.
_FIRST_ROOM, _LARGEST_ROOM, _THOUGHT_COST, _SESSION_COST = 100_000, 3_000_000, 100, 500


class Extent(msgspec.Struct, frozen=True):
    """How much of a session there is, in the store or in the index. In the trash there is none."""

    first: int = 1
    last: int = 0
    heading: str | None = None

    @property
    def thoughts(self) -> int:
        return self.last - self.first + 1


class Lag(msgspec.Struct, frozen=True):
    key: int
    stored: Extent
    indexed: Extent
    mark: Any = None
    """What the engine notes once the session is up to date."""


def rooms(deadline: Deadline) -> Iterator[int]:
    """The size of each slice. They grow only where nobody is in a hurry."""
    room = _FIRST_ROOM
    while True:
        deadline.check()
        yield room
        if deadline.ends_at == math.inf:
            room = min(2 * room, _LARGEST_ROOM)


class Slice:
    def __init__(self, reader: Reader, delete: Callable[[int, int, int], list[str]]) -> None:
        """`delete` takes a session's first to last position out, and gives their documents."""
        self.documents: dict[Place, str] = {}
        """To add."""
        self.extents: dict[int, Extent] = {}
        """Of each session that changes, as the index is to have it."""
        self.lengths = Counter[int]()
        """This and the next two are gains, and may be below 0."""
        self.sessions = self.thoughts = 0
        self.finished: list[Lag] = []
        self._reader = reader
        self._delete = delete

    def take(self, lagging: Iterable[Lag], room: float = math.inf) -> "Slice":
        for lag in lagging:
            if (indexed := self.extents.get(lag.key, lag.indexed)) != lag.stored:
                room = self._follow(lag.key, lag.stored, indexed, room)
            if self.extents.get(lag.key, indexed) == lag.stored:
                self.finished.append(lag)
            if room <= 0:
                break
        return self

    def _follow(self, key: int, stored: Extent, indexed: Extent, room: float) -> float:
        """As far as there is room. Returns the room that is left."""
        # A store in memory drops a session's oldest thoughts.
        gone = min(stored.first - 1, indexed.last) if stored.last else indexed.last
        if indexed.first <= gone:
            self._remove(key, indexed.first, gone)
        if indexed.heading not in (None, stored.heading):
            self._remove(key, 0, 0)
        if stored.heading is not None and stored.heading != indexed.heading:
            self._add((key, 0), stored.heading)
        last = min(max(indexed.last, stored.first - 1), stored.last)
        while last < stored.last and room > 0:
            first, last = last + 1, min(last + _THOUGHTS_AT_ONCE, stored.last)
            for row in self._reader.rows(key, first, last):
                self._add((key, row.position), text := words.searchable_text(row.thought))
                if (room := room - len(text) - _THOUGHT_COST) <= 0:
                    last = row.position
                    break
        self.extents[key] = reached = Extent(stored.first, last, stored.heading)
        self.sessions += bool(reached.last) - bool(indexed.last)
        self.thoughts += reached.thoughts - indexed.thoughts
        return room - _SESSION_COST

    def _add(self, place: Place, text: str) -> None:
        self.documents[place] = document = words.document(text)
        self.lengths[place[0]] += _length(document)

    def _remove(self, key: int, first: int, last: int) -> None:
        self.lengths[key] -= sum(map(_length, self._delete(key, first, last)))


def _length(document: str) -> int:
    return document.count(" ") + 1
