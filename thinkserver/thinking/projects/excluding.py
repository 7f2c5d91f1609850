"""Keep a store that lies in a work tree out of that tree's commits."""

import os
import re
from contextlib import suppress
from pathlib import Path

from thinkserver.thinking.model.store import FILE_NAME
from thinkserver.thinking.projects import checkout, git, programs
from thinkserver.thinking.projects.locating import is_work_tree

_OUR_FILES = (f"{FILE_NAME}*", "http-token", "viewer-key", "viewer-projects", "off/????????")


def keep_out_of_git(folder: Path) -> None:
    """Through the clone's own list, since the folder may be one that the project uses too."""
    with suppress(OSError, ValueError):
        if (tree := _work_tree(folder)) and (git_folder := checkout.git_folder(tree)):
            parts = Path(os.path.realpath(folder)).relative_to(tree).parts
            start = re.sub(r"[\\*?\[]", r"\\\g<0>", "".join(f"/{part}" for part in parts))
            lines = os.fsencode("".join(f"\n{start}/{name}" for name in _OUR_FILES) + "\n")
            (git_folder / "info").mkdir(exist_ok=True)
            with (git_folder / "info/exclude").open("a+b") as file:
                file.seek(0)
                if lines not in file.read():
                    file.write(lines)


def would_be_committed(folder: Path) -> bool:
    """Whether the repository tracks a store in that folder, or its own rules take one in."""
    keep_out_of_git(folder)
    tree, store = _work_tree(folder), os.path.realpath(folder / FILE_NAME)
    asked = *git.OPTIONS, "check-ignore", "--quiet", store
    done = programs.attempt("git", asked, tree) if tree else None
    return done is not None and done.returncode == 1


def _work_tree(folder: Path) -> Path | None:
    """The home folder counts too."""
    real = Path(os.path.realpath(folder))
    return next(filter(is_work_tree, (real, *real.parents)), None)
