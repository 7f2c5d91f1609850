"""A person's word on a session. Each adds to the record, and destroys nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Retirement, Session
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import mentions
from thinkserver.thinking.projects.sharing import local_user
from thinkserver.thinking.reading.entries import SessionReader, masked
from thinkserver.thinking.reading.lookup import SessionId
from thinkserver.thinking.recording import standing, writing
from thinkserver.thinking.recording.conversation import ConnectionState
from thinkserver.thinking.recording.steps import Recorded, Step
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text.masking import mask
from thinkserver.thinking.text.wording import quoted


def note(
    journal: Journal,
    text: str,
    title: str | None = None,
    files: Sequence[str] = (),
    replaces: str | None = None,
) -> Recorded:
    """Their own decision. It is no step of the conversation that it may come from."""
    journal.refuse_if_off()
    if replaces is not None:
        with journal.look() as lookup:
            lookup.existing(replaces)
    own = journal.seen_by(replace(journal.scope, conversation=None), connection=ConnectionState())
    thought = _in_own_words(journal, text)
    return own.record(Step([thought], None, title, replaces, by_numbers=False, files=files))


def rename(journal: Journal, session_id: SessionId, title: str) -> None:
    title = mask(title) if journal.shared else title

    def change(edit: Edit, session: Session) -> None:
        edit.writer.describe(session.key, replace(session.about, title=title or None))

    _on_every_version(journal, session_id, change)


def conclude(journal: Journal, session_id: SessionId, text: str) -> None:
    """If the session ends on a conclusion, `text` supersedes that."""
    said = _in_own_words(journal, text)
    said = masked(said) if journal.shared else said
    files = mentions.of_thoughts([said], journal.scope)

    def change(edit: Edit, session: Session) -> None:
        reading = SessionReader(edit.writer, session)
        number = reading.entry(session.last).thought.number + 1
        thought = replace(said, number=number, total=number, next_needed=False)
        if old := reading.conclusion() if session.standing.concluded else None:
            thought.is_revision, thought.revises = True, old.thought.number
            thought.branch = old.thought.side_branch
        tail = edit.tail(session.address, session.token)
        assert tail is not None
        writing.append(edit, tail, [thought], files)

    _on_every_version(journal, session_id, change)


def retire(journal: Journal, session_id: SessionId, by: SessionId | None = None) -> None:
    author = _person(journal)

    def change(edit: Edit, session: Session) -> None:
        new = None if by is None else edit.existing(by)
        if new and new.key == session.key:
            raise InvalidInputError("A session cannot take its own place.")
        if new and new.about.retirement:
            name = quoted(new.name)
            raise InvalidInputError(f"{name} is retired, and so takes no other's place.")
        _restate(edit, session, Retirement(clock.now(), author, new.token if new else None))
        if new:
            standing.link(edit.writer, session.link_end, new.link_end)

    _on_every_version(journal, session_id, change)


def reinstate(journal: Journal, session_id: SessionId) -> None:
    author = _person(journal)

    def change(edit: Edit, session: Session) -> None:
        if session.about.retirement is None:
            raise InvalidInputError(f"The session {quoted(session.name)} is not retired.")
        _restate(edit, session, Retirement(clock.now(), author, undoes=True))

    _on_every_version(journal, session_id, change)


def _on_every_version(
    journal: Journal, session_id: SessionId, change: Callable[[Edit, Session], None]
) -> None:
    with journal.edit() as edit:
        edit.locked(edit.existing(session_id))
        session, *others = edit.versions(edit.existing(session_id))
        change(edit, session)
        for version in others:
            with suppress(InvalidInputError):  # such as that this one is not retired
                change(edit, version)


def _in_own_words(journal: Journal, text: str) -> Thought:
    if not text.strip():
        raise InvalidInputError("The text is empty, so nothing was recorded.")
    return Thought(text.strip(), 1, 1, by_hand=True, author=_person(journal))


def _person(journal: Journal) -> str:
    return journal.scope.user or local_user(journal.scope.project)


def _restate(edit: Edit, session: Session, word: Retirement) -> None:
    """The new word takes the place of the last one, and of the link that came with that."""
    about = session.about
    if about.retirement and about.retirement.successor:
        standing.unlink(edit.writer, session.token, about.retirement.successor)
    edit.writer.describe(session.key, replace(about, retirements=(*about.retirements, word)))
    standing.restate(edit.writer, session.token)
