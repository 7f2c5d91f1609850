"""Carry sessions from one store into another."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE
from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Contents, LinkEnd, Session
from thinkserver.thinking.model.store import ConversationKey, Reader, Store, Tail, Writer
from thinkserver.thinking.projects import checkout, mentions, sharing
from thinkserver.thinking.projects.locating import stored_project
from thinkserver.thinking.projects.repository import checkout_of
from thinkserver.thinking.reading.entries import SessionReader, for_a_team, withheld
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.recording import removal, writing
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text.masking import mask

Outcome = Literal["added", "renamed", "extended", "unchanged", "diverged", "erased"]

_THOUGHTS_AT_ONCE, _OPENING_THOUGHTS = 200, 4


class Copied(NamedTuple):
    session: Session
    name: str
    """In the target. It differs where another session had the name, and for `default`."""
    outcome: Outcome
    thoughts: int
    """How many were added."""
    total: int
    """How many sessions the copy goes through."""


def copy(
    source: Store,
    target: Store,
    sessions: list[Session],
    user: str | None,
    *,
    dry_run: bool = False,
) -> Iterator[Copied]:
    """A session is known in any store by its token. `user` is the author of what has none.

    A `dry_run` only reads the target, so no thought leaves the source.
    """
    with source.read(DEFAULT_DEADLINE) as reader:
        stored = {(it.project, it.repository): it for it in sessions}
        checkouts = {place: checkout_of(reader, session) for place, session in stored.items()}
    homes = {place: _in_target(it, source, target) for place, it in checkouts.items()}
    for listed in sessions:
        place = listed.project, listed.repository
        home = homes[place]
        scope = Scope(Project(home.project), listed.about.author or user)
        with source.read(DEFAULT_DEADLINE) as reader:
            lookup = Lookup(reader, Scope(Project(listed.project)), checkouts[place])
            if (session := lookup.find(listed)) is None:
                continue
            if dry_run:
                with target.read(DEFAULT_DEADLINE) as theirs:
                    there = Lookup(theirs, scope, home)
                    done = _plan(reader, session, there, there.with_token(session.token))
            else:
                with target.write(DEFAULT_DEADLINE) as writer:
                    done = _carry(lookup, session, Edit(writer, scope, home), masking=target.shared)
        yield Copied(session, *done, len(sessions))


def move_onto(target: Writer, source: Writer, session: Session) -> None:
    """Out of a spare store. A session of that name in the target is taken to be continued.

    Doing it again, because the source's commit did not follow the target's, adds nothing.
    """
    scope = Scope(Project(session.project), session.about.author)
    home = checkout_of(source, session)
    lookup, edit = Lookup(source, scope, home), Edit(target, scope, home)

    def in_target(end: LinkEnd) -> LinkEnd:
        other = lookup.with_token(end.token)
        continued = other and not other.trashed_at and edit.at(other.address)
        return continued.link_end if continued else end

    if session.trashed_at and edit.with_token(session.token):
        return source.erase(session.key)
    contents = lookup.contents(session)
    replaces, new = tuple(map(in_target, contents.replaces)), contents.replaced_by
    contents = replace(contents, replaces=replaces, replaced_by=new and in_target(new))
    if not session.trashed_at and (tail := edit.tail(session.address)):
        earlier = edit.session_of(tail)
        arrived = {entry.thought.id for entry in SessionReader(target, earlier).entries(chars=0)}
        thoughts = [it for it in contents.thoughts if it.id not in arrived]
        contents = replace(contents, thoughts=thoughts)
        _merge_about(edit, earlier, session.about, is_newer=True)
    else:
        free = edit.free_address(session.project, session.name, "cleared")
        tail = _begin(edit, session, free.name, session.about)
    named = {it.path: it.resolved for it in source.mentions(session.key)}
    _put(edit, tail, session, contents, named)
    if session.trashed_at:
        removal.trash(edit, edit.session_of(tail))
    return source.erase(session.key)


def _in_target(stored: Checkout, source: Store, target: Store) -> Checkout:
    if source.shared:
        # A teammate's keeps its name, and its origin joins it to the clones here.
        here = None if target.shared else sharing.project_here(stored.project)
        return checkout.inspect(here) if here else stored
    now = checkout.inspect(stored_project(stored.project))
    is_same_clone = now.is_known and now.clone_id and stored.clone_id in (None, now.clone_id)
    if is_same_clone and stored.origin in (None, now.origin, *now.spellings):
        stored = now
    return sharing.shared_checkout(stored) if target.shared else stored


def _plan(
    source: Reader, session: Session, target: Lookup, earlier: Session | None
) -> tuple[str, Outcome, int]:
    """Its name there, what happens, and how many thoughts go. `earlier` is the target's own."""
    if removal.is_buried(target.reader, session.token):
        return session.name, "erased", 0
    if earlier is None:
        wanted, here = target.scope.stored_name(session.name), target.here.project
        name = writing.free_name(wanted, "copied", lambda it: target.at(Address(here, it)))
        return name, "added" if name == wanted else "renamed", session.last
    if earlier.trashed_at:
        return earlier.name, "unchanged", 0
    if not _agree(source, session, target.reader, earlier):
        return earlier.name, "diverged", 0
    new = max(0, session.last - earlier.last)
    return earlier.name, "extended" if new else "unchanged", new


def _carry(
    source: Lookup, session: Session, edit: Edit, *, masking: bool
) -> tuple[str, Outcome, int]:
    """What the target has and the source lacks is always kept."""
    author, reading = edit.scope.user, SessionReader(source.reader, session)
    about = replace(session.about, author=author)
    if masking:
        opening = [it.thought for it in islice(reading.entries(), _OPENING_THOUGHTS)]
        about = for_a_team(Contents(opening, about)).about
    earlier = edit.with_token(session.token)
    earlier = earlier and edit.locked(earlier)
    plan = name, outcome, _ = _plan(source.reader, session, edit, earlier)
    if outcome in ("erased", "diverged"):
        return plan
    if earlier is None:
        # The plan's name was not locked, and may just have been taken.
        name = edit.free_address(edit.here.project, name, "copied").name
        tail = _begin(edit, session, name, about)
    elif (found := edit.tail(earlier.address, earlier.token)) and found.key == earlier.key:
        tail = found
        _merge_about(edit, earlier, about, is_newer=outcome == "extended")
    else:
        return name, "unchanged", 0  # in the trash
    had, named = tail.last, source.reader.mentions(session.key)
    files = {it for it in named if it.resolved or not masking}
    entries = reading.entries(had + 1)
    while thoughts := [entry.thought for entry in islice(entries, _THOUGHTS_AT_ONCE)]:
        for thought in thoughts:
            thought.author = thought.author or author
        thoughts = for_a_team(Contents(thoughts)).thoughts if masking else thoughts
        writing.append(edit, tail, thoughts, {})
        files.update(mentions.still_named(named, [it.unredacted().text for it in thoughts]))
    code = for_a_team(source.code(session)) if masking else source.code(session)
    paths = {mask(it.path) if masking else it.path: it.resolved for it in files}
    rest = replace(source.links(session), lines=code.lines, removed=code.removed)
    _put(edit, tail, session, rest, paths)
    return name, outcome, tail.last - had


def _begin(edit: Edit, session: Session, name: str, about: About) -> Tail:
    begun_by = {name: getattr(session, name) for name in ("owner", "conversation", "origin")}
    return writing.begin(edit, Address(edit.here.project, name), about, session.token, **begun_by)


def _agree(source: Reader, session: Session, target: Reader, there: Session) -> bool:
    """On the last thought that both have. Its text may be masked in one of them."""
    last = min(session.last, there.last)
    (ours,), (theirs,) = source.rows(session.key, last, last), target.rows(there.key, last, last)
    texts = {mask(withheld(it.thought).text) for it in (ours, theirs)}
    return len(texts) == 1 and ours.thought.timestamp == theirs.thought.timestamp


def _merge_about(edit: Edit, stored: Session, about: About, *, is_newer: bool) -> None:
    first, second = (about, stored.about) if is_newer else (stored.about, about)
    given = {name: value for name, value in asdict(first).items() if value}
    words = sorted({*first.retirements, *second.retirements}, key=lambda word: word.at)
    merged = replace(second, **given | {"retirements": tuple(words)})
    if merged != stored.about:
        edit.writer.describe(stored.key, merged)


def _put(edit: Edit, tail: Tail, session: Session, own: Contents, named: dict[str, bool]) -> None:
    """It is linked to its conversation and to other sessions, but to none that was erased there."""

    def is_left(end: LinkEnd) -> bool:
        return bool(edit.with_token(end.token)) or not removal.is_buried(edit.reader, end.token)

    new = own.replaced_by if own.replaced_by and is_left(own.replaced_by) else None
    linked = replace(own, replaces=tuple(filter(is_left, own.replaces)), replaced_by=new)
    writing.put(edit, tail, linked, named)
    if session.conversation:
        edit.writer.visit(ConversationKey(edit.scope.user or "", session.conversation), tail.key)
