"""The decisions that name a file."""

import os
import posixpath

import msgspec

from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.model.store import Mention
from thinkserver.thinking.projects.file_history import (
    FileHistory,
    histories_of,
    names_in_turn,
    renames_around,
)
from thinkserver.thinking.projects.locating import is_within, is_work_tree
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.reading.lookup import Lookup


class Reason(msgspec.Struct, frozen=True):
    """A decision that names a file."""

    decision: Decision
    histories: list[FileHistory]


@time_limited
def reasons(lookup: Lookup, target: str) -> list[Reason]:
    named, found = sessions_naming(lookup, target), []
    for session in lookup.sessions(keys=named):
        since = histories_of(session, named[session.key], lookup.scope.project.folder)
        found.append(Reason(lookup.decision(session, whole=True), since))
    return found


@time_limited
def sessions_naming(lookup: Lookup, target: str) -> dict[int, list[str]]:
    """By session key, the files at or below `target` that it names. "" is the root.

    A file that was moved is found by any of its names.
    """
    folder = lookup.scope.project.folder
    if not (target and folder and is_work_tree(folder)):
        return _naming(lookup, target, set())
    renames = renames_around([target], folder)
    others = {name for it in renames for name in (it.old, it.new) if not is_within(name, target)}
    found = _naming(lookup, target, others)
    places_now = set()
    if not os.path.lexists(folder / target):
        left = (at for at, rename in enumerate(renames) if is_within(rename.old, target))
        places_now = {names_in_turn(renames[at].old, renames[at:])[-1] for at in left}
    # Another file may have had one of the names, so each is followed from its decision onwards.
    doubtful = [key for key, paths in found.items() if others.intersection(paths)]
    for session in lookup.sessions(keys=doubtful) if doubtful else ():
        paths = found[session.key]
        for history in histories_of(session, sorted(others.intersection(paths)), folder):
            now = history.moved_to or history.path
            if not (is_within(now, target) or now in places_now):
                paths.remove(history.path)
    return {key: paths for key, paths in found.items() if paths}


def _naming(lookup: Lookup, target: str, others: set[str]) -> dict[int, list[str]]:
    tree, names = lookup.work_tree, [target, *sorted(others)]

    def meant(mention: Mention) -> str | None:
        if mention.resolved or tree.ending_in(mention.path):
            return tree.file_meant(mention)
        # No file is so named any more, and the caller says which one was.
        return next((name for name in names if f"/{name}".endswith(f"/{mention.path}")), None)

    found: dict[int, set[str]] = {}
    around = posixpath.commonpath([name.lstrip("/") for name in names])
    for mention in lookup.reader.mentions_near(around, lookup.repository):
        if (path := meant(mention)) and (is_within(path, target) or path in others):
            found.setdefault(mention.session, set()).add(path)
    return {key: sorted(paths) for key, paths in found.items()}
