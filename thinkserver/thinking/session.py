"""A session as it is read back: its thoughts in order, and how they bear on each other."""

from typing import Literal

import msgspec

from thinkserver.thinking.thought import Thought

DEFAULT_SESSION = "default"


class Session(msgspec.Struct, frozen=True):
    key: int
    project: str
    name: str
    token: str
    """Random, and new whenever a name starts over."""
    recency: int
    """Higher for the session that was written to later."""
    trashed_at: str | None
    first: int
    """Above 1 only in memory, where old thoughts are dropped."""
    last: int
    updated_at: str
    concluded: bool

    @property
    def count(self) -> int:
        return self.last - self.first + 1

    @property
    def state(self) -> str:
        return "concluded" if self.concluded else "in progress"

    @property
    def date(self) -> str:
        return self.updated_at[:10]


class Entry(msgspec.Struct, frozen=True):
    """A thought in its session. Positions count from 1 in the order recorded."""

    position: int
    thought: Thought
    revises: int | None
    superseded_by: int | None


class Branch(msgspec.Struct, frozen=True):
    name: str
    status: Literal["open", "adopted", "rejected"]
    origin: int | None
    """The position of the thought that it forks from, if that is known."""
    head: int


class Transcript(msgspec.Struct, frozen=True):
    """A whole session, for a view to draw."""

    session: Session
    entries: list[Entry]
    branches: list[Branch]
    opening: Entry
    conclusion: Entry | None

    def unredacted(self) -> "Transcript":
        def restore(entry: Entry) -> Entry:
            return msgspec.structs.replace(entry, thought=entry.thought.unredacted())

        entries = [restore(entry) for entry in self.entries]
        conclusion = self.conclusion and restore(self.conclusion)
        return Transcript(self.session, entries, self.branches, restore(self.opening), conclusion)

    def predecessors(self) -> dict[int, int]:
        """For each position, the one that it follows: on its own branch, or where that forks."""
        origins = {branch.name: branch.origin for branch in self.branches}
        heads: dict[str | None, int] = {}
        follows = {}
        for entry in self.entries:
            branch = entry.thought.branch
            before = heads.get(branch)
            if branch and before is None:
                origin = origins[branch] or 0
                before = (
                    origin if self.session.first <= origin < entry.position else heads.get(None)
                )
            if before is not None:
                follows[entry.position] = before
            heads[branch] = entry.position
        return follows
