"""Store what a file or a transcript holds. It takes nothing of the work tree's state today."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from thinkserver.thinking.model.session import Address, Contents, Session
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import removal, writing
from thinkserver.thinking.recording.steps import Change
from thinkserver.thinking.recording.writing import Edit

Mode = Literal["replace", "extend", "adopt", "follow"]
"""What becomes of a session of that name: it goes to the trash, or it is continued. `adopt` takes
another program's session once, and not again after it was cleared. `follow` also continues it."""


def may_adopt(lookup: Lookup, address: Address) -> bool:
    return not (lookup.reader.was_inherited(*address) or lookup.at(address))


def load(
    edit: Edit, address: Address, contents: Contents, files: Mapping[str, bool], mode: Mode
) -> Change:
    scope, tail = edit.scope, edit.tail(address)
    before = edit.session_of(tail) if tail else None
    if mode == "adopt" or (mode == "follow" and not before):
        if not may_adopt(edit, address):
            return Change(before, before)
        edit.writer.mark_inherited(*address)
    if before and mode == "replace":
        if _holds(edit, before, contents):
            contents = replace(contents, thoughts=[])
        else:
            removal.trash(edit, before)
            tail = None
    if tail is None:
        if not contents.thoughts:
            return Change(before, None)
        about = replace(contents.about, author=scope.user or contents.about.author)
        begun_by = {"conversation": scope.conversation, "origin": contents.origin}
        tail = writing.begin(edit, address, about, contents.token, **begun_by)
    for thought in contents.thoughts:
        thought.author = thought.author or scope.user
    writing.put(edit, tail, contents, files)
    if contents.thoughts and (key := scope.conversation_key):
        edit.writer.visit(key, tail.key)
    if contents.thoughts and mode == "follow" and (before is None or before.recency < 0):
        writing.backdate(edit, tail, contents.thoughts[-1].timestamp)
    return Change(before, edit.session_of(tail))


def _holds(edit: Edit, session: Session, contents: Contents) -> bool:
    def names(of: Contents) -> list[str | None]:
        return [end.name if end else None for end in (of.replaced_by, *of.replaces)]

    about = replace(contents.about, author=session.about.author)
    if session.count != len(contents.thoughts) or about != session.about:
        return False
    pairs = zip(SessionReader(edit.reader, session).entries(), contents.thoughts, strict=True)
    is_linked_alike = names(edit.links(session)) == names(contents)
    return is_linked_alike and all(entry.thought == thought for entry, thought in pairs)
