"""The project by the host's word, for a server that was started in no work tree."""

import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from thinkserver.protocol.context import Caller
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects.locating import project_around, work_tree_around

ROOTS_WAIT_SECONDS = 1


def hosts_project(caller: Caller) -> Project | None:
    """Codex's workspace, which comes with each call, else the client's root, asked for once."""
    turn = caller.meta.get("x-codex-turn-metadata")
    if turn and (named := _choose(_codex_workspaces(turn))):
        return named
    if hosts_project not in caller.state:
        roots = map(urlsplit, filter(_is_file_uri, caller.roots(ROOTS_WAIT_SECONDS)))
        drive_slash = "/" if sys.platform == "win32" else ""
        folders = [unquote(root.path).removeprefix(drive_slash) for root in roots]
        caller.state[hosts_project] = _choose(folders)
    project: Project | None = caller.state[hosts_project]
    return project


def _is_file_uri(uri: str) -> bool:
    return uri.startswith(("file:///", "file://localhost/"))


class _Turn(msgspec.Struct):
    workspaces: dict[str, object] = {}


def _codex_workspaces(turn: object) -> list[str]:
    with suppress(msgspec.DecodeError, RecursionError):
        if isinstance(turn, str):
            return list(msgspec.json.decode(turn, type=_Turn).workspaces)
        return list(msgspec.convert(turn, _Turn).workspaces)
    return []


def _choose(folders: list[str]) -> Project | None:
    """Of several, the first that lies in a work tree."""
    projects = []
    for folder in map(Path, folders):
        with suppress(OSError, ValueError, RuntimeError):
            projects += [project_around(folder)] if folder.is_absolute() else []
    trees = (each for each in projects if each.folder and work_tree_around(each.folder))
    return next(trees, projects[0] if projects else None)
