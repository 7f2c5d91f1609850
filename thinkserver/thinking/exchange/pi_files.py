"""Pick up the sessions that pi-sequential-thinking left in the storage folder."""

import os
import re
from pathlib import Path

from thinkserver.log import Log
from thinkserver.thinking.errors import InvalidInputError
from thinkserver.thinking.exchange import importing
from thinkserver.thinking.exchange.files import SessionFiles
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.session import DEFAULT_SESSION


def is_pi_name(name: str) -> bool:
    """Whether pi allows this for a named session. Such a name is safe as a file's name."""
    reserved = name.lower() in (".", "..", DEFAULT_SESSION)
    return not reserved and re.fullmatch(r"[A-Za-z0-9._-]{1,80}", name) is not None


class PiFiles:
    """The files are only ever read, and each once for a project."""

    def __init__(self, journal: Journal, log: Log) -> None:
        self._journal = journal
        self._folder = journal.store.folder
        self._log = log
        self.unreadable: dict[str, str] = {}
        """Why a session's file could not be read in, by the session's name."""

    def names(self) -> list[str]:
        files = self._folder.glob("sessions/*.json") if self._folder else ()
        return sorted(file.stem for file in files if is_pi_name(file.stem))

    def backups(self) -> list[str]:
        patterns = ("*.bak*", "sessions/*.bak*")
        found = (
            (file for each in patterns for file in self._folder.glob(each)) if self._folder else ()
        )
        return sorted(os.fsencode(file.name).decode(errors="replace") for file in found)

    def read_in(self, name: str) -> None:
        path = self._path(name)
        if path is None or not os.path.lexists(path) or not self.is_waiting(name):
            return
        try:
            _, data = SessionFiles(self._folder).read(str(path.resolve()), limit=None)
            thoughts = importing.parse(data).thoughts
        except InvalidInputError as error:
            if name not in self.unreadable:
                self._log.warning("session file not read in", file=str(path), cause=str(error))
            self.unreadable[name] = f"{path.name} was not read in. {error}"
            return
        self.unreadable.pop(name, None)
        with self._journal.store.transaction("write"):
            if self.is_waiting(name):  # another process may have come first
                self._journal.replace(name, thoughts)
                self._journal.store.mark_inherited(self._journal.project, name)

    def is_waiting(self, name: str) -> bool:
        journal = self._journal
        return not (journal.store.was_inherited(journal.project, name) or journal.session(name))

    def _path(self, name: str) -> Path | None:
        if self._folder and name == DEFAULT_SESSION:
            return self._folder / "current_session.json"
        return (
            self._folder / "sessions" / f"{name}.json"
            if self._folder and is_pi_name(name)
            else None
        )
