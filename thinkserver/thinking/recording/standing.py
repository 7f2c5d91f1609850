"""Work out a session's standing when it changes, and store it. `model.standing` has the rules."""

from binascii import crc32
from collections.abc import Callable

from msgspec.structs import replace

from thinkserver.thinking.model.session import Contents, Link, LinkEnd, Session, Standing
from thinkserver.thinking.model.standing import newest_successor, reached, state_of, with_token
from thinkserver.thinking.model.store import Reader, Writer
from thinkserver.thinking.reading.entries import SessionReader
from thinkserver.thinking.reading.lookup import Lookup

_UNKNOWN = "?"
"""Begins the stand-in token of a session that a file knew only by name."""


def restate(writer: Writer, token: str) -> None:
    """After a change to its thoughts, links, retirement or place. What it replaces follows."""
    earlier = [end.token for end in reached(writer, token, later=False)]
    for each in [token, *earlier]:
        if session := with_token(writer, each):
            standing = _with_conclusion(writer, session) if each == token else session.standing
            standing = replace(standing, successor=newest_successor(writer, each))
            standing = replace(standing, state=state_of(session.about, standing))
            if standing != session.standing:
                writer.save_standing(session.key, standing)


def link(writer: Writer, old: LinkEnd, new: LinkEnd) -> None:
    """The later word counts: where `old` had overturned `new`, that is taken back."""
    overturning = {old.token, *(end.token for end in reached(writer, old.token, later=False))}
    for other in writer.links(new.token) + writer.links(old.token):
        is_reversed = other.old.token == new.token and other.new.token in overturning
        if is_reversed or _stood_in_for(other, Link(old, new)):
            writer.drop_link(other)
    writer.save_link(Link(old, new))
    restate(writer, new.token)


def unlink(writer: Writer, old: str, new: str) -> None:
    for each in writer.links(old):
        if each.new.token == new:
            writer.drop_link(each)


def link_as_in(contents: Contents, writer: Writer, lookup: Lookup, own: LinkEnd) -> None:
    """Give a session the links that a file or another store has for it."""
    for end in contents.replaces:
        if old := _as_stored(lookup, end, own):
            link(writer, old, own)
    if contents.replaced_by and (new := _as_stored(lookup, contents.replaced_by, own)):
        link(writer, own, new)
    restate(writer, own.token)  # its links may have come before it, and so may a retirement


def known_by_name(name: str, holder: LinkEnd) -> LinkEnd:
    return LinkEnd(name, f"{_UNKNOWN}{holder.token}{crc32(name.encode()):08x}")


def take_out(writer: Writer, session: Session, remove: Callable[[int], None]) -> None:
    """Link what replaces it to what it replaced, before it goes: in memory there is no trash."""
    links = writer.links(session.token)
    earlier = [each.old for each in links if each.new.token == session.token]
    later = [each.new for each in links if each.old.token == session.token]
    for old in earlier if session.standing.conclusion else ():
        for new in later:
            writer.save_link(Link(old, new))
    remove(session.key)
    for old in earlier:
        restate(writer, old.token)


def _with_conclusion(reader: Reader, session: Session) -> Standing:
    reading = SessionReader(reader, session)
    position: int | None = session.last + 1
    while position and (position := reader.last_concluding(session.key, position)):
        if reading.stands(reading.entry(position)):
            break
    later = reading.entries(position + 1, newest_first=True, chars=0) if position else ()
    concluded = position is not None and not any(map(reading.stands, later))
    return replace(session.standing, conclusion=position, concluded=concluded)


def _as_stored(lookup: Lookup, end: LinkEnd, own: LinkEnd) -> LinkEnd | None:
    """A token counts only within the repository, so a file has no say over another's sessions."""
    has_token = end.token and not end.token.startswith(_UNKNOWN)
    session = lookup.with_token(end.token) if has_token else None
    if has_token and session is None:
        return end
    if session is None or session.repository not in lookup.repository:
        session = lookup.find(end.name)
    if session is None:
        return known_by_name(end.name, own)
    return None if session.token == own.token else session.link_end


def _stood_in_for(stored: Link, new: Link) -> bool:
    """One end of it was only a name, and that session has now come."""
    ends = ((stored.old, new.old), (stored.new, new.new))
    return stored != new and all(
        had.token == has.token or (had.token.startswith(_UNKNOWN) and had.name == has.name)
        for had, has in ends
    )
