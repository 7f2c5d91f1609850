"""What a process keeps between a host's events, so that ordinary work leaves its reasons."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from thinkserver.hosts import shell
from thinkserver.hosts.host import Action, Event
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.projects import checkout, source
from thinkserver.thinking.projects.locating import project_around
from thinkserver.thinking.recall.moment import Moment
from thinkserver.thinking.sources.conversations import Said
from thinkserver.thinking.text.fingerprints import Change
from thinkserver.thinking.turns import JournalAt, Turn, tidy

_MOST_WATCHED, _MOST_COMMANDS, _MOST_TURNS = 50, 16, 16
_PASTED = r"(?s)<(pasted\w*[^<>]{0,40})>.*?(?:</\1>|\Z)"
"""Claude Code's marks around a long paste. Both have its id."""

_Files = dict[Path, str]


def heard(said: Said, action: Action) -> Said:
    action = action._replace(text=re.sub(_PASTED, "\n\n", action.text))
    match action.kind:
        case "prompt":
            return said.after_prompt(action.text)
        case "offer":
            return replace(said, offered=Said().after_plan(action.text))
        case "plan":
            return said.after_plan(action.text)
        case "choice":
            return said.after_choice(action.asked, action.text)
        case "declined":
            return replace(said, offered=None).after(action.text, "person")
    return said.after(action.text, "agent")


class Window:
    """A running server is one window of its host. A hook's own process has only one event."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest: Turn | None = None
        self._turns: dict[str, Turn] = {}
        self._written: dict[Path, set[str]] = {}
        """The files of the turn in hand, with the lines that it gave them."""
        self._before: dict[str, tuple[_Files, set[Path], str | None]] = {}
        """For each command under way: the texts, which of them it names, and HEAD."""

    def hear(self, event: Event, action: Action, here: Journal, journal_at: JournalAt) -> None:
        """What is said waits for the end of its turn, which a prompt or a start also is."""
        is_delegation = action.kind == "prompt" and event.agent_id  # Codex sends a task so
        if not event.session_id or is_delegation:
            return
        earlier, turn = self._latest, self._turn(event.session_id, journal_at)
        with suppress(OSError):
            if action.kind == "start" and earlier and event.source == "clear":
                plan = earlier.said.after_clearing()
                self._end(earlier)
                turn.hear(here, lambda _: plan)
            if action.kind == "prompt":
                self._end(turn)
            if action.kind in ("start", "resumed", "prompt"):
                tidy(self._folder, journal_at)
            if action.kind not in ("start", "resumed", "compacted"):
                turn.hear(here, lambda said: heard(said, action))
            if action.kind == "answer":
                self._end(turn)

    def wrote(
        self, event: Event, edit: Moment, change: Change | None, there: Journal, at: JournalAt
    ) -> None:
        """With no `change`, a session with steps has taken its lines."""
        if not event.session_id or there.is_off:
            return
        file = Path(there.scope.project.folder or "", edit.path)
        lines = set(map(str.strip, edit.new.split("\n")))
        self._written[file] = self._written.pop(file, set()) | lines
        _forget_oldest(self._written, _MOST_WATCHED)
        with suppress(OSError):
            self._turn(event.session_id, at).wrote(there, edit.path, change)

    def close(self) -> None:
        for turn in self._turns.values():
            turn.end()

    def before(self, command: str, folder: Path) -> None:
        """A host need not say what a command changes, so the files are looked at on both sides."""
        named = {Path(os.path.realpath(folder / it)) for it in shell.may_write(command)}
        if (named or self._written) and not shell.moves_the_tree(command):
            texts = {file: _text(file) for file in (*named, *self._written)}
            self._before[command] = texts, named, _head(folder)
            _forget_oldest(self._before, _MOST_COMMANDS)

    def after(self, command: str, folder: Path, reported: set[Path]) -> Iterator[Action]:
        """The edits that it made. In a file that it does not name, it must rewrite our lines."""
        texts, named, head = self._before.pop(command, ({}, set(), None))
        changed = {file: now for file, was in texts.items() if (now := _text(file)) != was}
        if not changed or (head != _head(folder) and "commit" not in command):
            return
        # Where it copies or moves a file, no line is new.
        had = {line for text in texts.values() for line in text.split("\n")}
        for file in changed.keys() - reported:
            has = dict.fromkeys(changed[file].split("\n"))
            old = [line for line in texts[file].split("\n") if line not in has]
            new = [line for line in has if line not in had]
            taken_out = filter(None, map(str.strip, old))
            is_ours = not self._written.get(file, set()).isdisjoint(taken_out)
            if changed[file] and (file in named or is_ours):
                yield Action(
                    "edit", str(file), old="\n".join([*old, ""]), new="\n".join([*new, ""])
                )

    def _turn(self, conversation: str, journal_at: JournalAt) -> Turn:
        self._latest = self._turns[conversation] = Turn(self._folder, conversation, journal_at)
        _forget_oldest(self._turns, _MOST_TURNS)
        return self._latest

    def _end(self, turn: Turn) -> None:
        self._written.clear()
        turn.end()


def _head(folder: Path) -> str | None:
    return checkout.head(project_around(folder).folder or folder).commit


def _text(file: Path) -> str:
    stamp = source.stamp(file)
    return "" if stamp is None else _text_while(stamp, file)


@lru_cache(maxsize=_MOST_WATCHED)
def _text_while(_stamp: object, file: Path) -> str:
    return source.read(file.parent, file.name) or ""


def _forget_oldest(kept: dict[Any, Any], most: int) -> None:
    if len(kept) > most:
        del kept[next(iter(kept))]
