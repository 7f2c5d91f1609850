"""One caller at work in a journal: it joins each call to those that came before it."""

import os
from collections import deque

import msgspec

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import StoreError, not_recorded
from thinkserver.thinking.model.session import DEFAULT_SESSION, Address, Contents, Session
from thinkserver.thinking.model.store import ConversationKey
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recording.placement import Choice
from thinkserver.thinking.recording.trail import Trail
from thinkserver.thinking.recording.writing import Change, Recorded, Step

_LOOP_CHECKS_APART = 3


class Desk:
    """What a connection keeps between its calls, which come one at a time."""

    def __init__(self, *, connected: bool = True, shared_id: str | None = None) -> None:
        self.connected = connected
        """False for a request that stands alone."""
        self.shared_id = shared_id
        """The connection's id, if other processes serve it too."""
        self.owner = shared_id or os.urandom(8).hex()
        self.trail = Trail()
        self.steps = 0
        self.forks: deque[tuple[int, str]] = deque()
        """The step and the branch of each forking thought that is still in the window."""


class Progress(msgspec.Struct):
    recorded: Recorded
    history_length: int
    branches: list[str]
    repeats: bool
    is_guess: bool


class Thinker:
    """Made for each call. Its place changes only once a thought is stored."""

    keeps_one_default = False
    """The current session is always the project's lasting `default`."""

    def __init__(self, journal: Journal, desk: Desk) -> None:
        self.journal = journal
        self._desk = desk
        scope = journal.scope
        self._visitor = scope.visitor
        if self._visitor is None and (desk.shared_id or (scope.logged_in and not desk.connected)):
            # A conversation's id is stripped, so none starts with a tab.
            self._visitor = ConversationKey(
                scope.user or "", f"\t{desk.shared_id or scope.project.name}"
            )

    def address(self, name: str | None) -> Address | None:
        """Where `name` is kept. None, in or out, is a current session that is yet to start."""
        if name is None and self._has_lasting_default():
            name = DEFAULT_SESSION
        return self._trail().chains.current if name is None else self.journal.address(name)

    def latest(self) -> Address | None:
        """The session that this caller last wrote to, else the latest one around."""
        self.address(None)
        session = self.journal.session(self._trail().chains.last_written) or self.journal.latest()
        return session.address if session else None

    def readable_id(self, session_id: str) -> str | Address:
        """`default` also finds the current session, as the planning tools call it so."""
        address = self.address(session_id)
        if session_id == DEFAULT_SESSION and not self.journal.session(address):
            return self.address(None) or session_id
        return session_id

    def think(
        self,
        thought: Thought,
        name: str | None,
        title: str | None = None,
        replaces: str | None = None,
    ) -> Progress:
        """Record a step of a chain.

        Without a name, the counts run over the connection; with one, over that session.
        """
        try:
            desk, trail = self._desk, self._trail()
            choice = self._choose(trail, thought) if name is None else Choice(self.address(name))
        except StoreError as error:
            raise not_recorded(error) from error
        by_session = name is not None or desk.shared_id is not None or not desk.connected
        step = Step(thought, choice.address, desk.owner, self._visitor, title, replaces)
        step.may_join, step.tally, step.forked_only = name is not None, by_session, True
        if trail.loops.is_empty:  # which for a request that stands alone is every time
            step.recall_every = 1 if desk.connected else _LOOP_CHECKS_APART
        recorded = self.journal.record(step)
        trail.chains.note(recorded.address, thought, addressed=name is not None)
        trail.began_a_session |= recorded.position == 1
        for text in recorded.earlier_texts:
            trail.loops.add(text)
        length, branches = self._count(thought)
        if by_session:
            length, branches = min(recorded.position, self.journal.window), list(recorded.branches)
        return Progress(recorded, length, branches, trail.loops.add(thought.text), choice.is_guess)

    def add(self, thought: Thought, address: Address | None) -> Recorded:
        """Record in the session that `address` gave, whatever the thought's number."""
        step = Step(thought, address, self._desk.owner, self._visitor, tally=True)
        recorded = self.journal.record(step)
        chains = self._desk.trail.chains
        chains.note(recorded.address, thought, addressed=address not in (None, chains.current))
        self._desk.trail.began_a_session |= address is None
        return recorded

    def extend(self, name: str, contents: Contents) -> Change:
        """Append to a named session."""
        self.address(name)
        change = self.journal.extend(name, contents)
        self._desk.trail.chains.note(
            self.journal.address(name), contents.thoughts[-1], addressed=True
        )
        return change

    def clear(self, address: Address | None) -> list[Session]:
        return self._forget(self.journal.clear(address) if address else [])

    def clear_all(self) -> list[Session]:
        """Another window's unnamed thoughts are not this caller's to clear."""
        return self._forget(self.journal.clear_all(self._desk.owner, self.address(None)))

    def _has_lasting_default(self) -> bool:
        return self.keeps_one_default or not (
            self._desk.connected or self.journal.scope.conversation
        )

    def _choose(self, trail: Trail, thought: Thought) -> Choice:
        if not (self._desk.connected or self._visitor):
            return Choice(None)  # nothing tells this client from the next
        if self.keeps_one_default and self._desk.connected and not self.journal.scope.conversation:
            return Choice(self.address(None))
        choice = trail.chains.choose(thought)
        if not (choice.fits or trail.began_a_session) and thought.number > 1:  # as after a restart
            return Choice(self.journal.left_off_at(thought.number - 1) or choice.address)
        return choice

    def _trail(self) -> Trail:
        return self.journal.trail(self._visitor) if self._visitor else self._desk.trail

    def _count(self, thought: Thought) -> tuple[int, list[str]]:
        desk, window = self._desk, self.journal.window
        desk.steps += 1
        if desk.forks and desk.forks[0][0] <= desk.steps - window:
            desk.forks.popleft()
        if thought.branch and thought.branch_from:
            desk.forks.append((desk.steps, thought.branch))
        branches = list({branch: None for _, branch in desk.forks}) if desk.forks else []
        return min(desk.steps, window), branches

    def _forget(self, cleared: list[Session]) -> list[Session]:
        """The next current session gets a new name, which leaves this one free for a restore."""
        self._desk.trail.chains.forget(session.address for session in cleared)
        return cleared
