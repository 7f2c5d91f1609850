"""The trash, and erasing."""

from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Address, Contents, Session
from thinkserver.thinking.model.store import SessionQuery, Writer
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import writing
from thinkserver.thinking.recording.writing import Change
from thinkserver.thinking.text.wording import quoted

_THOUGHTS_IN_A_TRANSACTION = 2000
_SESSIONS_IN_A_TRANSACTION = 200
"""Each may take a lock, of which PostgreSQL has room for a few thousand in all."""


def trash(writer: Writer, scope: Scope, session: Session) -> None:
    _check_is_own(scope, session)
    writing.reinstate(writer, scope, session)
    writer.trash(session.key)


def replace_session(writer: Writer, scope: Scope, address: Address, contents: Contents) -> Change:
    writer.tail(*address)  # holds off other writers
    if old := Lookup(writer, scope).at(address):
        if _holds(writer, old, contents):
            return Change(old, old)
        trash(writer, scope, old)
    return Change(old, writing.extend(writer, scope, address, contents).after)


def restore(writer: Writer, scope: Scope, name: str) -> tuple[Session, str] | None:
    """Bring back the newest copy. Returns it, and the name that it now has."""
    project = scope.project.name
    free = next(
        each for each in spare_names(name, "restored") if writer.tail(project, each) is None
    )
    copies = writer.sessions(SessionQuery(project=project, name=name, trashed=True))
    # A name has one live session at a time, so its copies were trashed in the order of their keys.
    session = max(copies, key=lambda copy: copy.key, default=None)
    if session is None:
        return None
    _check_is_own(scope, session)
    writer.restore(session.key, free)
    if session.concluded:
        writing.overturn(writer, scope, replace(session, name=free))
    return session, free


def erase_unchanged(writer: Writer, scope: Scope, seen: Session) -> bool:
    """A person agreed to erase what they were shown, and not what it has become since."""
    writer.tail(seen.project, seen.name)  # holds off other writers
    now = writer.sessions(SessionQuery(keys=[seen.key], trashed=seen.trashed_at is not None))
    if [(each.token, each.last) for each in now] != [(seen.token, seen.last)]:
        return False
    if seen.trashed_at is None:
        writing.reinstate(writer, scope, now[0])
    writer.erase(seen.key)
    return True


def in_portions(sessions: Sequence[Session]) -> Iterator[list[Session]]:
    """Each is one transaction, so that other writers get their turns in between."""
    portion: list[Session] = []
    thoughts = 0
    for session in sessions:
        portion.append(session)
        thoughts += session.count
        if thoughts >= _THOUGHTS_IN_A_TRANSACTION or len(portion) >= _SESSIONS_IN_A_TRANSACTION:
            yield portion
            portion, thoughts = [], 0
    if portion:
        yield portion


def _holds(writer: Writer, session: Session, contents: Contents) -> bool:
    about = replace(contents.about, author=session.about.author)
    if session.count != len(contents.thoughts) or about != session.about:
        return False
    pairs = zip(SessionReader(writer, session).entries(), contents.thoughts, strict=True)
    return all(entry.thought == thought for entry, thought in pairs)


def spare_names(name: str, mark: str) -> Iterator[str]:
    """The name, and then those to try if it is taken."""
    stem = f"{name[: MAX_NAME_LENGTH - 20]}-{mark}"
    yield from (name, stem)
    yield from (f"{stem}-{number}" for number in count(2))


def _check_is_own(scope: Scope, session: Session) -> None:
    if not scope.may_remove(session):
        raise InvalidInputError(f"The session {quoted(session.name)} is another user's.")
