"""The project that an agent is at work in, which need not be the one that it started in."""

import os
from pathlib import Path

from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import may_exist, storable, work_tree_around


def project_at(folder: str | None, first: Project) -> Project:
    """The work tree around the agent's `folder`, for the server and the hooks alike.

    A submodule or a clone inside the `first` project is a part of it. A linked work tree is not.
    """
    if not folder or folder == str(first.folder):  # as for most steps, which then touch no disk
        return first
    if not (may_exist(folder) and Path(folder).is_absolute()):
        return first
    tree = work_tree_around(Path(os.path.realpath(folder)))
    if tree is None or tree == first.folder:
        return first
    is_inside = first.folder and tree.is_relative_to(first.folder)
    if is_inside and ((tree / ".git").is_dir() or checkout.is_submodule(tree)):
        return first
    return Project(storable(tree), tree)
