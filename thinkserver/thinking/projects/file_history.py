"""What became of the files that a decision was about.

An agent edits them right after deciding, so "changed" would say nothing. The number of commits
since tells a decision that was carried out from one that the code has left behind.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from thinkserver.thinking.model.session import Session
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import is_work_tree
from thinkserver.thinking.text.wording import counted


class FileHistory(msgspec.Struct, frozen=True):
    path: str
    commits: int | None
    """Since the decision. None if git could not say."""
    gone: bool

    def in_words(self) -> str:
        since = [] if self.commits is None else [f"{counted(self.commits, 'commit')} since"]
        return ", ".join(["gone"] * self.gone + since)


def histories_of(session: Session, paths: Sequence[str], folder: Path | None) -> list[FileHistory]:
    """As seen from `folder`."""
    own = Path(session.project)
    if folder and own != folder and any(map(checkout.is_submodule, (own, folder))):
        folder = own  # its paths start at another root
    if folder is None or not paths or not os.path.lexists(folder):
        return [FileHistory(path, None, gone=False) for path in paths]
    counts = None
    if is_work_tree(folder):
        from thinkserver.thinking.projects import git

        counts = git.commits_since(folder, paths, session.about.commit, session.updated_at)
    return [
        FileHistory(
            path, None if counts is None else counts[path], not os.path.lexists(folder / path)
        )
        for path in paths
    ]
