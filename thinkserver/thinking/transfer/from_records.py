"""Decision records as decisions."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import RECORDS, About, Contents, Retirement
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH, Thought
from thinkserver.thinking.projects import commits, mentions
from thinkserver.thinking.transfer import records
from thinkserver.thinking.transfer.records import Record
from thinkserver.thinking.transfer.sourced import Changes, Found, digest

_LONGEST_PART = 100_000


def changes(folder: Path, paths: Sequence[str]) -> Iterator[Changes]:
    read, passed_over = records.read(folder, paths)
    undated = {posixpath.dirname(record.path) or "." for record in read if not record.date}
    added = commits.added_at(folder, undated) if undated else {}
    dates = {it.path: it.date or added.get(it.path) or clock.now() for it in read}
    replaced: defaultdict[str, list[str]] = defaultdict(list)
    for record in read:
        for successor in record.superseded_by:
            replaced[successor].append(record.path)
    found = [
        _found(record, dates[record.path], folder, replaced[record.path])
        for record in sorted(read, key=lambda record: dates[record.path])
    ]
    # One that cannot be read just now stays as it was.
    kept = {each.source for each in found} | {RECORDS + digest(path) for path in passed_over}
    yield Changes(
        found, len(found), len(found), lambda it: it.source not in kept, True, passed_over
    )


def _found(record: Record, when: str, folder: Path, replaces: list[str]) -> Found:
    """Its problem, a rejected branch for each option, and last the decision."""
    parts: list[tuple[str, str | None]] = [(record.context, None)]
    parts += [(why or "Not chosen.", option[:MAX_NAME_LENGTH]) for option, why in record.rejected]
    parts += [(record.consequences and f"Consequences: {record.consequences}", None)]
    parts = [*(part for part in parts if part[0]), (record.decision, None)]
    thoughts = [
        Thought(
            text[:_LONGEST_PART],
            number,
            len(parts),
            next_needed=number < len(parts) or record.status == "proposed",
            branch=option,
            branch_status="rejected" if option else None,
            timestamp=when,
        )
        for number, (text, option) in enumerate(parts, 1)
    ]
    retirements = (Retirement(when, record.path),) * (record.status == "retired")
    about = About(record.title[:MAX_NAME_LENGTH] or None, retirements=retirements)
    named = mentions.named_in("\n".join(thought.text for thought in thoughts), folder)
    contents, version = Contents(thoughts, about), digest(record, replaces)
    return Found(RECORDS + digest(record.path), version, record.path, contents, named, replaces)
