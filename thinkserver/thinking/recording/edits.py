"""A decision's code: the files that it changed, and a fingerprint of each line that it wrote."""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.model.standing import with_token
from thinkserver.thinking.model.store import Writer
from thinkserver.thinking.text.fingerprints import Change

MOST_FILES, _MOST_LINES = 200, 5000
"""For one decision. Past them it is a sweep."""
_MOST_BY_HAND, _SAMPLE = 1500, 200
"""Of a file that gains more lines, as a generated one does, a sample is kept."""


class FileEdit(msgspec.Struct, frozen=True):
    session: str
    """Its token."""
    path: str
    change: Change


def add_lines(
    writer: Writer,
    session: int,
    lines: Mapping[str, Fingerprints],
    removed: Mapping[str, Fingerprints],
) -> None:
    """What it has already is kept."""
    had, none = _changes(writer, session) if lines else {}, Change()
    for path, written in lines.items():
        was = had.get(path, none)
        now = Change(was.added | written, was.removed | removed.get(path, none.removed))
        _save(writer, session, had, path, now)


def record(writer: Writer, edit: FileEdit) -> None:
    session = with_token(writer, edit.session)
    if session and any(tail.key == session.key for tail in writer.tails(session.address)):
        had = _changes(writer, session.key)
        _save(writer, session.key, had, edit.path, had.get(edit.path, Change()).then(edit.change))


def _changes(writer: Writer, session: int) -> dict[str, Change]:
    lines = writer.lines(session)
    removed = writer.lines(session, removed=True) if lines else {}
    return {path: Change(written, removed[path]) for path, written in lines.items()}


def _save(writer: Writer, session: int, had: dict[str, Change], path: str, now: Change) -> None:
    """What there is no room for is left out."""
    was = had.get(path)
    if was is None and len(had) >= MOST_FILES:
        return
    added, removed = within_limits(now, [it for other, it in had.items() if other != path])
    if was != (added, removed):
        had[path] = Change(added, removed)
        writer.save_lines(session, path, added, removed)


def within_limits(change: Change, others: Collection[Change]) -> Change:
    """However many lines the other files have, this one keeps some."""

    def some(lines: Fingerprints, taken: int) -> Fingerprints:
        room = _SAMPLE if len(lines) > _MOST_BY_HAND else max(_SAMPLE, _MOST_LINES - taken)
        return lines if len(lines) <= room else frozenset(sorted(lines)[:room])

    added = some(change.added, sum(len(it.added) for it in others))
    return Change(added, some(change.removed, sum(len(it.removed) for it in others)))


class Backlog:
    """Edits that found the store locked. An agent does not wait for it, so each goes into a file.

    Whoever comes to the store next records them. Recording one twice changes nothing.
    """

    def __init__(self, stem: Path) -> None:
        self._folder, self._start = stem.parent, f"{stem.name}-"

    def add(self, edit: FileEdit) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self._folder / f"{self._start}{time.time_ns()}-{os.getpid()}"
        file.touch(mode=0o600)
        file.write_bytes(msgspec.json.encode(edit))

    def waiting(self) -> dict[Path, FileEdit]:
        """Oldest first."""
        found = {}
        with suppress(OSError):
            names = os.listdir(self._folder)  # noqa: PTH208 - a Path for each would cost more
            for name in sorted(it for it in names if it.startswith(self._start)):
                with suppress(OSError, msgspec.DecodeError):  # it is taken, or is being written
                    file = self._folder / name
                    found[file] = msgspec.json.decode(file.read_bytes(), type=FileEdit)
        return found
