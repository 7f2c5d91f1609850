"""Write thoughts into a session, and keep up what the session says of itself."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Address, Contents, Session
from thinkserver.thinking.model.store import (
    ConversationKey,
    Mention,
    NewSession,
    Row,
    SessionQuery,
    Tail,
    Writer,
    fold_name,
)
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import checkout, mentions, repository
from thinkserver.thinking.reading.lookup import Lookup, qualified
from thinkserver.thinking.recording import loops
from thinkserver.thinking.recording.placement import Outline, Placed

_NO_HEAD = checkout.Head()


class Step(msgspec.Struct):
    """A thought to record, and what the caller says and asks along with it."""

    thought: Thought
    address: Address | None = None
    """None starts a session with a generated name."""
    owner: str = ""
    """Whom such a name is generated for."""
    visitor: ConversationKey | None = None
    title: str | None = None
    replaces: str | None = None
    may_join: bool = False
    """If this project has no session of that name, continue another work tree's."""
    tally: bool = False
    """Give the branches that the session's window holds: all, or with `forked_only` fewer."""
    forked_only: bool = False
    recall_every: int = 0
    """At positions that are multiples of this, give the texts before it too."""


class Recorded(msgspec.Struct):
    address: Address
    key: int
    position: int
    revises_nothing: bool = False
    forks_from_nothing: bool = False
    replaces_nothing: bool = False
    namesake: str | None = None
    """A session whose name differs from this new one's only in case or punctuation."""
    branches: Sequence[str] = ()
    earlier_texts: Sequence[str] = ()
    unsettled: Sequence[Mention] = ()
    """After a conclusion, the names that may now be looked up."""


class Change(NamedTuple):
    before: Session | None
    after: Session | None


def record(
    writer: Writer, scope: Scope, step: Step, named: dict[str, bool], window: int
) -> Recorded:
    """`named` is what `mentions.named_in` found in the thought."""
    thought, address, namesake = step.thought, step.address, None
    tail = writer.tail(*address) if address else None
    if address and tail is None and step.may_join:
        address = _in_another_work_tree(writer, scope, address.name, thought) or address
        tail = writer.tail(*address)
    if address is None or tail is None:
        namesake = _namesake(writer, address) if address else None
        address, tail = _start(writer, scope, address, step.owner, _about_now(scope))
    if thought.branch or thought.branch_from or thought.revises:
        (placed,) = append(writer, tail, [thought])
    else:  # nothing to look up, so spare an ordinary step the outline
        thought.timestamp = thought.timestamp or clock.now()
        placed = Placed(Row(tail.last + 1, thought))
        writer.append(tail, (placed.row,))
    done = Recorded(address, tail.key, tail.last, placed.revises_nothing, placed.forks_from_nothing)
    done.namesake = namesake
    if named:
        writer.add_mentions([Mention(tail.key, *each) for each in named.items()])
    if step.visitor:
        writer.visit(step.visitor, tail)
    concludes = not thought.next_needed and thought.branch_status != "rejected"
    if concludes or step.title or step.replaces:
        _describe(writer, scope, step, done, concludes=concludes)
    if step.tally:
        after = tail.last - window
        done.branches = writer.branch_names(tail.key, after, forked_only=step.forked_only)
    if step.recall_every and tail.last % step.recall_every == 0:
        first, last = tail.last - loops.REMEMBERED, tail.last - 1
        earlier = writer.rows(tail.key, first, last, loops.COMPARED_CHARACTERS)
        done.earlier_texts = [row.thought.text for row in earlier]
    return done


def extend(writer: Writer, scope: Scope, address: Address, contents: Contents) -> Change:
    """A new session takes `contents.about`, and nothing of the work tree's state today."""
    lookup, tail = Lookup(writer, scope), writer.tail(*address)
    before = lookup.at(address)
    if not contents.thoughts:
        return Change(before, before)
    if tail is None:
        about = replace(contents.about, author=scope.user or contents.about.author)
        _, tail = _start(writer, scope, address, None, about)
    for thought in contents.thoughts:
        thought.author = thought.author or scope.user
    append(writer, tail, contents.thoughts)
    named = {(path, True) for path in contents.files}
    if (folder := scope.project.folder) and not named:
        named = {
            it for each in contents.thoughts for it in mentions.named_in(each.text, folder).items()
        }
    writer.add_mentions([Mention(tail.key, *each) for each in named])
    if scope.visitor:
        writer.visit(scope.visitor, tail)
    after = lookup.existing(address)
    if after.concluded:
        overturn(writer, scope, after)
    return Change(before, after)


def settle(writer: Writer, done: Recorded, tree: mentions.WorkTree) -> None:
    """Replace the names that a session has left unsettled by the files that they mean."""
    tail = writer.tail(*done.address)
    if tail and tail.key == done.key:
        writer.drop_unsettled(done.key, [mention.path for mention in done.unsettled])
        writer.add_mentions(
            [Mention(done.key, it, True) for it in tree.files_among(done.unsettled)]
        )


def append(writer: Writer, tail: Tail, thoughts: Sequence[Thought]) -> list[Placed]:
    """Sets each timestamp that is unset."""
    outline, now = Outline(tail.last, (writer, tail.key)), clock.now()
    placed = [outline.add(thought) for thought in thoughts]
    for thought in thoughts:
        thought.timestamp = thought.timestamp or now
    writer.append(tail, [each.row for each in placed])
    if outline.changed_branches:
        writer.save_branches(tail.key, outline.changed_branches.values())
    return placed


def overturn(writer: Writer, scope: Scope, session: Session) -> None:
    """Mark what a concluded session replaces."""
    if old := Lookup(writer, scope).linked(session, session.about.replaces):
        writer.describe(old.key, replace(old.about, replaced_by=_link(writer, session, old)))


def reinstate(writer: Writer, scope: Scope, session: Session) -> None:
    """Let what a session replaced stand again, before that session goes or changes its mind."""
    lookup = Lookup(writer, scope)
    old = lookup.linked(session, session.about.replaces)
    if old and old.about.replaced_by in (session.name, qualified(session)):
        writer.describe(old.key, replace(old.about, replaced_by=None))


def _start(
    writer: Writer, scope: Scope, free: Address | None, owner: str | None, about: About
) -> tuple[Address, Tail]:
    """Begin a session in the scope's project. With no address, its name is generated."""
    project, name = scope.project.name, free and free.name
    while not name or writer.tail(project, name):
        name = f"s-{os.urandom(4).hex()}"
    key = repository.register(writer, checkout.inspect(scope.project))
    owner = owner if free is None else None
    new = NewSession(project, name, os.urandom(10).hex(), key, owner, scope.conversation, about)
    return Address(project, name), writer.create(new)


def _about_now(scope: Scope) -> About:
    head = _head(scope.project)
    return About(author=scope.user, commit=head.commit, git_branch=head.branch)


def _in_another_work_tree(
    writer: Writer, scope: Scope, session_id: str, thought: Thought
) -> Address | None:
    """A chosen name is each work tree's own, unless the numbers say that it is being continued."""
    session = Lookup(writer, scope).find(session_id)
    if session is None:
        return None
    (last,) = writer.rows(session.key, session.last, session.last, 0)
    is_unique = session.owner is not None or session.name != session_id
    return session.address if is_unique or thought.number == last.thought.number + 1 else None


def _describe(writer: Writer, scope: Scope, step: Step, done: Recorded, *, concludes: bool) -> None:
    (session,) = writer.sessions(SessionQuery(keys=[done.key]))
    about = replace(session.about, title=step.title or session.about.title)
    if step.replaces:
        old = Lookup(writer, scope).find(step.replaces)
        if old is None or old.key == session.key:
            done.replaces_nothing = True
        elif about.replaces != (link := _link(writer, old, session)):
            reinstate(writer, scope, session)
            about = replace(about, replaces=link)
    if concludes:
        if session.last > 1 and (head := _head(scope.project)).commit:
            about = replace(about, commit=head.commit, git_branch=head.branch)
        if about.replaced_by == about.replaces:  # it has overturned its own overturning
            about = replace(about, replaced_by=None)
        overturn(writer, scope, replace(session, about=about))
        done.unsettled = [each for each in writer.mentions(done.key) if not each.settled]
    if about != session.about:
        writer.describe(session.key, about)


def _link(writer: Writer, target: Session, holder: Session) -> str:
    """How `holder` names `target`, whose bare name may mean another session in its project."""
    namesakes = writer.sessions(SessionQuery(project=holder.project, name=target.name))
    return qualified(target) if namesakes and namesakes[0].key != target.key else target.name


def _namesake(writer: Writer, address: Address) -> str | None:
    query = SessionQuery(project=address.project, folded_name=fold_name(address.name))
    alike = sorted(writer.sessions(query), key=lambda session: session.key)
    return alike[0].name if alike else None


def _head(project: Project) -> checkout.Head:
    return checkout.head(project.folder) if project.folder else _NO_HEAD
