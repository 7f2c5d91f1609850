"""Record a step as it is thought: find its session, write it, and move the conversation on."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import DEFAULT_SESSION, About, Address, Session
from thinkserver.thinking.model.store import Mention, SessionQuery, Tail, fold_name
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import mentions
from thinkserver.thinking.projects.checkout import Head
from thinkserver.thinking.reading.entries import masked
from thinkserver.thinking.recording import standing, writing
from thinkserver.thinking.recording.conversation import ConnectionState, Conversation
from thinkserver.thinking.recording.placement import COMPARED_CHARACTERS, Chain, Chains
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.text.masking import mask

RESTART_SECONDS = 12 * 3600
_SESSIONS_TO_CONSIDER = 50


class Step(msgspec.Struct):
    """What a caller records at once, and what it says and asks along with it."""

    thoughts: Sequence[Thought]
    name: str | None = None
    title: str | None = None
    replaces: str | None = None
    by_numbers: bool = True
    """Its numbers say which problem it belongs to. Otherwise it joins the named or current one."""
    files: Sequence[str] = ()
    """Paths from the root, besides those that the text names."""
    with_change: bool = False
    """Give the session as it was before and after."""
    is_set_aside: bool = False
    """It goes to a spare store, which lacks the sessions that `replaces` may name."""


class Change(NamedTuple):
    before: Session | None
    after: Session | None


class Recorded(msgspec.Struct):
    address: Address
    tail: Tail
    is_new: bool
    revises_nothing: bool
    forks_from_nothing: bool
    is_guess: bool
    repeats: bool
    took_name: bool
    """Another problem had the name that was asked for."""
    namesake: str | None
    """A session whose name differs from this new one's only in case or punctuation."""
    replaces_nothing: bool = False
    concluded: bool = False
    history_length: int = 0
    branches: Sequence[str] = ()
    change: Change = Change(None, None)
    unresolved: Sequence[Mention] = ()
    """After a conclusion, the names that may now be looked up."""


class _Place(msgspec.Struct):
    address: Address | None
    """None takes a generated name."""
    tail: Tail | None = None
    """None begins a session."""
    chain: Chain | None = None
    is_guess: bool = False
    asked_as: str | None = None


def as_stored(step: Step, scope: Scope, *, is_shared: bool) -> tuple[Step, dict[str, bool]]:
    """Signed, dated and fit for its store, with the files that it is about."""
    for thought in step.thoughts:
        thought.author, thought.timestamp = thought.author or scope.user, clock.now()
    if is_shared:
        title = step.title and mask(step.title)
        step = replace(step, thoughts=list(map(masked, step.thoughts)), title=title)
    return step, mentions.of_thoughts(step.thoughts, scope) | dict.fromkeys(step.files, True)


def record(
    edit: Edit,
    connection: ConnectionState,
    step: Step,
    files: Mapping[str, bool],
    head: Head,
    window: int,
) -> tuple[Recorded, Conversation]:
    """`files` and `head` were found before the transaction began."""
    scope, thought, key = edit.scope, step.thoughts[-1], connection.key(edit.scope)
    before = connection.load(edit.writer, key)
    place = _place(edit, connection, before, step)
    address, tail, namesake = place.address, place.tail, None
    was = edit.session_of(tail) if tail and step.with_change else None
    if address is None or tail is None:
        owner = None if address else connection.owner
        if address:
            alike = edit.sessions(project=address.project, folded_name=fold_name(address.name))
            namesake = min(alike, key=lambda session: session.key).name if alike else None
        address = address or edit.free_address(scope.project.name, f"s-{os.urandom(4).hex()}")
        about = About(step.title, thought.author, head.commit, head.branch)
        tail = writing.begin(edit, address, about, owner=owner, conversation=scope.conversation)
    elif scope.conversation and step.by_numbers and place.chain:
        # Only a conversation has one line of thought. On a bare connection it may be another agent.
        thought.rewinds = place.chain.is_sent_again(thought) or None
    if address.project != scope.project.name and tail.repository not in edit.repository:
        files, head = {}, Head()  # the agent has since gone into another repository
    placed = writing.append(edit, tail, step.thoughts, files)
    latest = before.chains.latest
    if key and (latest is None or latest.token != tail.token):
        edit.writer.visit(key, tail.key)
    is_current = not step.by_numbers and place.chain and place.chain is before.chains.current
    addressed = step.name is not None and not is_current
    chains = before.chains.after(
        address, tail.token, thought, addressed=addressed, asked_as=place.asked_as
    )
    # Clients that nothing tells apart may well say the same thing, each in its own session.
    is_crowd = not (connection.connected or scope.logged_in or scope.conversation)
    texts = before.texts.after(tail.token + thought.text if is_crowd else thought.text)
    done = Recorded(
        address,
        tail,
        is_new=place.tail is None,
        revises_nothing=placed.revises_nothing and not thought.rewinds,
        forks_from_nothing=placed.forks_from_nothing,
        is_guess=place.is_guess,
        repeats=texts.repeats,
        took_name=bool(chains.open[-1].asked_as),
        namesake=namesake,
    )
    if step.title or step.replaces or thought.concludes:
        _describe(edit, step, done, head)
    if step.name or not (step.by_numbers and connection.is_local):
        done.history_length = min(tail.last, window)
        after = tail.last - window
        done.branches = edit.writer.branch_names(tail.key, after, forked_only=step.by_numbers)
    if step.with_change:
        done.change = Change(was, edit.session_of(tail))
    return done, Conversation(chains, texts, before.began_a_session or done.is_new, before.parent)


def complete(edit: Edit, done: Recorded, head: Head, files: Sequence[str]) -> None:
    """Add what git was asked after the step's own transaction."""
    tail = edit.tail(done.address, done.tail.token)
    if tail is None or tail.key != done.tail.key:
        return
    if head.commit:
        about = replace(edit.session_of(tail).about, commit=head.commit, git_branch=head.branch)
        edit.writer.describe(tail.key, about)
    edit.writer.drop_unresolved(tail.key, [mention.path for mention in done.unresolved])
    edit.writer.add_mentions([Mention(tail.key, path, True) for path in files])


def _place(edit: Edit, connection: ConnectionState, before: Conversation, step: Step) -> _Place:
    scope, chains, thought = edit.scope, before.chains, step.thoughts[0]
    if not step.by_numbers:
        address = scope.address(step.name) if step.name else connection.current(edit)
        return _at(edit, address, address and chains.named(address))
    if step.name:
        return _place_by_name(edit, chains, step.name, thought)
    if connection.one_default and connection.connected and not scope.conversation:
        return _at(edit, scope.address(DEFAULT_SESSION), None)
    choice = chains.choose(thought, partial(_last_text, edit))
    is_restart = not (choice.fits or before.began_a_session) and thought.number > 1
    if is_restart and (address := _left_off_at(edit, thought.number - 1)):
        return _at(edit, address, None)
    # A conversation's chains are dropped after a long silence, and what it wrote to is not.
    if is_restart and not chains.open and (key := scope.conversation_key):
        for session in edit.sessions(written_by=key, limit=1):
            return _at(edit, session.address, None)
    place = _at(edit, choice.chain.address if choice.chain else None, choice.chain)
    return replace(place, is_guess=choice.is_guess)


def _at(edit: Edit, address: Address | None, chain: Chain | None) -> _Place:
    if address is None:
        return _Place(None)
    if tail := edit.tail(address, chain.token if chain else None):
        return _Place(address, tail, chain)
    return _Place(Address(edit.scope.project.name, address.name))


def _place_by_name(edit: Edit, chains: Chains, name: str, thought: Thought) -> _Place:
    """Models reuse a name such as "plan", so thought 1 may be a new problem under an old one."""
    address = edit.scope.address(name)
    chain = chains.named(address)
    if chain and thought.number > 1:
        return _at(edit, chain.address, chain)
    place = _at(edit, chain.address if chain else address, None)
    if place.tail is None:
        return _at(edit, _in_another_work_tree(edit, name, thought) or address, None)
    session = edit.session_of(place.tail)
    last_number = _last_number(edit, session)
    if name != DEFAULT_SESSION and chains.begins_a_problem(thought):
        is_anothers = session.conversation != edit.scope.conversation or last_number > 1
        if session.standing.concluded or (chain is None and is_anothers):
            return _Place(edit.free_address(address.project, name), asked_as=name)
    # After a restart, the model may still give the name that its problem could not have.
    is_lost = chain is None and last_number != thought.number - 1
    if is_lost and (spare := _left_off_at(edit, thought.number - 1, spare_of=name)):
        return replace(_at(edit, spare, None), asked_as=name)
    return replace(place, chain=chain)


def _in_another_work_tree(edit: Edit, session_id: str, thought: Thought) -> Address | None:
    """A chosen name is each work tree's own, unless the numbers say that it is being continued."""
    if (session := edit.find(session_id)) is None:
        return None
    is_unique = session.owner is not None or session.name != session_id
    is_continued = is_unique or thought.number == _last_number(edit, session) + 1
    return session.address if is_continued else None


def _left_off_at(edit: Edit, number: int, spare_of: str | None = None) -> Address | None:
    """The work tree's one recent, unfinished session that stopped at this number."""
    scope, prefix = edit.scope, spare_of and f"{spare_of}-"
    recent = edit.sessions(
        project=scope.project.name, author=scope.user, prefix=prefix, limit=_SESSIONS_TO_CONSIDER
    )
    found = [
        session.address
        for session in recent
        if session.state == "unfinished"
        and session.source is None
        and (prefix is None or session.name.removeprefix(prefix).isdigit())
        and session.about.author == scope.user
        and session.conversation in (None, scope.conversation)
        and clock.seconds(session.updated_at) > time.time() - RESTART_SECONDS
        and _last_number(edit, session) == number
    ]
    return found[0] if len(found) == 1 else None


def _describe(edit: Edit, step: Step, done: Recorded, head: Head) -> None:
    session = edit.session_of(done.tail)
    about = replace(session.about, title=step.title or session.about.title)
    if session.standing.conclusion == session.last:
        done.concluded = True
        if head.commit:
            about = replace(about, commit=head.commit, git_branch=head.branch)
        done.unresolved = [it for it in edit.writer.mentions(session.key) if not it.resolved]
    if about != session.about:
        edit.writer.describe(session.key, about)
    if step.replaces:
        old = edit.find(step.replaces)
        if old is None and step.is_set_aside:
            named = standing.known_by_name(step.replaces, session.link_end)
            standing.link(edit.writer, named, session.link_end)
        elif old is None or old.key == session.key:
            done.replaces_nothing = True
        else:
            for version in edit.versions(old):
                standing.link(edit.writer, version.link_end, session.link_end)


def _last_number(edit: Edit, session: Session) -> int:
    return edit.writer.rows(session.key, session.last, session.last, 0)[0].thought.number


def _last_text(edit: Edit, chain: Chain) -> str:
    for session in edit.writer.sessions(SessionQuery(tokens=[chain.token])):
        (row,) = edit.writer.rows(session.key, session.last, session.last, COMPARED_CHARACTERS)
        return row.thought.text
    return ""
