"""A person's word on a session. Each adds to the record, and destroys nothing."""

from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import Retirement, Session
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import SessionId
from thinkserver.thinking.recording import standing, writing
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text.wording import quoted


def in_own_words(text: str, author: str) -> Thought:
    if not text.strip():
        raise InvalidInputError("The text is empty, so nothing was recorded.")
    return Thought(text.strip(), 1, 1, by_hand=True, author=author)


def rename(edit: Edit, session: Session, title: str) -> None:
    edit.writer.describe(session.key, replace(session.about, title=title or None))


def conclude(edit: Edit, session: Session, said: Thought, files: dict[str, bool]) -> None:
    """If the session ends on a conclusion, `said` supersedes that."""
    reading = SessionReader(edit.writer, session)
    number = reading.entry(session.last).thought.number + 1
    thought = replace(said, number=number, total=number, next_needed=False)
    old = reading.conclusion() if session.standing.concluded else None
    if old:
        thought.is_revision, thought.revises = True, old.thought.number
        thought.branch = old.thought.side_branch
    tail = edit.tail(session.address, session.token)
    assert tail is not None
    writing.append(edit, tail, [thought], files)


def retire(edit: Edit, session: Session, author: str, by: SessionId | None) -> None:
    new = None if by is None else edit.existing(by)
    if new and new.key == session.key:
        raise InvalidInputError("A session cannot take its own place.")
    if new and new.about.retirement:
        raise InvalidInputError(f"{quoted(new.name)} is retired, and so takes no other's place.")
    _note(edit, session, Retirement(clock.now(), author, new.token if new else None))
    if new:
        standing.link(edit.writer, session.link_end, new.link_end)


def reinstate(edit: Edit, session: Session, author: str) -> None:
    if session.about.retirement is None:
        raise InvalidInputError(f"The session {quoted(session.name)} is not retired.")
    _note(edit, session, Retirement(clock.now(), author, undoes=True))


def _note(edit: Edit, session: Session, word: Retirement) -> None:
    """The new word takes the place of the last one, and of the link that came with that."""
    about = session.about
    if about.retirement and about.retirement.successor:
        standing.unlink(edit.writer, session.token, about.retirement.successor)
    edit.writer.describe(session.key, replace(about, retirements=(*about.retirements, word)))
    standing.restate(edit.writer, session.token)
