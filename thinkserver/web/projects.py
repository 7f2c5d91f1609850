"""The projects that an address may name, and the store that each of them has."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.projects.locating import stored_project


class Projects:
    """A name is also a folder in which git would run, so only known ones are opened.

    The store knows those that have sessions in it. A new work tree has none, nor has a repository
    with a store of its own, so each project in which `ui` was started is noted in a file.
    """

    def __init__(
        self, journal: Journal, noted_in: Path, chosen_for: Callable[[Project], Journal | None]
    ) -> None:
        """`chosen_for` gives None where `journal`'s store serves the repository."""
        self.journal = journal
        self.home = journal.scope.project.name
        self._noted_in = noted_in
        self._chosen_for = chosen_for

    def note_home(self) -> None:
        if self.home not in self._noted():
            with suppress(OSError), self._noted_in.open("ab") as file:
                file.write(msgspec.json.encode(self.home) + b"\n")

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.journal.projects(), self.home, *self._noted()]))

    def journal_of(self, name: str) -> Journal:
        """`name` is one of `names`."""
        journal = self.journal
        if name != self.home:
            journal = journal.seen_by(replace(journal.scope, project=stored_project(name)))
        return self._chosen_for(journal.scope.project) or journal

    def _noted(self) -> list[str]:
        names = []
        with suppress(OSError):
            for line in self._noted_in.read_bytes().splitlines():
                with suppress(ValueError):
                    names.append(msgspec.json.decode(line, type=str))
        return names
