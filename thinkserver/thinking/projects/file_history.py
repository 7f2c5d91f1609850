"""What became of the files that a decision was about.

An agent edits them right after deciding, so "changed" would say nothing. The number of commits
since tells a decision that was carried out from one that the code has left behind. Where git cannot
know, nothing is said.
"""

import os
import time
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.projects import checkout, git
from thinkserver.thinking.projects.locating import is_within, is_work_tree
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.text.wording import counted, label


class FileHistory(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    path: str
    commits: int | None
    """Since the decision. None if git could not say."""
    gone: bool
    moved_to: str | None = None

    def in_words(self) -> str:
        moved = [f"now {label(self.moved_to, 200)}"] if self.moved_to else []
        since = [] if self.commits is None else [f"{counted(self.commits, 'commit')} since"]
        return ", ".join(["gone", *moved, *since] if self.gone else moved + since)


@time_limited
def histories_of(session: Session, paths: Sequence[str], folder: Path | None) -> list[FileHistory]:
    """As seen from `folder`."""
    own = Path(session.project)
    if folder and own != folder and any(map(checkout.is_submodule, (own, folder))):
        folder = own  # its paths start at another root
    if folder is None or not paths or not os.path.lexists(folder):
        return [FileHistory(path, None, gone=False) for path in paths]
    if not is_work_tree(folder):
        return [FileHistory(path, None, not os.path.lexists(folder / path)) for path in paths]
    span, commits = _commits_since(session, paths, folder)
    gone, unseen = _whereabouts(paths, folder)
    deleted = {it.old for commit in commits or () for it in commit if it.status == "D"}
    names = {path: [path] for path in paths}
    if lost := gone | deleted.intersection(paths):
        renames = renames_around(lost, folder, span)
        names |= {path: names_in_turn(path, renames) for path in lost}
    # The session may itself have moved a file, before the commit at which it concluded.
    if lost := {path for path in gone - deleted if names[path] == [path]}:
        renames = renames_around(lost, folder)
        last = {rename.old: at for at, rename in enumerate(renames) if rename.old in lost}
        names |= {path: names_in_turn(path, renames[at:]) for path, at in last.items()}
    if later := {name for each in names.values() for name in each[1:]}:
        commits = git.commits(folder, span, {*paths, *later})
        gone, unseen = _whereabouts([each[-1] for each in names.values()], folder)
    if commits and checkout.shallow_stamp(folder) and git.reaches_a_first_commit(folder, span):
        commits = None

    def history(path: str) -> FileHistory:
        now = names[path][-1]
        count = sum(any(it.old in names[path] for it in commit) for commit in commits or ())
        is_counted = commits is not None and now not in unseen
        moved_to = None if now == path or now in gone else now
        return FileHistory(path, count if is_counted else None, now in gone, moved_to)

    return list(map(history, paths))


class Moves:
    """Where files have gone, for many decisions at a few calls of git."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._days = 0.0
        self._renames: list[git.FileChange] = []

    def place_of(self, path: str, session: Session) -> str | None:
        """Its path now, or "" if it is gone. None if that cannot be told from here."""
        folder, own = self._folder, Path(session.project)
        if own != folder and any(map(checkout.is_submodule, (own, folder))):
            return None  # its paths start at another root
        if os.path.lexists(folder / path):
            return None
        if not is_work_tree(folder):
            return ""
        if (days := (time.time() - clock.seconds(session.updated_at)) / 86_400 + 1) > self._days:
            self._days = 4 * days  # a list goes from the newest to the oldest
            span = f"--max-age={max(1, int(time.time() - self._days * 86_400))}"
            self._renames = git.renames(folder, span, ()) + git.staged_renames(folder)
        if os.path.lexists(folder / (now := names_in_turn(path, self._renames)[-1])):
            return now
        if self._left_out is None:
            return None
        submodules, skipped = self._left_out
        return None if now in skipped or any(is_within(now, it) for it in submodules) else ""

    @cached_property
    def _left_out(self) -> tuple[set[str], set[str]] | None:
        return git.left_out(self._folder, ())


def renames_around(
    paths: Collection[str], folder: Path, span: str = "HEAD"
) -> list[git.FileChange]:
    """Those that lead to or from these files or folders, however indirectly. Oldest first."""
    staged, names = git.staged_renames(folder), set(paths)

    def is_named(path: str) -> bool:
        return not names.isdisjoint((path, *_folders_of(path)))

    while True:
        renames = git.renames(folder, span, names) + staged
        found = [it for it in renames if is_named(it.old) or is_named(it.new)]
        if not (more := {name for it in found for name in (it.old, it.new) if not is_named(name)}):
            return found
        names |= more


def names_in_turn(path: str, renames: Iterable[git.FileChange]) -> list[str]:
    names = [path]
    for rename in renames:
        if rename.old == names[-1]:
            names.append(rename.new)
    return names


def _commits_since(
    session: Session, paths: Sequence[str], folder: Path
) -> tuple[str, list[list[git.FileChange]] | None]:
    """The time serves where this clone lacks the commit."""
    commit = session.about.commit or ""  # it may come from an import, and must not be an option
    by_time = f"--since={session.updated_at}"
    for span in (f"{commit}..HEAD", by_time) if commit.isalnum() else (by_time,):
        if (commits := git.commits(folder, span, paths)) is not None:
            break
    return span, commits


def _whereabouts(paths: Sequence[str], folder: Path) -> tuple[set[str], set[str]]:
    """Those that are surely gone, and those whose commits are another repository's."""
    unseen = {it for it in paths if any(is_work_tree(folder / up) for up in _folders_of(it))}
    absent = {path for path in paths if not os.path.lexists(folder / path)} - unseen
    if not absent or not (out := git.left_out(folder, {it.partition("/")[0] for it in absent})):
        return set(), unseen
    submodules, skipped = out
    unseen |= {path for path in absent if any(is_within(path, it) for it in submodules)}
    return absent - unseen - skipped, unseen


def _folders_of(path: str) -> list[str]:
    return [str(up) for up in PurePosixPath(path).parents][:-1]
