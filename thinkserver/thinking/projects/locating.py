"""Projects: the names that sessions are kept under, and the folders that they stand for."""

import os
from pathlib import Path

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Project

_LONGEST_PATH = 4096


def find_project(given: str | os.PathLike[str] | None = None, *, shared: bool = False) -> Project:
    """The project given, else the enclosing git work tree, else the working directory.

    A bare word is a name. Anything written as a path is resolved, so that all its spellings agree.
    On a `shared` store, so is a folder that exists, and `github.com/org/repo` is otherwise a name.
    """
    if given is None:
        return project_around(working_directory())
    if isinstance(given, str):
        if not (given in (".", "..", "~") or "/" in given or os.sep in given):
            return Project(storable(given))
        is_path = given.startswith((".", "~")) or Path(given).is_absolute()
        if shared and not (is_path or os.path.lexists(given)):
            return Project(canonical_name(storable(given)))
    folder = absolute(given).resolve()
    return Project(storable(folder), folder)


def project_around(folder: Path) -> Project:
    folder = folder.resolve()  # on Windows, hosts differ in the case of a drive letter
    root = work_tree_around(folder) or folder
    return Project(storable(root), root)


def work_tree_around(folder: Path) -> Path | None:
    """Some people keep their home folder in git, which does not make one project of all in it."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - there may be none
    return next((up for up in (folder, *folder.parents) if up != home and is_work_tree(up)), None)


def stored_project(name: str) -> Project:
    """The project that a name from the store stands for on this machine."""
    return Project(name, Path(name) if Path(name).is_absolute() else None)


def canonical_name(name: str) -> str:
    """An origin has one spelling. A bare word, or the path after a colon, is left as it is."""
    origin, colon, path = name.partition(":")
    if "/" in origin:
        origin = origin.lower().rstrip("/").removesuffix(".git")
    return origin + colon + path


def may_exist(path: str) -> bool:
    """To be asked of a path that was sent, since resolving one takes quadratic time."""
    return len(path) <= _LONGEST_PATH and "\0" not in path


def is_work_tree(folder: Path) -> bool:
    """`.git` is a file in a linked work tree or a submodule."""
    dot_git = f"{folder}/.git"
    return is_git_folder(dot_git) or os.path.isfile(dot_git)  # noqa: PTH113 - Path's can raise


def is_git_folder(folder: Path | str) -> bool:
    """By the signs that git itself looks for."""
    return all(os.path.lexists(f"{folder}/{name}") for name in ("HEAD", "objects", "refs"))


def from_root(given: str | Path, root: Path | None) -> str | None:
    """A path as the store has it, where "" is the root. None if it leads out of the project."""
    path = os.path.normpath(given)  # as text, since a thought may hold thousands of such words
    if path.startswith(os.sep) or os.path.splitdrive(path)[0]:
        if not (root and Path(path).is_relative_to(root)):
            return None
        path = str(Path(path).relative_to(root))
    path = path.replace(os.sep, "/")
    return None if is_within(path, "..") else "" if path == "." else path


def is_within(path: str, place: str) -> bool:
    """Whether it is that file, or in that folder. Both start at the root."""
    return f"{path}/".startswith(f"{place}/".lstrip("/"))


def working_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise InvalidInputError(
            "The working directory has been deleted. Change to another, or give an absolute path."
        ) from None


def absolute(path: str | os.PathLike[str]) -> Path:
    expanded = Path(path).expanduser()
    return expanded if expanded.is_absolute() else working_directory() / expanded


def storable(name: str | Path) -> str:
    """A file's name need not be valid UTF-8, and the store's text must be."""
    return os.fsencode(name).decode(errors="backslashreplace")
