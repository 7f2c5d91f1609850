"""Put past conversations through the rules that hooks follow as they happen."""

import time
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from thinkserver.hosts.capturing import heard
from thinkserver.hosts.claude_transcripts import Call, Happening, Transcripts
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About, Session
from thinkserver.thinking.recall.listener import OPEN_SECONDS
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.sources.conversations import Said, give, put_turn
from thinkserver.thinking.text import fingerprints, reasons
from thinkserver.thinking.text.fingerprints import Change, digest
from thinkserver.thinking.turns import STILL_SECONDS


class _Turn(msgspec.Struct):
    key: str = ""
    """Its first edit's, which a fork and a resumed conversation repeat."""
    at: str = ""
    said: Said = Said()
    step: Call | None = None
    """The latest, while its session is open."""
    changes: dict[str | None, dict[str, Change]] = {}
    """By the id of the step whose session has them."""


class Replay:
    def __init__(
        self, journal: Journal, transcripts: Transcripts, names: Mapping[str, str]
    ) -> None:
        """`names` has the session of each thinking call that was imported."""
        self._journal = journal
        self._transcripts = transcripts
        self._names = names
        self._met: set[str] = set()

    def play(
        self, conversation: str, happenings: Iterable[tuple[str, Happening]], live_since: str | None
    ) -> None:
        """In one transaction. Turns from `live_since` on were captured as they happened."""
        turns = [it for it in self._turns(it for _, it in happenings) if it.key not in self._met]
        self._met.update(turn.key for turn in turns)
        # A hook's clock runs a little behind the record of the edit that it tells of.
        until = clock.seconds(live_since) - 5 if live_since else time.time()
        if not (turns := [it for it in turns if clock.seconds(it.at) < until]):
            return
        scope = Scope(self._journal.scope.project, self._journal.scope.user, conversation)
        with self._journal.seen_by(scope).edit() as edit:
            known = edit.reader.aliases(edit.repository, [turn.key for turn in turns])
            last = None
            for turn in turns:
                if turn.key in known:
                    last = edit.with_token(known[turn.key])
                else:
                    last = self._put(edit, turn, last)
                token = last.token if last else ""
                edit.writer.save_aliases(edit.own_repository, [turn.key], token)

    def _put(self, edit: Edit, turn: _Turn, last: Session | None) -> Session | None:
        for step, changes in turn.changes.items():
            if step is None:
                said, shared = turn.said, self._journal.shared
                last = put_turn(edit, said, changes, last, About(), is_shared=shared, at=turn.at)
            elif stepped := edit.find(self._names.get(step, "")):
                last = give(edit, stepped, changes)
        return last

    def _turns(self, happenings: Iterable[Happening]) -> Iterator[_Turn]:
        """Those that changed files."""
        turn = _Turn()
        for at, its_id, folder, what in happenings:
            if isinstance(what, Call):
                turn.step = what
                if None in turn.changes:  # the edits before a turn's first step
                    turn.changes[what.id] = turn.changes.pop(None)
                continue
            if turn.step and clock.seconds(at) - clock.seconds(turn.step.timestamp) > OPEN_SECONDS:
                turn.step = None
            if what.kind == "edit":
                if (path := self._transcripts.path_of(what)) and clock.seconds(at):
                    turn.key, turn.at = turn.key or f"turn:{digest(its_id)}", at
                    changes = turn.changes.setdefault(turn.step.id if turn.step else None, {})
                    change = fingerprints.of_edit(what.old, what.new, None)[1]
                    changes[path] = changes.get(path, Change()).then(change)
                continue
            if what.kind == "prompt" and turn.key:
                yield turn
                turn = _Turn(step=turn.step)
            if what.kind == "prompt" and reasons.says_something(what.text):
                turn.step = None
            if self._transcripts.is_here(folder):
                turn.said = heard(turn.said, what)
            if what.kind == "answer" and turn.key:
                yield turn
                turn = _Turn(step=turn.step)
        if turn.key and time.time() - clock.seconds(turn.at) > STILL_SECONDS:  # or it may go on
            yield turn
