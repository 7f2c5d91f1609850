"""The decisions that name a file."""

import msgspec

from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.model.store import Mention
from thinkserver.thinking.projects.file_history import FileHistory, histories_of
from thinkserver.thinking.reading.entries import SessionReader, shown
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text.wording import one_line


class Rejection(msgspec.Struct, frozen=True):
    branch: str
    verdict: str
    """The start of the branch's last thought."""


class Reason(msgspec.Struct, frozen=True):
    """A decision that names a file."""

    decision: Decision
    rejected: list[Rejection]
    histories: list[FileHistory]


def reasons(lookup: Lookup, target: str) -> list[Reason]:
    named, found = sessions_naming(lookup, target), []
    for session in lookup.sessions(keys=named):
        reading = SessionReader(lookup.reader, session)
        rejected = [
            Rejection(branch.name, one_line(shown(reading.entry(branch.head)).thought.text, 160))
            for branch in reading.branches()
            if branch.status == "rejected"
        ]
        since = histories_of(session, named[session.key], lookup.scope.project.folder)
        found.append(Reason(lookup.decision(session, with_files=True), rejected, since))
    return found


def sessions_naming(lookup: Lookup, target: str) -> dict[int, list[str]]:
    """By session key, the files at or below `target` that it names. "" is the root."""
    tree = lookup.work_tree

    def meant(mention: Mention) -> str | None:
        is_its_end = f"/{target}".endswith(f"/{mention.path}")
        if not mention.settled and is_its_end and not tree.ending_in(mention.path):
            return target  # no file is so named any more, and the caller says which one was
        return tree.file_meant(mention)

    found: dict[int, set[str]] = {}
    for mention in lookup.reader.mentions_near(target, lookup.repository):
        path = meant(mention)
        if path and f"{path}/".startswith(f"{target}/".lstrip("/")):
            found.setdefault(mention.session, set()).add(path)
    return {key: sorted(paths) for key, paths in found.items()}
