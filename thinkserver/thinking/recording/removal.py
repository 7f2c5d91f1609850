"""The trash, and erasing."""

from collections.abc import Iterator, Sequence

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import ANY_SOURCE, Address, Session
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import standing
from thinkserver.thinking.recording.writing import Edit, spare_names
from thinkserver.thinking.text.wording import quoted

_THOUGHTS_IN_A_TRANSACTION = 2000
_SESSIONS_IN_A_TRANSACTION = 200
"""Each may take a lock, of which PostgreSQL has room for a few thousand in all."""


def to_clear(lookup: Lookup, address: Address | None, owner: str | None) -> list[Session]:
    """With an `owner`, also the project's sessions with chosen names or ones generated for it.

    Another window's unnamed thoughts are not this caller's to clear.
    """
    if owner is None:
        return list(filter(None, [lookup.find(address)]))
    found = lookup.sessions(project=lookup.scope.project.name, without_source=ANY_SOURCE)
    own = (it for it in found if it.owner in (None, owner) or it.address == address)
    return list(filter(lookup.scope.may_remove, own))


def trash(edit: Edit, session: Session) -> None:
    _check_is_own(edit.scope, session)
    set_aside(edit, session)


def set_aside(edit: Edit, session: Session) -> None:
    """Into the trash, whoever's it is."""
    replaced = standing.bridge(edit.writer, session)  # a store in memory has no trash
    edit.writer.trash(session.key)
    for token in replaced:
        standing.restate(edit.writer, token)


def restore(edit: Edit, session: Session) -> str:
    """Returns the name that it now has."""
    _check_is_own(edit.scope, session)
    free = edit.free_address(session.project, spare_names(session.name, "restored"))
    now = edit.locked(session)
    if now is None or now.trashed_at is None:
        raise InvalidInputError(f"The session {quoted(session.name)} has just left the trash.")
    edit.writer.restore(session.key, free.name)
    standing.restate(edit.writer, session.token)
    return free.name


def erase_unchanged(edit: Edit, seen: Session, *, for_good: bool = True) -> bool:
    """A person agreed to erase what they were shown, and not what it has become since.

    `for_good` keeps a followed source from bringing it back.
    """
    now = edit.locked(seen)
    if now is None or _as_shown(now) != _as_shown(seen):
        return False
    replaced = standing.bridge(edit.writer, now)
    edit.writer.erase(seen.key)
    if now.source and for_good and not now.trashed_at:
        edit.writer.bury(now.repository, now.source)
        for version in edit.sessions(source=now.source, trashed=True):
            edit.writer.erase(version.key)
    for token in replaced:
        standing.restate(edit.writer, token)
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


def _as_shown(session: Session) -> tuple[str, int, bool]:
    return session.token, session.last, session.trashed_at is None


def _check_is_own(scope: Scope, session: Session) -> None:
    if not scope.may_remove(session):
        raise InvalidInputError(f"The session {quoted(session.name)} is another user's.")
