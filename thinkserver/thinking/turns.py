"""The turns that are under way on this machine. `sources.conversations` says what they leave.

Each conversation has two files: what waits of its words, and a line for each edit. They take no
lock, and they never leave the machine. A turn whose end is not reported is closed by the next
prompt, by its server's exit, or by another conversation once it has lain still.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.session import RECORDED, About
from thinkserver.thinking.model.store import ConversationKey
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.recall.listener import Listener
from thinkserver.thinking.sources.conversations import Said, give, live_since, put_turn
from thinkserver.thinking.text.fingerprints import Change, digest

STILL_SECONDS = 600
_PUTTING_SECONDS = 30
"""After so long, whoever took a turn to put it has been killed."""
_SAID_SECONDS, _EDITS_SECONDS = 86_400, 30 * 86_400

JournalAt = Callable[[str | None], AbstractContextManager[Journal]]
"""Gives the journal of the project around a folder."""


class _Edited(msgspec.Struct, array_like=True):
    project: str
    folder: str
    path: str
    change: Change | None
    """None if a session with steps has taken it."""
    at: str


class _Waiting(msgspec.Struct):
    conversation: str
    said: Said = Said()
    repositories: set[str] = set()
    """Those that the agent was in as it was said."""


class _Ended(msgspec.Struct):
    """A turn that could not be put yet."""

    waiting: _Waiting
    edits: list[_Edited]


class Turn:
    def __init__(self, folder: Path, conversation: str, journal_at: JournalAt) -> None:
        self._stem = folder / digest(conversation)
        self._conversation = conversation
        self._journal_at = journal_at

    @property
    def said(self) -> Said:
        return self._waiting().said

    def hear(self, here: Journal, change: Callable[[Said], Said]) -> None:
        waiting = self._waiting()
        if (said := change(waiting.said)) != waiting.said:
            earlier = waiting.repositories if waiting.said != Said() else set()
            repositories = earlier | {_repository(here)}
            _write(self._file("said"), _Waiting(self._conversation, said, repositories))

    def wrote(self, there: Journal, path: str, change: Change | None) -> None:
        if not self._file("said").exists():
            _write(self._file("said"), _Waiting(self._conversation))
        project = there.scope.project
        edited = _Edited(project.name, str(project.folder or ""), path, change, clock.now())
        with open(self._file("edits"), "ab", 0, opener=_for_owner) as file:
            file.write(b"\n" + msgspec.json.encode(edited))

    def end(self) -> None:
        """If it has changed files."""
        taken = self._file(f"{time.time_ns()}.taken")
        with suppress(FileNotFoundError):
            self._file("edits").rename(taken)  # so that no other process ends it too
            edits = []
            for line in taken.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):  # a kill has cut it short
                    edits.append(msgspec.json.decode(line, type=_Edited))
            _write(taken, _Ended(self._waiting(), edits))
            self._file("said").unlink(missing_ok=True)
            _put(taken, self._journal_at)

    def _waiting(self) -> _Waiting:
        return _waiting_in(self._file("said")) or _Waiting(self._conversation)

    def _file(self, ending: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}.{ending}")


def tidy(folder: Path, journal_at: JournalAt) -> None:
    """End the turns that were left, put those that met a lock or a kill, and drop old words."""
    for file in sorted(folder.glob("*.*")):
        with suppress(OSError, msgspec.DecodeError):
            idle = time.time() - file.stat().st_mtime
            if file.suffix == ".edits" and idle > STILL_SECONDS:
                if waiting := _waiting_in(file.with_suffix(".said")):
                    Turn(folder, waiting.conversation, journal_at).end()
                else:
                    file.unlink()
            elif idle > (_SAID_SECONDS if file.suffix == ".said" else _EDITS_SECONDS):
                if not file.with_suffix(".edits").exists():
                    file.unlink()
            elif file.suffix == ".ended" or (file.suffix == ".taken" and idle > _PUTTING_SECONDS):
                os.utime(file)
                file.rename(taken := file.with_name(f"{time.time_ns()}.{os.getpid()}.taken"))
                _put(taken, journal_at)


def _put(taken: Path, journal_at: JournalAt) -> None:
    """What cannot be put now is left for `tidy`."""
    ended = msgspec.json.decode(taken.read_bytes(), type=_Ended)
    by_project = defaultdict(list)
    for edited in ended.edits:
        if edited.change is not None:
            by_project[edited.project, edited.folder].append(edited)
    ended.edits = []
    for (project, folder), edits in by_project.items():
        try:
            with journal_at(folder) as journal:
                if journal.scope.project.name == project:
                    _put_in(journal, ended.waiting, edits)
                elif not journal.is_off:
                    ended.edits += edits
        except StoreError:
            ended.edits += edits
    if ended.edits:
        _write(taken.with_suffix(".ended"), ended)
    taken.unlink()


def _put_in(journal: Journal, waiting: _Waiting, edits: list[_Edited]) -> None:
    changes: defaultdict[str, Change] = defaultdict(Change)
    for edited in edits:
        changes[edited.path] = changes[edited.path].then(edited.change or Change())
    # What was said in another repository may be private.
    is_fit = not journal.shared or waiting.repositories <= {_repository(journal)}
    said = waiting.said if is_fit else Said()
    scope = replace(journal.scope, conversation=waiting.conversation)
    head = checkout.head(scope.project.folder) if scope.project.folder else checkout.Head()
    deadline = replace(journal.deadline, lock_wait=0)
    with journal.seen_by(scope, deadline).edit() as edit:
        key = ConversationKey(scope.user or "", waiting.conversation)
        if stepped := Listener(edit, journal.connection, key, None).open_decision:
            give(edit, stepped, changes)
        else:
            last = next(iter(edit.sessions(written_by=key, origins=RECORDED, limit=1)), None)
            about = About(commit=head.commit, git_branch=head.branch)
            put_turn(edit, said, changes, last, about, is_shared=journal.shared)
        live = live_since(waiting.conversation)
        edit.writer.save_aliases(edit.own_repository, [live], edits[0].at)


def _repository(journal: Journal) -> str:
    return checkout.inspect(journal.scope.project).clone


def _waiting_in(file: Path) -> _Waiting | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=_Waiting)
    return None


def _write(file: Path, value: object) -> None:
    """Whole or not at all. It is not synced, since an agent waits."""
    file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with open(draft := f"{file}.{os.getpid()}", "wb", opener=_for_owner) as opened:
        opened.write(msgspec.json.encode(value))
    Path(draft).replace(file)


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
