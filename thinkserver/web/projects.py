"""The projects that the viewer opens. A name is also a folder in which git would run.

So only known ones are opened. The store knows those that have decisions in it. A new work tree has
none, nor has a repository with a store of its own, so each in which `ui` was started is noted.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.session import ORIGINS
from thinkserver.thinking.model.store import SessionQuery
from thinkserver.thinking.projects.locating import stored_project
from thinkserver.thinking.text.wording import counted
from thinkserver.views.html import link, small_print
from thinkserver.web import pages
from thinkserver.web.addresses import Query


class Projects(msgspec.Struct):
    journal: Journal
    noted_in: Path
    routed: Callable[[Journal], Journal]
    """Moves a project's journal to the store that was chosen for it."""
    first_steps: Callable[[Project], str]
    """Says whether anything is being remembered there, and what would fill the memory."""

    @property
    def home(self) -> str:
        return self.journal.scope.project.name

    def note_home(self) -> None:
        if self.home not in self._noted():
            with suppress(OSError), self.noted_in.open("ab") as file:
                file.write(msgspec.json.encode(self.home) + b"\n")

    def names(self) -> Iterator[str]:
        """Some come twice. Those that are cheapest to find come first."""
        yield self.home
        yield from self.journal.projects()
        yield from self._noted()
        with self.journal.look() as lookup:
            asked = [SessionQuery(within=(it,), limit=1) for it in lookup.reader.repositories()]
            with_commits = [it.project for each in asked for it in lookup.reader.sessions(each)]
        yield from with_commits

    def journal_of(self, name: str) -> Journal:
        """`name` is one of `names`."""
        journal = self.journal
        if name != self.home:
            journal = journal.seen_by(replace(journal.scope, project=stored_project(name)))
        return self.routed(journal)

    def switcher(self, query: Query) -> pages.Content:
        """Work trees that show the same list share a row, which counts what that list holds."""
        rows: dict[object, tuple[list[str], str]] = {}
        for name in dict.fromkeys([query.project or self.home, *self.names()]):
            try:
                sessions = self.journal_of(name).sessions(origins=ORIGINS)
            except StoreError:
                rows[name] = [name], "its store cannot be read"
                continue
            kinds = Counter("commit" if it.origin == "commit" else "session" for it in sessions)
            holds = ", ".join(counted(count, kind) for kind, count in kinds.items()) or "empty"
            if sessions or name in (query.project, self.home):
                same = frozenset(it.token for it in sessions) or name
                rows.setdefault(same, ([], holds))[0].append(name)
        items = "".join(_row(*row) for row in rows.values())
        return pages.Content("Projects", f'<h1>Projects</h1><ol id="decisions">{items}</ol>')

    def _noted(self) -> list[str]:
        names = []
        with suppress(OSError):
            for line in self.noted_in.read_bytes().splitlines():
                with suppress(ValueError):
                    names.append(msgspec.json.decode(line, type=str))
        return names


def _row(names: list[str], holds: str) -> str:
    lead = link(Query(names[0]).address(), pages.short_name(names[0]), "lead")
    trees = [link(Query(it).address(), it, "file") for it in names if it != pages.short_name(it)]
    return f'<li class="row"><h2>{lead}</h2>{small_print(holds, *trees)}</li>'
