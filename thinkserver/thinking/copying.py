"""Carry sessions from one store into another."""

from msgspec.structs import replace

from thinkserver.thinking import checkout, recording, repository
from thinkserver.thinking.project import stored_project
from thinkserver.thinking.reading import SessionReader
from thinkserver.thinking.session import Session
from thinkserver.thinking.store import NewSession, Visitor, Writer


def move_onto(target: Writer, source: Writer, session: Session) -> None:
    """If the target has a session of that name, this one is taken for its continuation."""
    tail = target.tail(session.project, session.name)
    if tail is None:
        key = repository.register(target, checkout.inspect(stored_project(session.project)))
        names = session.project, session.name, session.token
        tail = target.create(
            NewSession(*names, key, session.owner, session.conversation, session.about)
        )
    thoughts = [entry.thought for entry in SessionReader(source, session).entries()]
    recording.append(target, tail, thoughts)
    target.add_mentions([replace(each, session=tail.key) for each in source.mentions(session.key)])
    if session.conversation:
        target.visit(Visitor(session.about.author or "", session.conversation), tail)
    source.erase(session.key)
