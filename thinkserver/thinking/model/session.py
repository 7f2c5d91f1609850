"""A session as it is read back: its thoughts in order, and how they bear on each other."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from thinkserver.thinking.model.thought import Name, Thought

DEFAULT_SESSION = "default"

State = Literal["concluded", "unfinished", "replaced"]


class Address(NamedTuple):
    """Where a live session is kept."""

    project: str
    name: str


class About(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What a session says of itself besides its thoughts. The encoded names are an export's."""

    title: Name | None = None
    author: Name | None = None
    commit: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{4,64}\Z")] | None = None
    """HEAD when it last concluded, else when it began."""
    git_branch: Name | None = None
    replaces: Name | None = None
    replaced_by: Name | None = None


class Session(msgspec.Struct, frozen=True):
    key: int
    """Never given to another session of this store."""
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
    owner: str | None = None
    """The connection that its name was generated for. None for a chosen name."""
    conversation: str | None = None
    """The one that began it."""
    about: About = About()

    @property
    def address(self) -> Address:
        return Address(self.project, self.name)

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
    first: int = 0
    parent: str | None = None
    """The branch that it forks from. None is the main line."""


class Decision(msgspec.Struct, frozen=True):
    """A session in brief, fit to show: credentials are masked, and `main` is no branch."""

    session: Session
    id: str
    """What reads it from this project: its name, with a suffix if another session has that too."""
    title: str
    """Its own, else its opening sentence."""
    opening: Entry
    conclusion: Entry | None
    last: Entry
    """The last step that still stands."""
    files: tuple[str, ...] = ()


class Hit(msgspec.Struct, frozen=True):
    """A thought that a search found, fit to show."""

    decision: Decision
    entry: Entry
    excerpt: str
    rejected: bool
    """It lies on a branch that was rejected."""


class Transcript(msgspec.Struct, frozen=True):
    """A whole session, for a view to draw."""

    session: Session
    entries: list[Entry]
    branches: list[Branch]
    opening: Entry
    conclusion: Entry | None
    title: str = ""
    files: tuple[str, ...] = ()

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


class Contents(msgspec.Struct, frozen=True):
    """All that a session holds, as it was sent: what an export carries and an import stores."""

    thoughts: list[Thought]
    about: About = About()
    files: tuple[str, ...] = ()
