"""The trash, and erasing."""

from collections.abc import Iterator, Sequence

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import Address, Session
from thinkserver.thinking.model.store import Reader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import standing
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text.wording import quoted

_COPIED = "copy:"
"""Before a token, it names a copy of that session as a source."""
_THOUGHTS_IN_A_TRANSACTION = 2000
_SESSIONS_IN_A_TRANSACTION = 200
"""Each may take a lock, of which PostgreSQL has room for a few thousand in all."""


def to_clear(lookup: Lookup, address: Address | None, owner: str | None) -> list[Session]:
    """With an `owner`, also the project's sessions with chosen names or ones generated for it.

    Another window's unnamed thoughts are not this caller's to clear.
    """
    if owner is None:
        return list(filter(None, [lookup.find(address)]))
    found = lookup.sessions(project=lookup.scope.project.name, origins=["thoughts"])
    own = (it for it in found if it.owner in (None, owner) or it.address == address)
    return list(filter(lookup.scope.may_remove, own))


def trash(edit: Edit, session: Session) -> None:
    _check_is_own(edit.scope, session)
    standing.take_out(edit.writer, session, edit.writer.trash)


def restore(edit: Edit, session: Session) -> str:
    """Returns the name that it now has."""
    _check_is_own(edit.scope, session)
    free = edit.free_address(session.project, session.name, "restored")
    now = edit.locked(session)
    if now is None or now.trashed_at is None:
        raise InvalidInputError(f"The session {quoted(session.name)} has just left the trash.")
    edit.writer.restore(session.key, free.name)
    standing.restate(edit.writer, session.token)
    return free.name


def erase_unchanged(edit: Edit, seen: Session, for_good: bool) -> bool:
    """A person agreed to erase what they were shown, and not what it has become since.

    `for_good` keeps a followed source, and a teammate's copy, from bringing it back.
    """
    if (now := unchanged(edit, seen)) is None:
        return False
    for version in [now] if now.trashed_at else edit.versions(now, trashed=None):
        standing.take_out(edit.writer, version, edit.writer.erase)
    if for_good:
        bury(edit, now)
        if now.source and not now.trashed_at:
            edit.writer.bury(now.repository, now.source)
    return True


def unchanged(edit: Edit, seen: Session) -> Session | None:
    """Locked, unless it has changed since it was `seen`."""
    now = edit.locked(seen)
    return now if now and _as_shown(now) == _as_shown(seen) else None


def bury(edit: Edit, session: Session) -> None:
    """Only among several users. One person may want theirs back from a backup."""
    if edit.scope.user:
        edit.writer.bury(session.repository, _COPIED + session.token)


def is_buried(reader: Reader, token: str) -> bool:
    return reader.is_buried(reader.repositories(), _COPIED + token)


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


def _as_shown(session: Session) -> tuple[str, int, bool]:
    return session.token, session.last, session.trashed_at is None


def _check_is_own(scope: Scope, session: Session) -> None:
    if not scope.may_remove(session):
        raise InvalidInputError(f"The session {quoted(session.name)} is another user's.")
