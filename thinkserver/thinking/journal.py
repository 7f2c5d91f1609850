"""One project's sessions in a store, and the rules that every toolset shares."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from thinkserver.thinking.errors import InvalidInputError
from thinkserver.thinking.session import Session
from thinkserver.thinking.store import Appended, Store
from thinkserver.thinking.thought import Thought
from thinkserver.thinking.wording import one_line, quoted

DEFAULT_WINDOW = 1000

Listener = Callable[[str, Thought | None], None]
"""Hears of each committed change: a session's name, and the thought if one was added."""


class Journal:
    def __init__(self, store: Store, project: str, window: int = DEFAULT_WINDOW) -> None:
        self.store = store
        self.project = project
        self.window = window
        """Counts and branch lists cover this many of the newest thoughts."""
        self.listeners: list[Listener] = []
        self.before_use: Callable[[str], None] | None = None
        """Called with a session's name before it is used, outside any transaction."""

    def session(self, name: str | None) -> Session | None:
        return None if name is None else self.store.session(self.project, name)

    def latest(self) -> Session | None:
        return next(iter(self.store.sessions(self.project, limit=1)), None)

    def existing(self, name: str) -> Session:
        if session := self.session(name):
            return session
        recent = self.store.sessions(self.project, limit=10)
        known = ", ".join(quoted(one_line(session.name, 100)) for session in recent)
        others = f"Recent ones: {known}" if recent else "It has none yet"
        raise InvalidInputError(f"This project has no session {quoted(name)}. {others}.")

    def append(self, name: str | None, thought: Thought, owner: str | None = None) -> Appended:
        """Call it inside a transaction."""
        appended = self.store.append(self.project, name, thought, owner)
        if appended.position > self.window and not self.store.on_disk:
            self.store.drop_through(appended.session_key, appended.position - self.window)
        self.store.on_commit(partial(self._tell_listeners, appended.session, thought))
        return appended

    def tally(self, session_key: int, last: int, *, forked_only: bool) -> tuple[int, list[str]]:
        """A session's length and branches, as far as the window reaches."""
        start = last - self.window
        branches = self.store.branch_names(session_key, start, forked_only=forked_only)
        return min(last, self.window), branches

    def window_start(self, session: Session) -> int:
        """The first position that the window reaches."""
        return session.last - self.window + 1

    def page(
        self, session: Session, branch: str | None, offset: int | None, limit: int
    ) -> list[Thought]:
        """Thoughts in the window, oldest first: the newest `limit`, or those from `offset` on."""
        start = self.window_start(session)
        entries = self.store.entries(session, start, newest_first=offset is None)
        thoughts = (each.thought for each in entries if branch in (None, each.thought.branch))
        if offset is None:
            return list(islice(thoughts, limit))[::-1]
        return list(islice(thoughts, offset, offset + limit))

    def clear(self, sessions: Sequence[Session]) -> None:
        if sessions:
            with self.store.transaction("write"):
                self.store.trash(sessions)
                for session in sessions:
                    self.store.on_commit(partial(self._tell_listeners, session.name, None))

    def replace(self, name: str, thoughts: Sequence[Thought]) -> None:
        """All or nothing. What the session held goes to the trash."""
        with self.store.transaction("write"):
            if old := self.session(name):
                if old.count == len(thoughts) and self._holds(old, thoughts):
                    return
                self.store.trash([old])
            for thought in thoughts:
                self.store.append(self.project, name, thought)
            self.store.on_commit(partial(self._tell_listeners, name, None))

    def _holds(self, session: Session, thoughts: Sequence[Thought]) -> bool:
        pairs = zip(self.store.entries(session), thoughts, strict=True)
        return all(entry.thought == thought for entry, thought in pairs)

    def _tell_listeners(self, name: str, thought: Thought | None) -> None:
        for listener in self.listeners:
            listener(name, thought)
