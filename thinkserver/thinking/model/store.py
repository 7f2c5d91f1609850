"""What the rules need from a store. Each engine writes its own SQL behind these Protocols.

An engine keeps rows and finds them again. It decides nothing: what a thought revises, where it
forks and what still stands are worked out in this package. tests/stores holds every engine to
what is written here.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import msgspec

from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import About, Branch, Session, State
from thinkserver.thinking.model.thought import Thought

FILE_NAME = "thinkserver.db"
"""Of a store in a folder. The names of its other files are this, a hyphen and more."""

FINISH_ERASING = "To finish the erasure, run: thinkserver prune --older-than 9999w --yes"

Place = tuple[int, int]
"""A session's key and a position in it. In the word index, position 0 is the title."""


class Repository(msgspec.Struct, frozen=True):
    """The sessions of `home`, and those of `projects` that have one of `checkouts` or none."""

    name: str
    """The same from each of its work trees."""
    home: str | None
    projects: tuple[str, ...]
    checkouts: tuple[int, ...] | None = None
    """None admits any."""


class ConversationKey(msgspec.Struct, frozen=True):
    """A writer whose place is kept in the store: a conversation, or a client of many replicas."""

    user: str
    id: str


class SessionQuery(msgspec.Struct, frozen=True, kw_only=True):
    """A field that is None narrows nothing."""

    project: str | None = None
    within: Repository | None = None
    trashed: bool = False
    keys: Collection[int] | None = None
    name: str | None = None
    prefix: str | None = None
    """Of the name, in either case."""
    folded_name: str | None = None
    author: str | None = None
    state: State | None = None
    """A replaced session counts as neither concluded nor unfinished."""
    visitor: ConversationKey | None = None
    """Those that it wrote to, and in the order of its own last writes."""
    before: int | None = None
    """A recency."""
    limit: int | None = None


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
    settled: bool
    """`path` starts at the work tree's root. Otherwise it may be the end of one, or no file."""


class NewSession(msgspec.Struct, frozen=True):
    project: str
    name: str
    token: str
    checkout: int | None = None
    owner: str | None = None
    conversation: str | None = None
    about: About = About()


class Tail(msgspec.Struct):
    """The end of a session: all that an ordinary step needs to know of it."""

    key: int
    last: int = 0
    serial: int = 0
    """That of its last thought."""


class Reader(Protocol):
    """One snapshot. Branches go by their names as sent, `main` among them."""

    def sessions(self, query: SessionQuery) -> list[Session]:
        """Latest first."""

    def projects(self) -> dict[str, int]:
        """How many live sessions each project has, latest first."""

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

    def mentions(self, session: int) -> list[Mention]:
        """In the order of their paths."""

    def mentions_near(self, path: str, repository: Repository) -> list[Mention]:
        """The settled ones at or below `path`, and every unsettled one. "" is the root."""

    def checkouts(self, ties: Collection[str]) -> list[Checkout]:
        """Those whose project, origin, main folder or clone_id is one of `ties`."""

    def projects_without_checkout(self) -> list[str]:
        """Those where release 1.0.0, which knows of no checkouts, has begun a session."""

    def was_inherited(self, project: str, name: str) -> bool: ...

    def version(self) -> str:
        """Cheap, and different after every change."""

    def recorded_after(self, cursor: str | None) -> tuple[list[Place], str]:
        """Some of the thoughts since `cursor`, and the cursor to go on from. None means now.

        Following the cursors gives every thought once, and those of one session in order.
        """


class Writer(Reader, Protocol):
    """One transaction. It sees its own changes, and keeps all of them or none."""

    def tail(self, project: str, name: str) -> Tail | None:
        """Of the live session. Until the commit, nobody else changes or creates one so named."""

    def create(self, session: NewSession) -> Tail:
        """Follow `tail`, which found none, and append to it before the commit."""

    def append(self, tail: Tail, rows: Sequence[Row]) -> None:
        """Make the session the latest, and move `tail` on. Every thought has a timestamp."""

    def save_branches(self, session: int, branches: Collection[Branch]) -> None: ...

    def describe(self, session: int, about: About) -> None: ...

    def add_mentions(self, mentions: Collection[Mention]) -> None:
        """Those that are there already are passed over."""

    def drop_unsettled(self, session: int, paths: Collection[str]) -> None: ...

    def visit(self, visitor: ConversationKey, tail: Tail) -> None: ...

    def save_checkout(self, checkout: Checkout) -> int:
        """Over the row of its key, if it has one. Returns the key."""

    def mark_inherited(self, project: str, name: str) -> None: ...

    def trash(self, session: int) -> None:
        """In memory nobody could restore it, so there it is erased."""

    def restore(self, session: int, name: str) -> None: ...

    def erase(self, session: int) -> None:
        """Follow the commit with `Store.scrub`."""


class IndexSize(msgspec.Struct, frozen=True):
    sessions: int
    thoughts: int
    terms: int
    oldest: int
    newest: int
    """This and `oldest` are session keys."""


class WordIndex(Protocol):
    """`words.document` of each thought and title. It may hold more than the repository does."""

    def size(self) -> IndexSize: ...

    def holding(self, terms: Sequence[str], limit: int, session: int | None = None) -> list[Place]:
        """The places that have all the terms, highest first. The work is bounded by `limit`."""

    def holding_each(self, terms: Sequence[str], limit: int) -> Iterable[list[Place]]:
        """`holding` of each term alone, in turn. Over a network it is one question."""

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
        """The repository's index, up to date. It never needs the store's write lock."""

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
