"""Decision records as decisions."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import About, Contents, Retirement
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects import checkout, commits, git, mentions, source
from thinkserver.thinking.projects.locating import is_work_tree, storable
from thinkserver.thinking.sources import records
from thinkserver.thinking.sources.portions import Asked, Found, Portion, as_thoughts
from thinkserver.thinking.text.fingerprints import digest
from thinkserver.thinking.text.masking import mask

if TYPE_CHECKING:
    from thinkserver.thinking.sources.record_text import Record


def portions(asked: Asked) -> Iterator[Portion]:
    folder, progress, paths = asked.folder, asked.progress, _paths(asked)
    state = digest([(storable(path), source.stamp(folder / path)) for path in paths])
    may_be_unpushed = asked.is_shared and state not in progress.seen
    if may_be_unpushed and (pushed := _pushed(folder, paths)) != paths:
        paths, state = pushed, digest(state, pushed)
    if state in progress.seen:
        return
    read, passed_over = records.read(folder, paths)
    undated = {posixpath.dirname(record.path) or "." for record in read if not record.date}
    added = commits.added_at(folder, undated) if undated else {}
    dates = {it.path: it.date or added.get(it.path) or clock.now() for it in read}
    read.sort(key=lambda record: dates[record.path])
    found = {record.path: _found(record, dates[record.path], folder) for record in read}
    # A key that two records of one tree have, as a copy has its text, says nothing of a move.
    uses = Counter(key for each in found.values() for key in each.keys)
    for record in read:
        own = found[record.path]
        own.keys = [key for key in own.keys if uses[key] == 1]
        for successor in record.superseded_by:
            found[successor].replaces.append(own)
    progress.see(state)
    yield Portion(list(found.values()), passed_over)


def _paths(asked: Asked) -> list[str]:
    root, followed = asked.folder, asked.followed
    found = records.find_folders(root) if followed.finds_folders else []
    folders = (it for it in {*followed.folders, *found} if os.path.lexists(root / it))
    return sorted({path for it in folders for path in records.files_in(root, it)})


def _pushed(folder: Path, paths: list[str]) -> list[str]:
    if not is_work_tree(folder) or git.remotes(folder) == []:
        return paths
    head = checkout.head(folder).commit
    tips = commits.pushed(folder, head) if head else []
    as_pushed = [commits.unchanged_since(folder, tip) for tip in tips]
    return [path for path in paths if any(path in each for each in as_pushed)]


def _found(record: "Record", when: str, folder: Path) -> Found:
    """Its problem, a rejected branch for each option, and last the decision."""
    consequences = record.consequences and f"Consequences: {record.consequences}"
    parts = [("", record.context), *record.rejected, ("", consequences), ("", record.decision)]
    thoughts = as_thoughts(parts, when, is_open=record.status == "proposed")
    retirements = (Retirement(when, record.path),) if record.status == "retired" else ()
    about = About(record.title[:MAX_NAME_LENGTH] or None, retirements=retirements)
    named = mentions.named_in("\n".join(thought.text for thought in thoughts), folder)
    path, version = record.path, source.digest_of(folder, record.path) or ""
    # An edit keeps the path, a move the text, and both together the file's name and the title.
    lasting = digest(path), version, digest(posixpath.basename(path), mask(record.title))
    keys, former = [f"record:{it}" for it in lasting], [f"adr:{digest(path)}"]
    identity = digest(path, version, record.status)
    return Found("record", path, version, identity, keys, former, Contents(thoughts, about), named)
