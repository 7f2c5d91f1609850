"""The repositories that the person has turned off.

Each has a file for each thing by which it can be told again. They lie beside the store and not in
it, so that it stays off while the store is damaged, after a backup is put in its place, and where a
team's store is used. And it is cheap to ask before every step.
"""

import os
from binascii import crc32
from contextlib import suppress
from pathlib import Path

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import find_project, storable


class OffSwitch:
    def __init__(self, *storage_dirs: Path) -> None:
        """A mark in any of them counts, and new ones go into the first."""
        self._folders = list(dict.fromkeys(str(it / "off") for it in storage_dirs))

    def is_off(self, project: Project) -> bool:
        """A project that is only a name is also off where the process was started."""
        if not (folders := [it for it in self._folders if os.access(it, os.F_OK)]):
            return False
        ties = _ties(project)
        if project.folder is None:
            with suppress(InvalidInputError):
                ties += _ties(find_project())
        return any(os.path.lexists(_mark(folder, tie)) for folder in folders for tie in ties)

    def turn_off(self, project: Project) -> None:
        """Its path counts only if it has nothing better, since another may come to lie there."""
        folder, (path, *better) = self._folders[0], _ties(project)
        Path(folder).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        Path(folder).mkdir(mode=0o700, exist_ok=True)
        for tie in better or [path]:
            _mark(folder, tie).write_text(f"{tie}\n", "utf-8")

    def turn_on(self, project: Project) -> None:
        for folder in self._folders:
            for tie in _ties(project):
                _mark(folder, tie).unlink(missing_ok=True)
            with suppress(OSError):  # while another is off
                Path(folder).rmdir()


def _mark(folder: str, tie: str) -> Path:
    return Path(folder, f"{crc32(tie.encode()):08x}")


def _ties(project: Project) -> list[str]:
    """Its path, then what its other work trees and clones have too. See `repository`."""
    folder = project.folder
    here = checkout.inspect(Project(storable(folder), folder) if folder else project)
    own = (here.clone_id, here.as_origin) if here.clone_id else (here.main,)
    return [here.project, *filter(None, (*own, here.origin, *here.spellings))]
