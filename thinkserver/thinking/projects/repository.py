"""Which work trees form a repository.

A session stays in the project where it was recorded, with a note of that project's checkout.
Two checkouts are of one repository if they share a git folder, even one that has moved since, or
an origin. Nothing else joins them: not a folder's name, and not a common history.
"""

from pathlib import Path

from msgspec.structs import replace

from thinkserver.thinking.model.project import Checkout, Project
from thinkserver.thinking.model.store import Reader, Repository, Writer
from thinkserver.thinking.projects.checkout import inspect
from thinkserver.thinking.projects.locating import stored_project


def repository_of(reader: Reader, project: Project) -> Repository:
    here = inspect(project)
    known = reader.checkouts(_ties(here))
    known += [inspect(stored_project(name)) for name in reader.projects_without_checkout()]
    members = [other for other in known if _are_related(here, other)]
    return Repository(
        here.origin or here.clone_id or here.main or project.name,
        project.name,
        tuple(sorted({project.name, *(member.project for member in members)})),
        tuple(member.key for member in members if member.key is not None),
    )


def all_projects(reader: Reader) -> Repository:
    return Repository("", None, tuple(reader.projects()))


def register(writer: Writer, here: Checkout) -> int:
    """The key of this checkout, whose stored ties are brought up to date."""
    key = None
    for other in writer.checkouts(_ties(here)):
        same_project = other.project == here.project
        was_plain_folder = same_project and not (other.origin or other.clone_id)
        is_gone = same_project and not (here.origin or here.clone_id)
        if was_plain_folder or _share_a_git_folder(here, other):
            current = replace(here, project=other.project, key=other.key)
            if current != other:
                writer.save_checkout(current)
        elif not (is_gone or replace(other, key=None) == here):
            continue
        key = other.key if same_project else key
    return key or writer.save_checkout(here)


def _ties(checkout: Checkout) -> list[str]:
    ties = (checkout.project, checkout.origin, checkout.main, checkout.clone_id)
    return [tie for tie in (*ties, *checkout.spellings, checkout.as_origin) if tie]


def _are_related(here: Checkout, other: Checkout) -> bool:
    if here.origin and here.origin in (other.origin, other.main):
        return True
    if other.origin in (*here.spellings, here.as_origin) or here.origin == other.as_origin:
        return True
    if here.main and here.main == other.origin:
        return True
    if other.project == here.project and not (here.origin or here.main):
        return True
    return _share_a_git_folder(here, other)


def _share_a_git_folder(here: Checkout, other: Checkout) -> bool:
    if here.main is None or other.main is None:
        return False
    if here.main == other.main:
        return here.clone_id == other.clone_id or None in (here.clone_id, other.clone_id)
    if here.clone_id is None or here.clone_id != other.clone_id:
        return False
    # A copy has the clone_id too. It was a move only if the old place no longer does.
    machine, _, path = other.main.partition(":")
    old = stored_project(other.main)
    old = old if old.folder else Project(other.main, Path(path), machine)
    return inspect(old).clone_id != other.clone_id
