"""One connection's place in the journal: its current session, and what it has recorded."""

import os
from functools import partial
from operator import itemgetter

import msgspec

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.session import DEFAULT_SESSION, Session
from thinkserver.thinking.store import Appended
from thinkserver.thinking.thought import Thought


class _Trail(msgspec.Struct, frozen=True):
    """Immutable, so that a write that is rolled back is undone by putting the old one back."""

    current: str | None = None
    last_written: str | None = None
    steps: int = 0
    forks: tuple[tuple[int, str], ...] = ()
    """The step and the branch of each forking thought that is still in the window."""
    last_texts: tuple[str | None, str | None] = (None, None)


class Step(msgspec.Struct):
    appended: Appended
    history_length: int
    branches: list[str]


class Thinker:
    """Not safe to share between threads: a connection's calls come one at a time."""

    def __init__(
        self,
        journal: Journal,
        *,
        connected: bool = True,
        remote: bool = False,
        lasting_default: bool = False,
    ) -> None:
        self.journal = journal
        self.remote = remote
        """A remote client is not trusted with this machine's files."""
        self.owner = os.urandom(8).hex()
        self._connected = connected
        self._uses_default = lasting_default or not connected
        self._trail = _Trail()
        self._generated: dict[str, int] = {}
        """In memory only: its generated sessions and their last steps, oldest first."""

    def resolve(self, name: str | None) -> str | None:
        """The stored name for `name`. None, in or out, is a current session yet to start."""
        if name is None:
            name = DEFAULT_SESSION if self._uses_default else self._trail.current
        if name is not None and self.journal.before_use:
            self.journal.before_use(name)
        return name

    def latest(self) -> Session | None:
        """The session that this connection last wrote to, else the project's latest."""
        self.resolve(None)
        return self.journal.session(self._trail.last_written) or self.journal.latest()

    def named(self, name: str) -> Session:
        """An existing session. `default` also finds the current one, as planning calls it so."""
        current = self.journal.session(self.resolve(None)) if name == DEFAULT_SESSION else None
        self.resolve(name)
        return self.journal.session(name) or current or self.journal.existing(name)

    def sequential_step(self, thought: Thought, name: str | None) -> Step:
        """Record a step in a chain, where thought 1 starts a new unnamed session.

        Without a name, the counts run over the connection; with one, over that session.
        """
        moves_on = not self._connected or (not self._uses_default and thought.opens_a_problem)
        target = None if name is None and moves_on else self.resolve(name)
        with self.journal.store.transaction("append"):
            appended = self.journal.append(target, thought, self.owner)
            appended.repeats |= self._trail.last_texts == (thought.text, thought.text)
            trail = self._advance(appended.session, thought, started=target is None)
            if name is not None:
                tally = self.journal.tally(
                    appended.session_key, appended.position, forked_only=True
                )
                return Step(appended, *tally)
        branches = list(dict.fromkeys(map(itemgetter(1), trail.forks))) if trail.forks else []
        return Step(appended, min(trail.steps, self.journal.window), branches)

    def add(self, thought: Thought, target: str | None) -> Appended:
        """Record in the session that `resolve` gave. Call it inside a transaction."""
        appended = self.journal.append(target, thought, self.owner)
        current = self._trail.current if target else appended.session
        self._move_to(
            msgspec.structs.replace(self._trail, current=current, last_written=appended.session)
        )
        return appended

    def clear(self, sessions: list[Session]) -> None:
        self.journal.clear(sessions)
        if any(session.name == self._trail.current for session in sessions):
            # The next one gets a new name, which leaves this one free for a restore.
            self._trail = msgspec.structs.replace(self._trail, current=None)

    def _move_to(self, trail: _Trail) -> None:
        self.journal.store.on_rollback(partial(setattr, self, "_trail", self._trail))
        self._trail = trail

    def _advance(self, session: str, thought: Thought, *, started: bool) -> _Trail:
        old = self._trail
        steps, forks = old.steps + 1, old.forks
        if forks and forks[0][0] <= steps - self.journal.window:
            forks = forks[1:]
        if thought.branch and thought.branch_from:
            forks += ((steps, thought.branch),)
        current = session if started else old.current
        self._move_to(_Trail(current, session, steps, forks, (old.last_texts[1], thought.text)))
        if not self.journal.store.on_disk:
            self._drop_sessions_past_window(session, started=started)
        return self._trail

    def _drop_sessions_past_window(self, session: str, *, started: bool) -> None:
        steps = self._trail.steps
        if self._generated.pop(session, None) or started:
            self._generated[session] = steps
        oldest = next(iter(self._generated), None)
        past = oldest is not None and self._generated[oldest] <= steps - self.journal.window
        if oldest is not None and past and oldest != self._trail.current:
            del self._generated[oldest]
            self.journal.store.erase(filter(None, [self.journal.session(oldest)]))
