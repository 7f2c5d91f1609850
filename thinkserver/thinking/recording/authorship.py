"""Erase one person from a store that several share.

A session that is all theirs goes whole. One that others wrote in too is erased and written anew
under its token, with a blank in the place of each of that person's thoughts. So no position moves,
the others' revisions and forks mean what they did, and the old words leave the index as those of
any erased session do.
"""

from typing import NamedTuple

from msgspec.structs import replace

from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import DEFAULT_SESSION, About, Session
from thinkserver.thinking.model.store import NewSession, Reader, SessionQuery
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects.mentions import still_named
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.recording import removal, standing, writing
from thinkserver.thinking.recording.writing import Edit

ERASED = "[erased]"
"""In the place of a text, and of its author."""


class Share(NamedTuple):
    """A person's part in a session. It may be only that they began or retired it."""

    session: Session
    thoughts: int

    @property
    def is_whole(self) -> bool:
        return self.thoughts == self.session.count


def shares(reader: Reader, author: str) -> list[Share]:
    """The sessions that a person had a part in, trashed ones too."""
    counts = reader.thoughts_by(author)
    return [
        Share(session, counts.get(session.key, 0))
        for session in reader.sessions(SessionQuery(trashed=None))
        if session.key in counts
        or author in (session.about.author, *(it.author for it in session.about.retirements))
    ]


def blank_unchanged(edit: Edit, seen: Session, author: str) -> bool:
    """As `removal.erase_unchanged`, of their part alone."""
    if (session := removal.unchanged(edit, seen)) is None:
        return False
    writer = edit.writer
    sent = (entry.thought for entry in SessionReader(writer, session).entries())
    thoughts = [_blank(it) if (it.author or session.about.author) == author else it for it in sent]
    files = still_named(writer.mentions(session.key), [it.text for it in thoughts])
    links, code = writer.links(session.token), edit.code(session)
    writer.erase(session.key)
    removal.bury(edit, session)
    kept = {name: getattr(session, name) for name in NewSession.__struct_fields__}
    kept |= {"name": _free_name(edit, session, author), "about": _without(session.about, author)}
    if session.about.author == author:
        kept |= {"owner": None, "conversation": None}
    tail = writer.create(NewSession(**kept))
    for link in links:
        writer.save_link(link)
    named = {it.path: it.resolved for it in files}
    writing.put(edit, tail, replace(code, thoughts=thoughts), named)
    writer.backdate(tail.key, session.recency)
    if session.trashed_at:
        writer.trash(tail.key)
    standing.restate(writer, session.token)
    return True


def _blank(thought: Thought) -> Thought:
    """Only what other thoughts depend on is left. It concludes nothing, so it is never recalled."""
    return Thought(
        ERASED,
        thought.number,
        thought.total,
        next_needed=True,
        is_revision=thought.is_revision,
        revises=thought.revises,
        branch_from=thought.branch_from,
        branch=thought.branch,
        branch_status=thought.branch_status,
        rewinds=thought.rewinds,
        author=ERASED,
        timestamp=thought.timestamp,
    )


def _without(about: About, author: str) -> About:
    words = [replace(it, author=ERASED) if it.author == author else it for it in about.retirements]
    about = replace(about, retirements=tuple(words))
    if about.author == author:
        return replace(about, title=None, author=ERASED, git_branch=None)
    return about


def _free_name(edit: Edit, session: Session, author: str) -> str:
    """Its own, unless that holds the person's, or has been taken since it went to the trash."""
    their_default = Scope(edit.scope.project, author).stored_name(DEFAULT_SESSION)

    def is_taken(name: str) -> bool:
        tails = edit.writer.tails(session.address._replace(name=name))
        return any(tail.repository == session.repository for tail in tails)

    wanted = "shared" if session.name == their_default else session.name
    return writing.free_name(wanted, "kept", is_taken)
