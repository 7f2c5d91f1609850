"""Which project a process works in."""

import os
from pathlib import Path


def find_project(given: str | os.PathLike[str] | None = None) -> str:
    """The project given, else the enclosing git work tree, else the working directory.

    A bare word is a name. Anything written as a path is resolved, so that all its spellings agree.
    """
    if given is None:
        folder = Path.cwd().resolve()  # on Windows, hosts differ in the case of a drive letter
        return _storable(
            next((up for up in (folder, *folder.parents) if _is_work_tree(up)), folder)
        )
    if isinstance(given, str) and not _looks_like_path(given):
        return _storable(given)
    return _storable(Path(given).expanduser().resolve())


def _is_work_tree(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")  # a file, in a linked work tree or a submodule


def _looks_like_path(text: str) -> bool:
    return text in (".", "..", "~") or "/" in text or os.sep in text


def _storable(name: str | Path) -> str:
    """A folder's name need not be valid UTF-8, and the store's text must be."""
    return os.fsencode(name).decode(errors="backslashreplace")
