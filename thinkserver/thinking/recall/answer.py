"""What recall makes of a moment, before any of it is kept."""

from collections.abc import Callable, Set
from typing import TYPE_CHECKING

import msgspec

from thinkserver.thinking.model.store import WordIndex
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recall.moment import Recalled
from thinkserver.thinking.recording.edits import FileEdit

if TYPE_CHECKING:  # a step's `related` has no listener, and the first step should load little
    from thinkserver.thinking.recall.listener import Attention


class Answer(msgspec.Struct, frozen=True):
    said: Recalled = Recalled()
    attention: "Attention | None" = None
    """The conversation's from now on, if it has changed."""
    wrote: FileEdit | None = None
    starts_over: bool = False
    """The context has lost what it was told."""
    forked_from: str | None = None
    """The conversation that this one is now first seen to come from."""
    search: Callable[[Lookup, WordIndex], "Answer"] | None = None
    """Gives a better answer, if the word index can be had."""

    @property
    def has_effect(self) -> bool:
        effects = self.attention, self.wrote, self.starts_over, self.forked_from
        return bool(self.said.decisions) or any(effects)


def has_others(lookup: Lookup, own: Set[int]) -> bool:
    return any(it.key not in own for it in lookup.sessions(limit=len(own) + 1))
