"""A session as it is read back: its thoughts in order, and how they bear on each other."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.thought import Name, Speaker, Thought

DEFAULT_SESSION = "default"
Origin = Literal["thoughts", "conversation", "commit", "record"]


class Traits(msgspec.Struct, frozen=True):
    is_at_start: bool
    is_listed: bool
    """In lists that do not ask for its origin."""
    is_followed: bool
    """The repository can give it again, so it is neither copied nor pruned. It has versions."""


ORIGINS: dict[Origin, Traits] = {
    "thoughts": Traits(is_at_start=True, is_listed=True, is_followed=False),
    "conversation": Traits(is_at_start=False, is_listed=True, is_followed=False),
    "commit": Traits(is_at_start=False, is_listed=False, is_followed=True),
    "record": Traits(is_at_start=True, is_listed=True, is_followed=True),
}
AT_START = tuple(name for name, traits in ORIGINS.items() if traits.is_at_start)
LISTED = tuple(name for name, traits in ORIGINS.items() if traits.is_listed)
RECORDED = tuple(name for name, traits in ORIGINS.items() if not traits.is_followed)

State = Literal["concluded", "unfinished", "replaced", "retired"]

Fingerprints = frozenset[int]
"""Of lines of code, as `text.fingerprints` makes them."""


class Address(NamedTuple):
    """Where a live session is kept, within its repository."""

    project: str
    name: str


class Retirement(msgspec.Struct, frozen=True, omit_defaults=True):
    """A person's word that a decision no longer holds, or that it does after all."""

    at: Name
    author: Name
    successor: Name | None = None
    """The token of the session that they put in its place."""
    undoes: bool = False


class About(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What a session says of itself besides its thoughts. The encoded names are an export's."""

    title: Name | None = None
    author: Name | None = None
    commit: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{4,64}\Z")] | None = None
    """HEAD when it last concluded, else when it began."""
    git_branch: Name | None = None
    retirements: tuple[Retirement, ...] = ()
    """Oldest first."""

    @property
    def retirement(self) -> Retirement | None:
        """The one in force."""
        return next((last for last in self.retirements[-1:] if not last.undoes), None)


class Standing(msgspec.Struct, frozen=True):
    """What follows from a session's thoughts and links, by the rules in `standing`."""

    state: State = "unfinished"
    conclusion: int | None = None
    """A position."""
    concluded: bool = False
    """No step that stands comes after the conclusion."""
    successor: str | None = None
    """The token of the newest session that stands in its place."""
    rewound: tuple[tuple[int, int], ...] = ()
    """For each rewind, the first position that it abandoned and that of the step sent again."""


class LinkEnd(msgspec.Struct, frozen=True, omit_defaults=True):
    """One end of a link. The name is shown only where the store lacks that session."""

    name: Name
    token: Name = ""
    """Empty in a file that knew only the name."""


class Link(msgspec.Struct, frozen=True):
    """`new` replaces `old`."""

    old: LinkEnd
    new: LinkEnd


class Session(msgspec.Struct, frozen=True):
    key: int
    """Never given to another session of this store."""
    repository: int
    project: str
    name: str
    token: str
    """Its identity in every store and export. A name that starts over gets a new one."""
    recency: int
    """Higher for the session that was written to later. History that was read in is below 0."""
    trashed_at: str | None
    first: int
    """Above 1 only in memory, where old thoughts are dropped."""
    last: int
    updated_at: str
    owner: str | None = None
    """The connection that its name was generated for. None for a chosen name."""
    conversation: str | None = None
    """The one that began it."""
    recalled_at: str | None = None
    """When an agent was last told of it unasked."""
    origin: Origin = "thoughts"
    source: str | None = None
    """What all versions of a followed decision share, through an amend, a rebase or a move."""
    version: str | None = None
    """What a checkout that has this version has: a commit's hash, or a digest of a record."""
    about: About = About()
    standing: Standing = Standing()

    @property
    def address(self) -> Address:
        return Address(self.project, self.name)

    @property
    def link_end(self) -> LinkEnd:
        return LinkEnd(self.name, self.token)

    @property
    def count(self) -> int:
        return self.last - self.first + 1

    @property
    def state(self) -> State:
        return self.standing.state

    @property
    def date(self) -> str:
        return clock.local(self.updated_at)[:10]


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


class Rejection(msgspec.Struct, frozen=True, omit_defaults=True):
    branch: str
    verdict: str
    """The start of the branch's last thought."""
    earlier: str | None = None
    """The id of the replaced decision that rejected it, if this one did not itself."""


class Surviving(msgspec.Struct, frozen=True):
    """How many of the lines that a decision wrote are still in the work tree."""

    standing: int
    written: int


class Reason(msgspec.Struct, frozen=True):
    """A sentence, and how well it says why. `text.reasons` weighs them."""

    text: str
    weight: float
    speaker: Speaker | None = None
    context: str = ""
    """The rest of its section, which tells what it is about."""
    files: tuple[str, ...] = ()
    """Those that it was given for, if not for all."""


class Decision(msgspec.Struct, frozen=True):
    """A session in brief, fit to show: credentials are masked, and `main` is no branch."""

    session: Session
    id: str
    """What reads it from this project: its name, with a suffix if another session has that too."""
    title: str
    """Its own, else its opening sentence."""
    headline: str
    """The title, unless that says what a correction has overruled."""
    opening: Entry
    conclusion: Entry | None
    last: Entry
    """The last step that still stands."""
    other_git_branch: str | None = None
    """That on which it was made, unless that is the current or the default one."""
    replaced_by: str | None = None
    """This and `replaces` are ids."""
    holds: bool = True
    """The checkout that asks has its evidence."""
    reasons: tuple[Reason, ...] = ()
    """Of one that no agent thought through, unless a person has corrected it."""
    replaces: tuple[str, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    files: tuple[str, ...] = ()
    titles: dict[str, str] = {}
    """Of the others that it names, by id. This and the three before it come only on request."""


class Hit(msgspec.Struct, frozen=True):
    """A thought that a search found, fit to show."""

    decision: Decision
    entry: Entry
    excerpt: str
    rejected: bool
    """It lies on a branch that was rejected."""


class Transcript(msgspec.Struct, frozen=True):
    """A whole session, for a view to draw."""

    decision: Decision
    entries: list[Entry]
    branches: list[Branch]

    @property
    def session(self) -> Session:
        return self.decision.session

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
                is_there = self.session.first <= origin < entry.position
                before = origin if is_there else heads.get(None)
            if before is not None:
                follows[entry.position] = before
            heads[branch] = entry.position
        return follows


class Contents(msgspec.Struct, frozen=True):
    """All that a session holds, as it was sent: what an export carries and an import stores."""

    thoughts: list[Thought]
    about: About = About()
    files: tuple[str, ...] = ()
    token: str | None = None
    replaces: tuple[LinkEnd, ...] = ()
    replaced_by: LinkEnd | None = None
    lines: dict[str, Fingerprints] = {}
    """What it wrote in each file that it changed."""
    removed: dict[str, Fingerprints] = {}
    """What it took out of each."""
    origin: Origin = "thoughts"
