"""The one path that writes thoughts, whether a tool, a person, a file or a copy brings them."""

import os
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Contents, Session
from thinkserver.thinking.model.standing import with_rewind
from thinkserver.thinking.model.store import Mention, NewSession, Row, SessionQuery, Tail, Writer
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH, Thought
from thinkserver.thinking.projects.repository import register
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.evidence import Evidence
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording.edits import add_lines
from thinkserver.thinking.recording.outline import Outline, Placed
from thinkserver.thinking.recording.standing import link_as_in, restate

_CONVERSATION_SECONDS = 90 * 86_400
_SESSIONS_BETWEEN_SWEEPS = 100


class Edit(Lookup):
    """A scope's view of one write transaction."""

    def __init__(self, writer: Writer, scope: Scope, here: Checkout) -> None:
        self.reader = self.writer = writer
        self.scope = scope
        self.here = here

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.writer, None)  # git never runs inside a write

    def tail(self, address: Address, token: str | None = None) -> Tail | None:
        """Of the live session there, which no other writer then changes.

        A `token` that the caller has met before spares the question which repository this is, but
        a login never reaches beyond its own.
        """
        tails = self.writer.tails(address)
        for tail in (it for it in tails if it.token == token):
            if not self.scope.logged_in or tail.repository in self.repository:
                return tail
        return next((tail for tail in tails[::-1] if tail.repository in self.repository), None)

    def locked(self, session: Session) -> Session | None:
        """As it is now, in the trash too. No other writer then changes it."""
        self.writer.tails(session.address)
        found = self.writer.sessions(SessionQuery(keys=[session.key], trashed=None))
        return found[0] if found else None

    def session_of(self, tail: Tail) -> Session:
        (session,) = self.writer.sessions(SessionQuery(keys=[tail.key]))
        return session

    def free_address(self, project: str, name: str, mark: str = "") -> Address:
        return Address(project, free_name(name, mark, lambda it: self.tail(Address(project, it))))

    @cached_property
    def own_repository(self) -> int:
        key = register(self.writer, self.here)
        self.repository = tuple(sorted({*self.repository, key}))
        return key


def begin(
    edit: Edit, address: Address, about: About, token: str | None = None, **more: Any
) -> Tail:
    """A session at a free address, with `more` of a `NewSession`. `append` before the commit."""
    token = token if token and not edit.with_token(token) else os.urandom(10).hex()
    tail = edit.writer.create(NewSession(edit.own_repository, *address, token, about=about, **more))
    if tail.key % _SESSIONS_BETWEEN_SWEEPS == 0:
        edit.writer.forget_conversations(clock.ago(_CONVERSATION_SECONDS))
    return tail


def put(edit: Edit, tail: Tail, contents: Contents, named: Mapping[str, bool]) -> Session:
    """Add to a session what a file, a repository or another store has for it.

    `named` is as the `files` of `append`, besides those of `contents`.
    """
    files = {**named, **dict.fromkeys(contents.files, True)}
    edit.writer.add_mentions([Mention(tail.key, *each) for each in files.items()])
    if contents.thoughts:
        append(edit, tail, contents.thoughts, {})
    add_lines(edit.writer, tail.key, contents.lines, contents.removed)
    link_as_in(contents, edit.writer, edit, edit.session_of(tail).link_end)
    return edit.session_of(tail)


def append(
    edit: Edit, tail: Tail, thoughts: Sequence[Thought], files: Mapping[str, bool]
) -> Placed:
    """Sets each timestamp that is unset, and returns the last thought's place.

    `files` says of each name whether it is a path from the root already.
    """
    writer, outline = edit.writer, Outline(edit.writer, tail)
    rows, changes_standing = [], tail.concluded
    for thought in thoughts:
        thought.timestamp = thought.timestamp or clock.now()
        placed = outline.add(thought)
        rows.append(placed.row)
        changes_standing |= bool(placed.row.revises or thought.branch_status or thought.concludes)
    writer.append(tail, rows)
    if outline.changed_branches:
        writer.save_branches(tail.key, outline.changed_branches.values())
    if files:
        writer.add_mentions([Mention(tail.key, *each) for each in files.items()])
    if changes_standing:
        for row in rows:
            if row.thought.rewinds and row.revises:
                _rewind(edit, tail, row.revises, row)
        restate(writer, tail.token)
        tail.concluded = True  # or may be: the next `append` works it out again
    return placed


def backdate(edit: Edit, tail: Tail, timestamp: str) -> None:
    """History goes below all that was recorded here, in the order of its own times."""
    seconds = int(clock.parse(timestamp).timestamp())
    edit.writer.backdate(tail.key, min(-1, seconds * 10_000 + tail.key % 10_000 - 10**15))


def free_name(name: str, mark: str, holder_of: Callable[[str], object]) -> str:
    """The name, else the name with the mark, else that with a number.

    A model may call every problem "plan", and each try asks the store. So the number is found by
    doubling and halving.
    """
    stem = "-".join(filter(None, [name[: MAX_NAME_LENGTH - 20], mark]))
    for plain in dict.fromkeys([name, stem]):
        if not holder_of(plain):
            return plain

    def is_free(number: int) -> bool:
        return not holder_of(f"{stem}-{number}")

    free = next(filter(is_free, (2**power for power in count(1))))
    return f"{stem}-{bisect_left(range(free), True, lo=free // 2 + 1, key=is_free)}"


def _rewind(edit: Edit, tail: Tail, first: int, again: Row) -> None:
    """The abandoned steps take their verdicts on branches with them."""
    session = edit.session_of(tail)
    rewound = with_rewind(session.standing, first, again.position)
    session = replace(session, standing=replace(session.standing, rewound=rewound))
    edit.writer.save_standing(tail.key, session.standing)
    reading = SessionReader(edit.writer, session)
    for branch in reading.branches():
        if branch.head >= first and branch.status != "open":
            verdicts = (
                entry.thought.branch_status
                for entry in reading.entries(branch.first, branch.head, newest_first=True, chars=0)
                if entry.thought.branch == branch.name
                and not first <= entry.position < again.position
            )
            status = next(filter(None, verdicts), "open")
            edit.writer.save_branches(tail.key, [replace(branch, status=status)])
