"""Carry sessions from one store into another."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from msgspec.structs import asdict, replace

from thinkserver.thinking.model.deadline import DEFAULT_DEADLINE
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Session
from thinkserver.thinking.model.store import (
    ConversationKey,
    NewSession,
    Reader,
    Repository,
    SessionQuery,
    Store,
    Tail,
    Writer,
)
from thinkserver.thinking.projects import checkout, repository, sharing
from thinkserver.thinking.projects.locating import stored_project
from thinkserver.thinking.reading.entries import SessionReader, masked
from thinkserver.thinking.reading.lookup import qualified
from thinkserver.thinking.recording import writing
from thinkserver.thinking.recording.removal import spare_names
from thinkserver.thinking.text.masking import mask

Outcome = Literal["added", "renamed", "extended", "unchanged", "diverged"]

_THOUGHTS_AT_ONCE = 200


class Copied(NamedTuple):
    session: Session
    name: str
    """In the target. It differs where another session had the name, and for `default`."""
    outcome: Outcome
    thoughts: int
    """How many were added."""
    total: int
    """How many sessions the copy goes through."""


class _Plan(NamedTuple):
    session: Session
    checkout: Checkout
    """As the target has it."""
    name: str
    earlier: Session | None
    """What a copy before this one left in the target."""
    name_was_taken: bool = False


def copy(
    source: Store, target: Store, scope: Scope, user: str | None, all_projects: bool
) -> Iterator[Copied]:
    """A session is known in any store by its token. `user` is the author of what has none."""
    with source.read(DEFAULT_DEADLINE) as reader:
        within = None if all_projects else repository.repository_of(reader, scope.project)
        sessions = reader.sessions(SessionQuery(within=within))[::-1]
        homes = _checkouts(reader, sessions)
    if source.shared != target.shared:
        convert = sharing.shared_checkout if target.shared else _own_checkout
        converted = {each: convert(each) for each in set(homes.values())}
        homes = {key: converted[each] for key, each in homes.items()}
    with target.read(DEFAULT_DEADLINE) as reader:
        plans = list(_plans(reader, sessions, homes, user))
    links = _links(plans)
    for plan in plans:
        about = _about(plan.session, links, user, masking=target.shared)
        with source.read(DEFAULT_DEADLINE) as reader:
            outcome, thoughts = _carry(reader, target, plan, about)
        yield Copied(plan.session, plan.name, outcome, thoughts, len(plans))


def _checkouts(reader: Reader, sessions: list[Session]) -> dict[int, Checkout]:
    """By a session's key. One folder may have held several repositories in turn."""
    found = {}
    for name in {session.project for session in sessions}:
        now = checkout.inspect(stored_project(name))
        stored = [each for each in reader.checkouts([name]) if each.project == name]
        for each in stored or [now]:
            its_own = Repository("", None, (name,), (each.key or 0,))
            is_still_there = now.clone_id and each.clone_id in (None, now.clone_id)
            for session in reader.sessions(SessionQuery(within=its_own)):
                found[session.key] = now if is_still_there else replace(each, key=None)
    return found


def _own_checkout(shared: Checkout) -> Checkout:
    """A teammate's keeps its name, and its origin joins it to the clones here."""
    here = sharing.project_here(shared.project)
    return checkout.inspect(here) if here else shared


def _plans(
    target: Reader, sessions: list[Session], homes: dict[int, Checkout], user: str | None
) -> Iterator[_Plan]:
    live, trashed = (target.sessions(SessionQuery(trashed=it)) for it in (False, True))
    by_token = {session.token: session for session in trashed + live}
    taken = {session.address for session in live}
    for session in sessions:
        home = homes[session.key]
        if earlier := by_token.get(session.token):
            yield _Plan(session, home, earlier.name, earlier)
            continue
        wanted = Scope(Project(home.project), session.about.author or user).stored_name(
            session.name
        )
        name = next(
            it for it in spare_names(wanted, "copied") if Address(home.project, it) not in taken
        )
        taken.add(Address(home.project, name))
        yield _Plan(session, home, name, None, name != wanted)


def _links(plans: list[_Plan]) -> dict[Address | str, str]:
    """What `replaces` and `replaced_by` must say of the sessions that get another name."""
    links: dict[Address | str, str] = {}
    for plan in plans:
        if plan.name != plan.session.name:
            links[plan.session.address] = plan.name
            links[qualified(plan.session)] = qualified(replace(plan.session, name=plan.name))
    return links


def _about(
    session: Session, links: dict[Address | str, str], user: str | None, *, masking: bool
) -> About:
    about = session.about
    replaces, replaced_by = (
        link and (links.get(Address(session.project, link)) or links.get(link, link))
        for link in (about.replaces, about.replaced_by)
    )
    title = mask(about.title) if about.title and masking else about.title
    author = about.author or user
    return replace(about, title=title, author=author, replaces=replaces, replaced_by=replaced_by)


def _carry(source: Reader, target: Store, plan: _Plan, about: About) -> tuple[Outcome, int]:
    """What the target has and the source lacks is always kept."""
    session, earlier = plan.session, plan.earlier
    is_gone = not source.sessions(SessionQuery(keys=[session.key]))
    if is_gone or (earlier and earlier.trashed_at):
        return "unchanged", 0
    with target.write(DEFAULT_DEADLINE) as writer:
        tail = writer.tail(earlier.project if earlier else plan.checkout.project, plan.name)
        if (tail and tail.key) != (earlier and earlier.key):
            raise StoreError("another program changed the target meanwhile").advising("Try again.")
        if tail is None:
            key = repository.register(writer, plan.checkout)
            names = plan.checkout.project, plan.name, session.token
            tail = writer.create(
                NewSession(*names, key, session.owner, session.conversation, about)
            )
        elif not _agree(source, session, writer, tail):
            return "diverged", 0
        else:
            _update_about(writer, tail.key, about, is_newer=session.last > tail.last)
        added = _append_the_rest(source, session, writer, tail, about.author, target.shared)
    if earlier:
        return "extended" if added else "unchanged", added
    return "renamed" if plan.name_was_taken else "added", added


def _agree(source: Reader, session: Session, target: Reader, tail: Tail) -> bool:
    """On the last thought that both have. Its text may be masked in one of them."""
    last = min(session.last, tail.last)
    (ours,), (theirs,) = source.rows(session.key, last, last), target.rows(tail.key, last, last)
    return len({(it.thought.timestamp, mask(it.thought.text)) for it in (ours, theirs)}) == 1


def _update_about(target: Writer, key: int, about: About, *, is_newer: bool) -> None:
    (session,) = target.sessions(SessionQuery(keys=[key]))
    first, second = (about, session.about) if is_newer else (session.about, about)
    merged = replace(second, **{name: it for name, it in asdict(first).items() if it is not None})
    if merged != session.about:
        target.describe(key, merged)


def _append_the_rest(
    source: Reader, session: Session, target: Writer, tail: Tail, author: str | None, masking: bool
) -> int:
    had = tail.last
    entries = SessionReader(source, session).entries(had + 1)
    while thoughts := [entry.thought for entry in islice(entries, _THOUGHTS_AT_ONCE)]:
        for thought in thoughts:
            thought.author = thought.author or author
        writing.append(target, tail, list(map(masked, thoughts)) if masking else thoughts)
    if tail.last > had:
        _copy_ties(source, session, target, tail, author)
    return tail.last - had


def _copy_ties(
    source: Reader, session: Session, target: Writer, tail: Tail, author: str | None
) -> None:
    target.add_mentions([replace(each, session=tail.key) for each in source.mentions(session.key)])
    if session.conversation:
        target.visit(ConversationKey(author or "", session.conversation), tail)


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
    writing.append(target, tail, thoughts)
    _copy_ties(source, session, target, tail, session.about.author)
    source.erase(session.key)
