"""What ties a work tree to others, and where it stands.

git is asked for every setting and ref. Only the way to the git folder is followed here, so that a
work tree is still recognized where git gives no answer.
"""

import math
import os
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.disk.birth_time import birth_time
from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.projects import git, locating, origins
from thinkserver.thinking.projects.locating import is_work_tree, storable, work_tree_around
from thinkserver.thinking.projects.programs import TimeLimit
from thinkserver.thinking.projects.source import stamp

_MOST_LOCAL_CLONES = 5
_RETRY_SECONDS = 10
"""So that a git that hangs does not hold up every call."""
USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")


class Head(msgspec.Struct, frozen=True):
    commit: str | None = None
    branch: str | None = None


class Stamps:
    """An answer of git's holds while the files that it rests on are unchanged.

    Watch a file before asking, or a change in between would go unnoticed.
    """

    def __init__(self, *files: Path) -> None:
        self._stamps = {file: stamp(file) for file in files}

    def watch(self, file: Path) -> None:
        self._stamps.setdefault(file, stamp(file))

    def are_unchanged(self) -> bool:
        return all(stamp(file) == was for file, was in self._stamps.items())


def inspect(project: Project) -> Checkout:
    if project.folder is None:
        return Checkout(project.name, origin=project.name)
    answer = _last_answers[project] = _inspect(project, project.folder)
    return answer


def last_inspected(project: Project) -> Checkout:
    """For a step in the middle of a problem, which need not look at the disk again."""
    return _last_answers.get(project) or inspect(project)


def clone_id_at(main: Path) -> str | None:
    """What tells a repository from the next one at its path: the time at which git made it.

    git writes `description` once, and a move keeps its time, even to another disk.

    A template of the user's own may lack that file. Every other file changes as git works, which
    leaves the folder's time of birth, and that holds within one disk.
    """
    if (shared := git_folder(main)) is None:
        return None
    try:
        made = (shared / "description").stat()
    except OSError:
        born = birth_time(shared)
        return f"{born}:{shared.stat().st_ino}" if born else None
    is_precise = made.st_mtime_ns % 1_000_000
    return str(made.st_mtime_ns) if is_precise else f"{made.st_mtime_ns}:{made.st_ino}"


def head(folder: Path) -> Head:
    """Starting git takes as long as several steps, so its last answer is kept while it holds."""
    last, stamps = _heads.get(folder, (Head(), None))
    if stamps and stamps.are_unchanged():
        return last
    if not is_work_tree(folder):
        return Head()
    own, shared = _own_git_folder(folder), git_folder(folder) or folder
    refs = ["packed-refs", "reftable/tables.list", "refs/heads", f"refs/heads/{last.branch or ''}"]
    stamps = Stamps(own / "HEAD", own / "reftable/tables.list", *map(shared.joinpath, refs))
    if own != folder / ".git":  # a file that points; the folder would change with each `git status`
        stamps.watch(folder / ".git")
    now = Head(*git.head(folder))
    _heads[folder] = now, stamps if now.commit and now.branch == last.branch else None
    return now


def default_branch(folder: Path) -> str | None:
    """The remote's, as of the clone, else the first of the usual names that a branch has."""
    if folder not in _default_branches and is_work_tree(folder):
        usual = [f"refs/heads/{name}" for name in USUAL_DEFAULT_BRANCHES]
        refs = git.refs(folder, "refs/remotes/*/HEAD", *usual)
        remotes = filter(refs.get, ("refs/remotes/origin/HEAD", *refs))
        names = [refs[ref].removeprefix(ref.removesuffix("HEAD")) for ref in remotes]
        if names := names or [ref.removeprefix("refs/heads/") for ref in usual if ref in refs]:
            _default_branches[folder] = names[0]
    return _default_branches.get(folder)


def shallow_stamp(folder: Path) -> object:
    """None for a whole history. It changes as a shallow clone is deepened."""
    shared = git_folder(folder)
    return shared and stamp(shared / "shallow")


def _inspect(project: Project, folder: Path) -> Checkout:
    if project.machine:
        return inspect(Project(project.name, project.folder)).on(project.machine, project.name)
    if not is_work_tree(folder):
        # Claude Code makes its work trees in one place, so the path of one that is gone tells.
        made_by_claude = folder.parts[-3:-1] == (".claude", "worktrees")
        main = storable(folder.parents[2]) if made_by_claude else None
        return Checkout(project.name, main=main, is_known=os.path.lexists(folder))
    if not ((inspection := _inspections.get(folder)) and inspection.is_current()):
        inspection = _inspections[folder] = _Inspection(folder)
        _default_branches.pop(folder, None)
    return replace(inspection.checkout, project=project.name)


class _Inspection:
    """An answer, which holds until one of the files that it rests on changes."""

    def __init__(self, folder: Path) -> None:
        self._stamps = Stamps()
        with TimeLimit() as limit:
            found = self._ask(folder, _MOST_LOCAL_CLONES)
        self.checkout = found if limit.seconds_left > 0 else replace(found, is_known=False)
        self._ends_at = math.inf if self.checkout.is_known else time.monotonic() + _RETRY_SECONDS

    def is_current(self) -> bool:
        return self._stamps.are_unchanged() and time.monotonic() < self._ends_at

    def _ask(self, folder: Path, clones_left: int) -> Checkout:
        # The folder itself changes with every commit. In its place may be a file that points.
        is_plain = locating.is_git_folder(folder / ".git")
        self._stamps.watch(folder / ".git/config" if is_plain else folder / ".git")
        shared, is_part = git_folder(folder), is_submodule(folder)
        if shared is None or is_part is None:
            return Checkout("", is_known=False)
        if is_part:
            return self._ask(work_tree_around(folder.parent) or folder.parent, clones_left)
        self._stamps.watch(shared / "config")
        main = shared.parent if shared.name == ".git" else shared
        here = Checkout("", main=storable(main), clone_id=clone_id_at(folder))
        # Every repository has the first of these, so it shows whether git has read this one.
        settings, files = git.settings(folder, rf"^(core\.repositoryformatversion|{origins.KEYS})$")
        files = set(map(_real, files))
        if _real(shared / "config") not in files:
            return replace(here, is_known=False)
        for file in files:
            self._stamps.watch(file)
        if not (clones_left and (urls := origins.remote_urls(settings))):
            return here
        used, written = urls
        if names := origins.spellings(used):
            self._stamps.watch(origins.ssh_config())
        else:  # a clone of a folder on this machine
            path = _real(main / os.path.expanduser(used.removeprefix("file://")))  # noqa: PTH111
            source = self._ask(path, clones_left - 1)
            place = source.main or storable(path)
            own = [source.as_origin, place] if source.main else [place]
            names = [source.origin, *source.spellings] if source.origin else own
            here = replace(here, is_known=source.is_known)
        origin, *others = dict.fromkeys(names + origins.as_written(written))
        return replace(here, origin=origin, spellings=tuple(others))


_inspections: dict[Path, _Inspection] = {}
_default_branches: dict[Path, str] = {}
"""Each is asked again when its repository is."""
_last_answers: dict[Project, Checkout] = {}
_heads: dict[Path, tuple[Head, Stamps | None]] = {}


def git_folder(folder: Path) -> Path | None:
    """Of a work tree or a bare repository. Linked work trees share their main one's."""
    if (own := _own_git_folder(folder)) != folder / ".git":
        own = _real(own / _read(own / "commondir"))
    return next(filter(locating.is_git_folder, (own, folder)), None)


def _own_git_folder(folder: Path) -> Path:
    if (pointer := _read(folder / ".git")).startswith("gitdir:"):
        return _real(folder / pointer.removeprefix("gitdir:").strip())
    return folder / ".git"


def is_submodule(folder: Path) -> bool | None:
    """None if only git could tell, and it did not."""
    own, outer = git_folder(folder), work_tree_around(folder.parent)
    if not (own and outer and outer != folder and os.path.lexists(outer / ".gitmodules")):
        return False
    if (outers := git_folder(outer)) and own.is_relative_to(outers):
        return own != outers
    return git.has_superproject(folder)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
