"""What the rules need from a store. Each engine writes its own SQL behind these Protocols.

An engine keeps rows and finds them again. It decides nothing: what a thought revises, where it
forks and what still stands are worked out in this package. tests/stores holds every engine to
what is written here.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import (
    About,
    Address,
    Branch,
    Fingerprints,
    Link,
    Origin,
    Session,
    Standing,
    State,
)
from thinkserver.thinking.model.thought import Thought

FILE_NAME = "thinkserver.db"
"""Of a store in a folder. The names of its other files are this, a hyphen and more."""

FINISH_ERASING = "To finish the erasure, run: thinkserver prune --older-than 9999w --yes"

Place = tuple[int, int]
"""A session's key and a position in it. In the word index, position 0 is the name and title."""


Repository = tuple[int, ...]
"""The keys of a repository's rows: one, unless clones were joined after each had sessions."""


class ConversationKey(NamedTuple):
    """Whose place is kept in the store: a host's conversation, or a client with no one process."""

    user: str
    id: str


class SessionQuery(msgspec.Struct, frozen=True, kw_only=True):
    """A field that is None narrows nothing."""

    project: str | None = None
    within: Repository | None = None
    trashed: bool | None = False
    keys: Collection[int] | None = None
    tokens: Collection[str] | None = None
    name: str | None = None
    prefix: str | None = None
    """Of the name, in either case."""
    folded_name: str | None = None
    author: str | None = None
    states: Collection[State] | None = None
    origins: Collection[Origin] | None = None
    sources: Collection[str] | None = None
    delegated: bool | None = None
    """A sub-agent began it. The id of its conversation is its parent's, a slash and its own."""
    written_by: ConversationKey | None = None
    """Those that it wrote to, and in the order of its own last writes."""
    before: int | None = None
    """A recency."""
    limit: int | None = None

    @property
    def is_narrow(self) -> bool:
        """It names its sessions, so no list of them need be walked."""
        return (self.keys, self.tokens, self.name, self.folded_name, self.sources) != (None,) * 5


class Row(msgspec.Struct):
    """A thought as it is stored."""

    position: int
    thought: Thought
    revises: int | None = None
    serial: int = 0
    """The store gives it. It grows across all sessions, and is never used again."""


class Revision(msgspec.Struct, frozen=True):
    position: int
    revises: int
    branch: str | None
    branch_status: str | None


class Mention(msgspec.Struct, frozen=True):
    """A file that a session names."""

    session: int
    path: str
    resolved: bool
    """`path` starts at the work tree's root. Otherwise it may be the end of one, or no file."""


class NewSession(msgspec.Struct, frozen=True):
    repository: int
    project: str
    name: str
    token: str
    owner: str | None = None
    conversation: str | None = None
    origin: Origin = "thoughts"
    source: str | None = None
    version: str | None = None
    about: About = About()


class Tail(msgspec.Struct):
    """The end of a session: all that an ordinary step needs to know of it."""

    key: int
    repository: int
    token: str
    concluded: bool = False
    last: int = 0
    serial: int = 0
    """That of its last thought."""


class Reader(Protocol):
    """One snapshot. Branches go by their names as sent, `main` among them."""

    def sessions(self, query: SessionQuery) -> list[Session]:
        """Latest first."""

    def projects(self) -> dict[str, int]:
        """How many live sessions, less commits, each project has, latest first."""

    def repositories(self) -> Repository:
        """All of them."""

    def choices(self) -> dict[int, str]:
        """By repository, the URL of the shared store chosen for it. A shared store has none."""

    def rows(self, session: int, start: int, stop: int, chars: int | None = None) -> list[Row]:
        """Positions `start` to `stop`, both included. With `chars`, texts may be cut to that."""

    def last_concluding(self, session: int, before: int) -> int | None:
        """The position of the latest earlier thought that asked for no next one."""

    def revisions(self, session: int, start: int, stop: int) -> list[Revision]:
        """The thoughts that revise any of these positions, in the order recorded."""

    def numbered(self, session: int, number: int) -> dict[str | None, int]:
        """For each branch, the position of its latest thought with that number. In that order."""

    def branches(self, session: int, name: str | None = None) -> list[Branch]:
        """All of them in order of appearance, or the one of that name."""

    def branch_names(self, session: int, after: int, *, forked_only: bool) -> list[str]:
        """The branches used past a position, in order of appearance."""

    def thoughts_by(self, author: str) -> dict[int, int]:
        """How many each session has. One with no author is its session's. It reads all of them."""

    def mentions(self, session: int) -> list[Mention]:
        """In the order of their paths."""

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        """The resolved ones at or below `path`, and all the others. "" is the root."""

    def lines(self, session: int, *, removed: bool = False) -> dict[str, Fingerprints]:
        """What it wrote in each file that it changed, or took out, in the order of their paths."""

    def on_file(
        self, path: str, within: Repository | None, limit: int, any_of: Fingerprints | None = None
    ) -> dict[int, Fingerprints]:
        """The live sessions that name or changed it, last begun first, and what each wrote.

        With `any_of`, only those that wrote one of these lines there, or wrote none at all.
        """

    def authors(self, lines: Collection[int], within: Repository | None) -> dict[int, int]:
        """For each line, one live session that wrote it, in any file. With how many each has."""

    def links(self, token: str) -> list[Link]:
        """Those with this session at either end, in the order of their making."""

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        """Those whose project, origin, main folder or clone id is one of `ties`, oldest first."""

    def conversation(self, key: ConversationKey) -> str | None:
        """What `save_conversation` was given. A writer holds off other writers of it."""

    def attention(self, key: ConversationKey) -> str | None:
        """What `save_attention` was given. It lies apart from what every step writes."""

    def told(self, key: ConversationKey) -> set[int]:
        """The keys of the sessions that this conversation's context holds."""

    def followed(self, repository: Repository, place: str) -> dict[str, str]:
        """What `save_followed` was given, by its kind."""

    def is_followed(self, repository: Repository, kind: str) -> bool:
        """From any place."""

    def aliases(self, repository: Repository, keys: Collection[str]) -> dict[str, str]:
        """The source that each key stands for, if `save_aliases` was given it."""

    def is_buried(self, repository: Repository, source: str) -> bool:
        """Whether a session from that source was erased. `removal` makes one of a token too."""

    def was_inherited(self, project: str, name: str) -> bool: ...

    def version(self) -> str:
        """Cheap, and different after every change."""

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        """Some of the thoughts since `cursor`, and the cursor to go on from. None means now.

        Following the cursors gives every thought once, and those of one session in order.
        """


class Writer(Reader, Protocol):
    """One transaction. It sees its own changes, and keeps all of them or none."""

    def tails(self, address: Address) -> list[Tail]:
        """Of each repository's live session there, oldest first.

        Until the commit, nobody else changes or creates a session at that address.
        """

    def create(self, session: NewSession) -> Tail:
        """Follow `tails`, and append to it before the commit."""

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        """Make the session the latest, and move `tail` on. Every thought has a timestamp."""

    def save_branches(self, session: int, branches: Collection[Branch]) -> None: ...

    def describe(self, session: int, about: About) -> None: ...

    def save_standing(self, session: int, standing: Standing) -> None: ...

    def save_link(self, link: Link) -> None:
        """One that is there already is passed over."""

    def drop_link(self, link: Link) -> None: ...

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        """Those that are there already are passed over."""

    def save_lines(
        self, session: int, path: str, lines: Fingerprints, removed: Fingerprints
    ) -> None:
        """In place of those that it had there. The path becomes a resolved mention."""

    def drop_unresolved(self, session: int, paths: Collection[str]) -> None: ...

    def visit(self, key: ConversationKey, session: int) -> None:
        """Make it the session that this conversation wrote to last."""

    def save_conversation(self, key: ConversationKey, state: str) -> None: ...

    def save_attention(self, key: ConversationKey, state: str) -> None: ...

    def save_told(self, key: ConversationKey, sessions: Collection[int], *, anew: bool) -> None:
        """Add to what `told` gives, or `anew` replace it. They count as recalled now."""

    def forget_conversations(self, before: str) -> None:
        """The states, the attentions and what was told, that were last saved before this time."""

    def create_repository(self) -> int: ...

    def save_choice(self, repository: int, url: str | None) -> None:
        """A shared store refuses, since a choice is one person's."""

    def save_checkout(self, checkout: Checkout) -> None:
        """Over the row of its key, if it has one."""

    def save_followed(self, repository: int, place: str, kind: str, state: str | None) -> None: ...

    def save_aliases(self, repository: int, keys: Collection[str], source: str) -> None:
        """One that is there already stays as it is."""

    def forget_aliases(self, repository: int, prefix: str) -> None:
        """Those that begin so, unless their source is buried."""

    def bury(self, repository: int, source: str) -> None: ...

    def backdate(self, session: int, recency: int) -> None:
        """It is below 0, or an erased session's, and holds until the next `append`."""

    def mark_inherited(self, project: str, name: str) -> None: ...

    def trash(self, session: int) -> None:
        """In memory nobody could restore it, so there it is erased."""

    def restore(self, session: int, name: str) -> None: ...

    def erase(self, session: int) -> None:
        """With its links, and its conversations' states. Follow the commit with `Store.scrub`."""


class IndexSize(msgspec.Struct, frozen=True):
    sessions: int
    thoughts: int
    terms: int
    oldest: int
    newest: int
    """This and `oldest` are session keys."""


class WordIndex(Protocol):
    """`words.document` of each live session's heading and thoughts."""

    def size(self) -> IndexSize: ...

    def holding(
        self, groups: Sequence[Sequence[str]], limit: int, session: int | None = None
    ) -> Iterable[list[Place]]:
        """For each group, the places with all its terms, highest first. `limit` bounds the work."""

    def documents(self, places: Collection[Place]) -> dict[Place, str]: ...

    def session_lengths(self, sessions: Collection[int]) -> dict[int, int]:
        """In terms."""


class StoreStatus(msgspec.Struct, frozen=True):
    engine: str
    location: str
    """Fit to print: it holds no password."""
    format: int
    exists: bool
    writable: bool
    size: int = 0
    """In bytes."""
    unfinished_erasure: bool = False
    """Erased text may still be in its files, until the next `Store.scrub`."""
    spares: tuple[str, ...] = ()
    """The files beside it whose thoughts have not joined it yet."""


class Store(Protocol):
    """Safe to share between threads. Whatever fails raises `StoreError`."""

    @property
    def folder(self) -> Path | None:
        """Where its files are, if it has any on this machine."""

    @property
    def shared(self) -> bool:
        """Other people's machines use it too."""

    @property
    def outage(self) -> str | None:
        """A clause that says where thoughts are going for now instead, and why."""

    def read(self, deadline: Deadline) -> AbstractContextManager[Reader]:
        """It waits for no writer, and creates no file."""

    def write(self, deadline: Deadline) -> AbstractContextManager[Writer]:
        """A commit is on the disk when it returns. `lock_wait` does not limit a wait for `scrub`.

        With a `lock_wait` of 0 it waits for nothing.
        """

    def words(
        self, repository: Repository, deadline: Deadline
    ) -> AbstractContextManager[WordIndex]:
        """The repository's index, as up to date as `deadline.catch_up` lets it be.

        It never needs the store's write lock.
        """

    def scrub(self, deadline: Deadline) -> None:
        """Clear what was erased out of every file and index, as far as the engine can.

        It also finishes what an earlier erasure left undone.
        """

    def status(self) -> StoreStatus:
        """Cheap. It creates no store, and waits for no lock."""

    def verify(self, deadline: Deadline) -> None:
        """Look through all of it for damage, and try writing. Raises what it finds."""

    def close(self) -> None:
        """Let go of files and connections. They are opened again if they are needed."""


def fold_name(name: str) -> str:
    """The same for two names that a model would take for one."""
    return "".join(name.casefold().replace("-", " ").replace("_", " ").split())


def derived_id(token: str, position: int) -> str:
    """A UUID for a thought that came with none: unique and stable without being stored."""
    return f"{token[:8]}-{token[8:12]}-4{token[12:15]}-8{token[15:18]}-{position:012x}"
