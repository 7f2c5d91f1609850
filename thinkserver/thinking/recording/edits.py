"""A decision's code: the files that it changed, and a fingerprint of each line that it wrote."""

from collections.abc import Mapping

from thinkserver.thinking.model.session import Fingerprints, Session
from thinkserver.thinking.model.store import Writer
from thinkserver.thinking.text.fingerprints import Change

MOST_FILES = 200
MOST_LINES = 5000
"""Both are for one decision. Past them it is a sweep, or generated code."""


def add_lines(writer: Writer, session: int, lines: Mapping[str, Fingerprints]) -> None:
    """What it has already is kept, and what there is no room for is left out."""
    kept = writer.lines(session) if lines else {}
    room = MOST_LINES - sum(map(len, kept.values()))
    for path, written in lines.items():
        had = kept.get(path, frozenset())
        new = sorted(written - had)[:room]
        if new if path in kept else len(kept) < MOST_FILES:
            kept[path], room = had.union(new), room - len(new)
            writer.save_lines(session, path, kept[path])


def record(writer: Writer, session: Session, path: str, change: Change) -> None:
    """Lines that it wrote and has now taken out again are no longer its own."""
    if any(tail.key == session.key for tail in writer.tails(session.address)):
        had, removed = writer.lines(session.key).get(path), change.old - change.new
        if had and had & removed:
            writer.save_lines(session.key, path, had - removed)
        add_lines(writer, session.key, {path: change.new - change.old})
