"""What a work tree's own `.git` says of it.

These few small files are read directly, because starting git would slow every new session.
"""

import os
import re
from pathlib import Path

import msgspec

from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.projects.locating import is_work_tree, storable

_ORIGIN = r'(?ims)^\s*\[remote\s+"origin"\](?:(?!^\s*\[).)*?\burl\s*=[ \t]*"?([^"\r\n]+)'
_URL = r"(?is)(?:[a-z][a-z0-9+.-]*://(?:[^/]*@)?([^/]*?)(?::\d*)?/|(?:.*@)?([^/:]{2,}):)([^?#]*).*"
_SUBMODULE_PATH = r"(?m)^\s*path\s*=\s*(.*?)\s*$"
_MOST_LOCAL_CLONES = 5


class Head(msgspec.Struct, frozen=True):
    commit: str | None = None
    branch: str | None = None


def inspect(project: Project) -> Checkout:
    if project.machine:
        return inspect(Project(project.name, project.folder)).on(project.machine, project.name)
    if project.folder is None:
        return Checkout(project.name, origin=project.name)
    if not (shared := _main_git_folder(project.folder)):
        return Checkout(project.name, main=_vanished_work_trees_main(project.folder))
    return Checkout(project.name, _origin(shared), _folder_of(shared), _clone_id(shared))


def head(folder: Path) -> Head:
    if not (own := _git_folder(folder)):
        return Head()
    shared, target = _shared(own), _read(own / "HEAD").removeprefix("ref: ")
    if not target.startswith("refs/"):
        return Head(_commit_id(target))
    if (shared / "reftable").is_dir():  # a binary format, for git alone to read
        from thinkserver.thinking.projects import git

        commit, branch = git.head(folder)
        return Head(_commit_id(commit), branch or None)
    commit = _read(shared / target) or _read(shared / "packed-refs", ending=f" {target}")
    return Head(_commit_id(commit.partition(" ")[0]), target.removeprefix("refs/heads/"))


def is_submodule(folder: Path) -> bool:
    own = _git_folder(folder)
    return own is not None and _shared(own) != _main_git_folder(folder)


def canonical_origin(url: str) -> str | None:
    """One spelling for ssh and https alike, with no credentials. None for a local path."""
    found = re.fullmatch(_URL, url.strip())
    if not found or url.startswith("file:"):
        return None
    host = (found[1] or found[2] or "").removeprefix("ssh.").removeprefix("www.")
    return f"{host}/{found[3].strip('/').removesuffix('.git')}".lower()


def _git_folder(folder: Path) -> Path | None:
    dot_git = folder / ".git"
    if os.path.isdir(dot_git):  # noqa: PTH112 - Path.is_dir raises where access is denied
        return dot_git
    pointer = _read(dot_git)
    return _real(folder / pointer[7:].strip()) if pointer.startswith("gitdir:") else None


def _shared(git_folder: Path) -> Path:
    """Linked work trees keep only their HEAD apart."""
    common = _read(git_folder / "commondir")
    return _real(git_folder / common) if common else git_folder


def _main_git_folder(folder: Path) -> Path | None:
    if not (own := _git_folder(folder)):
        return None
    outer = next(filter(is_work_tree, folder.parents), None)
    if outer and (listed := _read(outer / ".gitmodules")):
        is_listed = any(outer / path == folder for path in re.findall(_SUBMODULE_PATH, listed))
        return _main_git_folder(outer) if is_listed else _shared(own)
    return _shared(own)


def _vanished_work_trees_main(folder: Path) -> str | None:
    """Claude Code makes its work trees in one place, so their paths alone tell."""
    made_by_claude = folder.parts[-3:-1] == (".claude", "worktrees")
    return storable(folder.parents[2]) if made_by_claude else None


def _folder_of(git_folder: Path) -> str:
    return storable(git_folder.parent if git_folder.name == ".git" else git_folder)


def _origin(git_folder: Path) -> str | None:
    """A clone of a folder on this machine has that one's origin, or else the folder itself."""
    origin = None
    for _ in range(_MOST_LOCAL_CLONES):
        if not (found := re.search(_ORIGIN, _read(git_folder / "config"))):
            break
        if remote := canonical_origin(found[1]):
            return remote
        source = _real(Path(_folder_of(git_folder), found[1].strip().removeprefix("file://")))
        git_folder = _main_git_folder(source) or source
        origin = _folder_of(git_folder)
    return origin


def _clone_id(git_folder: Path) -> str | None:
    """git writes `description` once, and a move keeps its time, even to another disk."""
    try:
        made = (git_folder / "description").stat()
    except OSError:
        return None
    is_precise = made.st_mtime_ns % 1_000_000
    return str(made.st_mtime_ns) if is_precise else f"{made.st_mtime_ns}:{made.st_ino}"


def _commit_id(text: str) -> str | None:
    return text if len(text) in (40, 64) and not text.strip("0123456789abcdef") else None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read(path: Path, ending: str | None = None) -> str:
    """The file, or its first line with that ending. Empty if there is none."""
    try:
        text = path.read_text("utf-8", "replace").strip()
    except (OSError, ValueError):
        return ""
    if ending is None:
        return text
    return next((line for line in text.split("\n") if line.endswith(ending)), "")
