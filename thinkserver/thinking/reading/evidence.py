"""Whether a decision holds in the checkout that asks. Asking writes nothing.

The evidence is a decision's lines in this checkout's files. One that wrote none holds everywhere,
and one that only took lines out holds until all of them are back. A commit must also be among
HEAD's ancestors, unless all its lines are here, as after a squash. A record's evidence is its text.
Where the disk or git cannot tell, a decision holds.
"""

import os
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path

from thinkserver.thinking.model.session import Fingerprints, Session, Surviving
from thinkserver.thinking.model.store import Reader
from thinkserver.thinking.projects import git, source

_KEPT_FILES = 200


class Evidence:
    def __init__(self, reader: Reader, folder: Path | None) -> None:
        self._reader = reader
        self._folder = folder
        self._holds: dict[int, bool] = {}
        self._lines_in = lru_cache(_KEPT_FILES)(lambda path: source.lines_in(folder, path))
        self.at_hand: dict[str, Fingerprints] = {}
        """The lines of the file that is read or edited, under each path that they have had.

        A decision with lines there is judged by them alone, so that no other file is read.
        """

    def holds(self, session: Session) -> bool:
        if session.key not in self._holds:
            self._holds[session.key] = self._folder is None or self._is_evident(session)
        return self._holds[session.key]

    def has_version(self, session: Session) -> bool:
        """Of a followed decision: whether this very commit, or this very text, is here."""
        if self._folder is None:
            return True
        if session.origin == "commit":
            from thinkserver.thinking.projects.commits import is_ancestor

            return is_ancestor(self._folder, session.version or "") is not False
        here = source.digest_of(self._folder, session.name)
        return here is not None and session.version in (here, None)

    def is_merged(self, session: Session, branch: str) -> bool:
        """Whether the work of its branch has come here: its lines, or else its last commit."""
        from thinkserver.thinking.projects.commits import is_ancestor

        if self._folder is None:
            return False
        if self._written(session):
            return self.holds(session)
        tip = git.ask(self._folder, "rev-parse", "-q", "--verify", f"refs/heads/{branch}")
        commit = tip.strip() if tip else session.about.commit
        return bool(commit and is_ancestor(self._folder, commit))

    def surviving(self, session: Session) -> Surviving | None:
        """None if it wrote no lines, or if the disk cannot tell. A moved file is followed."""
        from thinkserver.thinking.projects.file_history import histories_of

        written = self._written(session)
        if not (self._folder and written):
            return None
        absent = [path for path in written if not os.path.lexists(self._folder / path)]
        histories = {it.path: it for it in histories_of(session, absent, self._folder)}
        standing, total = 0, 0
        for path, lines in written.items():
            since = histories.get(path)
            is_gone = since is not None and since.gone
            there = frozenset() if is_gone else self._there((since and since.moved_to) or path)
            if there is not None:
                standing += len(lines & there)
                total += len(lines)
        is_sure = standing or total == sum(map(len, written.values()))
        return Surviving(standing, total) if is_sure else None

    def _is_evident(self, session: Session) -> bool:
        if session.origin == "record":
            return self.has_version(session)
        written = self._written(session)
        written = {path: written[path] for path in self.at_hand if path in written} or written
        if session.origin == "commit":
            if written and self._has_all(written):
                return True
            if not self.has_version(session):
                return False
        if not written:
            removed = self._reader.lines(session.key, removed=True)
            return not (any(removed.values()) and self._has_all(removed))
        if any(lines & (self._there(path) or frozenset()) for path, lines in written.items()):
            return True
        return any(self._may_stand(session, path, lines) for path, lines in written.items())

    def _may_stand(self, session: Session, path: str, lines: Fingerprints) -> bool:
        """Asked last, since it takes git to follow a file that is not in its place."""
        if self._there(path) is not None:
            return False
        if (now := self._place_of(path, session)) is None:
            return True
        there = self._there(now) if now else frozenset()
        return there is None or not lines.isdisjoint(there)

    @cached_property
    def _place_of(self) -> Callable[[str, Session], str | None]:
        from thinkserver.thinking.projects.file_history import Moves

        assert self._folder is not None
        return Moves(self._folder).place_of

    def _written(self, session: Session) -> dict[str, Fingerprints]:
        return {path: lines for path, lines in self._reader.lines(session.key).items() if lines}

    def _has_all(self, lines: dict[str, Fingerprints]) -> bool:
        return all(it <= (self._there(path) or frozenset()) for path, it in lines.items() if it)

    def _there(self, path: str) -> Fingerprints | None:
        return self.at_hand[path] if path in self.at_hand else self._lines_in(path)
