"""Pick up the sessions that pi-sequential-thinking left in the storage folder."""

import os
import re
from pathlib import Path

from thinkserver.log import Log
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import DEFAULT_SESSION, Contents
from thinkserver.thinking.transfer import importing
from thinkserver.thinking.transfer.files import SessionFiles


def is_pi_name(name: str) -> bool:
    """Whether pi allows this for a named session. Such a name is safe as a file's name."""
    reserved = name.lower() in (".", "..", DEFAULT_SESSION)
    return not reserved and re.fullmatch(r"[A-Za-z0-9._-]{1,80}", name) is not None


class PiFiles:
    """The files are only ever read, each once for a project, and for the folder's owner alone."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._unreadable: dict[str, str] = {}

    def unreadable(self, journal: Journal) -> dict[str, str]:
        """Why a session's file could not be read in, by the session's name."""
        return dict(self._unreadable) if _folder(journal) else {}

    def names(self, journal: Journal) -> list[str]:
        return sorted(it.stem for it in _glob(journal, "sessions/*.json") if is_pi_name(it.stem))

    def backups(self, journal: Journal) -> list[str]:
        found = _glob(journal, "*.bak*") + _glob(journal, "sessions/*.bak*")
        return sorted(os.fsencode(file.name).decode(errors="replace") for file in found)

    def read_in(self, journal: Journal, name: str) -> None:
        if contents := self.waiting(journal, name):
            journal.load(name, contents, "adopt")

    def waiting(self, journal: Journal, name: str) -> Contents | None:
        """What that session's file holds, unless this project has a session of its own for it."""
        folder, is_default = _folder(journal), name == DEFAULT_SESSION
        if folder is None or not (is_default or is_pi_name(name)):
            return None
        path = folder / ("current_session.json" if is_default else f"sessions/{name}.json")
        if not (os.path.lexists(path) and journal.may_adopt(name)):
            return None
        try:
            _, data = SessionFiles(journal.folder).read(str(path.resolve()), importing.MAX_BYTES)
            contents = importing.parse(data).contents
        except InvalidInputError as error:
            if name not in self._unreadable:
                self._log.warning("session file not read in", file=str(path), cause=str(error))
            self._unreadable[name] = f"{path.name} was not read in. {error}"
            return None
        self._unreadable.pop(name, None)
        return contents


def _folder(journal: Journal) -> Path | None:
    return None if journal.scope.logged_in else journal.folder


def _glob(journal: Journal, pattern: str) -> list[Path]:
    return list(folder.glob(pattern)) if (folder := _folder(journal)) else []
