"""What the reader of a source is asked for, and what it gives."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from thinkserver.thinking.model.session import Contents, Origin
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH, Thought
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text.wording import visible

_MOST_SEEN = 64
_LONGEST_PART = 100_000


class Followed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the person asked for. This and the next two are stored as JSON."""

    since: str | None = None
    """For commits: a date, or the commit after which to begin."""
    folders: tuple[str, ...] = ()
    finds_folders: bool = False
    asked_at: str = ""


class Walk(msgspec.Struct, frozen=True):
    """A stretch of history that is yet to be read, newest first."""

    ahead: list[str]
    behind: list[str]
    """The commits that other walks began at."""
    room: int | None
    """For so many more that give reasons."""
    looked_at: int = 0
    failures: int = 0
    """How often git ran out of time for their patches."""


class Progress(msgspec.Struct):
    """How far one clone has read."""

    basis: str = ""
    """What it was asked for, and how much history it had. If that changes, it begins again."""
    seen: list[str] = []
    """The HEADs, or the states of the records, that it has met."""
    walks: list[Walk] = []

    def see(self, *marks: str) -> None:
        self.seen = [*self.seen, *marks][-_MOST_SEEN:]


class Asked(msgspec.Struct):
    """What a source's reader is given. It moves `progress` past each portion that it yields."""

    folder: Path
    followed: Followed
    progress: Progress
    is_shared: bool
    is_in_passing: bool
    """An agent waits."""
    look: Callable[[], AbstractContextManager[Lookup]]


class Found(msgspec.Struct):
    """A decision as a source has it."""

    origin: Origin
    name: str
    version: str
    identity: str
    """Tells it from every other version."""
    keys: list[str]
    """The first is the source of one that is new."""
    former_keys: list[str]
    """The sources that release 2.0.0 may have given it. They are looked for, and never stored."""
    contents: Contents = Contents([])
    named: dict[str, bool] = {}
    """Files that its text names, as `mentions.named_in` gives them."""
    replaces: "list[Found]" = []


class Portion(msgspec.Struct):
    """One transaction's worth."""

    found: list[Found]
    passed_over: dict[str, str] = {}
    """Why, by the name of a file."""


def as_thoughts(parts: list[tuple[str, str]], when: str, *, is_open: bool = False) -> list[Thought]:
    """Each part is the name of an option that was rejected, if it is one, and its text."""
    parts = [part for part in parts if any(part)]
    return [
        Thought(
            text[:_LONGEST_PART] or "Not chosen.",
            number,
            len(parts),
            next_needed=is_open or number < len(parts),
            branch=visible(option)[:MAX_NAME_LENGTH] or None,
            branch_status="rejected" if option else None,
            timestamp=when,
        )
        for number, (option, text) in enumerate(parts, 1)
    ]
