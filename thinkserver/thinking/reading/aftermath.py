"""What became of the files that a decision was about.

An agent edits them right after deciding, so "changed" would say nothing. The number of commits
since tells a decision that was carried out from one that the code has left behind.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from thinkserver.thinking.model.session import Decision, Session
from thinkserver.thinking.model.store import Mention
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.project import is_work_tree
from thinkserver.thinking.reading.entries import SessionReader, shown
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text.wording import counted, one_line


class FileFate(msgspec.Struct, frozen=True):
    path: str
    commits: int | None
    """Since the decision. None if git could not say."""
    gone: bool

    def in_words(self) -> str:
        since = [] if self.commits is None else [f"{counted(self.commits, 'commit')} since"]
        return ", ".join(["gone"] * self.gone + since)


class Rejection(msgspec.Struct, frozen=True):
    branch: str
    verdict: str
    """The start of the branch's last thought."""


class Reason(msgspec.Struct, frozen=True):
    """A decision that names a file."""

    decision: Decision
    rejected: list[Rejection]
    fates: list[FileFate]


def fates(session: Session, paths: Sequence[str], folder: Path | None) -> list[FileFate]:
    """As seen from `folder`."""
    own = Path(session.project)
    if folder and own != folder and any(map(checkout.is_submodule, (own, folder))):
        folder = own  # its paths start at another root
    if folder is None or not paths or not os.path.lexists(folder):
        return [FileFate(path, None, gone=False) for path in paths]
    counts = None
    if is_work_tree(folder):
        from thinkserver.thinking.projects import git

        counts = git.commits_since(folder, paths, session.about.commit, session.updated_at)
    return [
        FileFate(path, None if counts is None else counts[path], not os.path.lexists(folder / path))
        for path in paths
    ]


def reasons(lookup: Lookup, target: str) -> list[Reason]:
    named, found = sessions_naming(lookup, target), []
    for session in lookup.sessions(keys=named):
        reading = SessionReader(lookup.reader, session)
        rejected = [
            Rejection(branch.name, one_line(shown(reading.entry(branch.head)).thought.text, 160))
            for branch in reading.branches()
            if branch.status == "rejected"
        ]
        since = fates(session, named[session.key], lookup.scope.project.folder)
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
