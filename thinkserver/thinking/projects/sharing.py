"""What projects and users are called on a store that several machines share.

Two machines can hold unrelated repositories at one path, so there a path alone names nothing. The
name is `ORIGIN:PATH`, or `HOST:PATH` for a folder with no remote origin. Likewise the host's name
goes before each tie that holds on one machine only, which leaves the origin to join clones.
"""

import getpass
import platform
from pathlib import Path

from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects import git
from thinkserver.thinking.projects.checkout import inspect
from thinkserver.thinking.projects.locating import storable, stored_project


def shared_project(project: Project) -> Project:
    """A project that is only a name stays as it is."""
    if project.folder is None or project.machine:
        return project
    return Project(shared_checkout(inspect(project)).project, project.folder, _machine())


def shared_checkout(checkout: Checkout) -> Checkout:
    """From one of this machine's own store."""
    if stored_project(checkout.project).folder is None:
        return checkout
    place = checkout.remote or _machine()
    return checkout.on(_machine(), f"{place}:{checkout.project}")


def project_here(name: str) -> Project | None:
    """The folder on this machine that a shared store's name stands for, if there is one."""
    folder = Path(name.partition(":")[2])
    if not folder.is_absolute():
        return None
    project = Project(storable(folder), folder)
    return project if shared_project(project).name == name else None


def local_user(project: Project) -> str:
    """The author where nobody logs in: git's user, else the login name."""
    try:
        name = git.user_name(project.folder) or getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        name = _machine()
    return storable(name)[:MAX_NAME_LENGTH]


def _machine() -> str:
    return platform.node() or "localhost"
