"""Put past conversations through the rules that hooks follow as they happen."""

import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from thinkserver.hosts.capturing import heard
from thinkserver.hosts.claude_transcripts import Call, Happening, Transcripts
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import About
from thinkserver.thinking.recall.listener import OPEN_SECONDS
from thinkserver.thinking.recording.writing import Edit
from thinkserver.thinking.sources.conversations import Said, give, live_since, put_turn
from thinkserver.thinking.text import fingerprints, reasons
from thinkserver.thinking.text.fingerprints import Change, digest
from thinkserver.thinking.turns import STILL_SECONDS


class Turn(msgspec.Struct):
    key: str = ""
    """Its first edit's, which a fork and a resumed conversation repeat."""
    at: str = ""
    said: Said = Said()
    step: Happening | None = None
    """The latest, while its session is open."""
    changes: dict[str | None, dict[str, Change]] = {}
    """By the id of the step whose session has them."""


def turns_in(happenings: Iterable[Happening], transcripts: Transcripts) -> Iterator[Turn]:
    """Those that changed files."""
    turn = Turn()
    for happening in happenings:
        _, folder, at, what, its_id = happening
        if isinstance(what, Call):
            turn.step = happening
            if None in turn.changes:  # the edits before a turn's first step
                turn.changes[its_id] = turn.changes.pop(None)
            continue
        if turn.step and clock.seconds(at) - clock.seconds(turn.step.timestamp) > OPEN_SECONDS:
            turn.step = None
        if what.kind == "edit":
            if (path := transcripts.path_of(what)) and clock.seconds(at):
                turn.key, turn.at = turn.key or f"turn:{digest(its_id)}", at
                changes = turn.changes.setdefault(turn.step.id if turn.step else None, {})
                change = fingerprints.of_edit(what.old, what.new, None)[1]
                changes[path] = changes.get(path, Change()).then(change)
            continue
        if what.kind == "prompt" and turn.key:
            yield turn
            turn = Turn(step=turn.step)
        if what.kind == "prompt" and reasons.says_something(what.text):
            turn.step = None
        if transcripts.is_here(folder):
            turn.said = heard(turn.said, what)
        if what.kind == "answer" and turn.key:
            yield turn
            turn = Turn(step=turn.step)
    if turn.key and time.time() - clock.seconds(turn.at) > STILL_SECONDS:  # or it may go on
        yield turn


def replay(journal: Journal, turns: Mapping[Path, list[Turn]], names: Mapping[str, str]) -> None:
    """Each transcript's turns in one transaction, less those that hooks captured as they happened.

    `names` has the session of each thinking call that was imported.
    """
    keys = {path: live_since(path.stem) for path in turns}
    with journal.look() as lookup:
        live = lookup.reader.aliases(lookup.repository, keys.values())
    met: set[str] = set()
    # A fork repeats its parent's turns, so those that hooks have captured are met first.
    for path in sorted(turns, key=lambda it: keys[it] not in live):
        # A hook's clock runs a little behind the record of the edit that it tells of.
        until = clock.seconds(live[keys[path]]) - 5 if keys[path] in live else time.time()
        if new := [it for it in turns[path] if it.key not in met and clock.seconds(it.at) < until]:
            scope = Scope(journal.scope.project, journal.scope.user, path.stem)
            with journal.seen_by(scope).edit() as edit:
                _put(edit, new, names, journal.shared)
        met.update(turn.key for turn in turns[path])


def _put(edit: Edit, turns: list[Turn], names: Mapping[str, str], shared: bool) -> None:
    known = edit.reader.aliases(edit.repository, [turn.key for turn in turns])
    last = None
    for turn in turns:
        if turn.key in known:
            last = edit.with_token(known[turn.key])
            continue
        for step, changes in turn.changes.items():
            if step is None:
                said, at = turn.said, turn.at
                last = put_turn(edit, said, changes, last, About(), is_shared=shared, at=at)
            elif stepped := edit.find(names.get(step, "")):
                last = give(edit, stepped, changes)
        edit.writer.save_aliases(edit.own_repository, [turn.key], last.token if last else "")
