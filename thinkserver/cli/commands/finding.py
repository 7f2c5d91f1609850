"""Find the sessions that a command is about, and say where else there are some."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager

from thinkserver.cli.console import say
from thinkserver.cli.settings import Settings
from thinkserver.thinking.errors import InvalidInputError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.session import Session
from thinkserver.thinking.store import Store
from thinkserver.thinking.wording import counted, quoted

_MOST_PROJECTS = 10


@contextmanager
def open_journal(settings: Settings) -> Iterator[Journal]:
    with closing(Store(settings.storage_dir)) as store:
        yield Journal(store, settings.options.project)


def storable(argument: str) -> str:
    """An argument need not be valid UTF-8."""
    return os.fsencode(argument).decode(errors="replace").strip()


def live_session(journal: Journal, argument: str | None) -> Session:
    """The session of that name, or with none the latest."""
    if argument is None:
        if latest := journal.latest():
            return latest
        point_elsewhere(journal)
        raise InvalidInputError("There is no session to show.")
    name = storable(argument)
    if session := journal.session(name):
        return session
    if in_trash(journal, name):
        restore = f"thinkserver restore {shlex.quote(name)}"
        raise InvalidInputError(f"The session {quoted(name)} is in the trash. Run: {restore}")
    holders = [s.project for s in journal.store.sessions(None, prefix=name) if s.name == name]
    for project in holders[:_MOST_PROJECTS]:
        say(f"There is a session of that name under --project {shlex.quote(project)}")
    if not holders:
        point_elsewhere(journal)
    return journal.existing(name)


def in_trash(journal: Journal, name: str) -> list[Session]:
    """Last trashed first."""
    trashed = journal.store.sessions(journal.project, trashed=True, prefix=name)
    copies = [session for session in trashed if session.name == name]
    return sorted(copies, key=lambda session: session.trashed_at or "", reverse=True)


def point_elsewhere(journal: Journal) -> None:
    """A host may have started the server in a folder other than the one that the user is in."""
    projects = journal.store.projects()
    if journal.project in projects:
        return
    if not projects:
        say(f"There are no sessions in {journal.store.folder} yet.")
        return
    say(f"This project ({journal.project}) has no sessions. These have:")
    for project, count in list(projects.items())[:_MOST_PROJECTS]:
        say(f"  --project {shlex.quote(project)}  ({counted(count, 'session')})")
    if len(projects) > _MOST_PROJECTS:
        say("  and more: see thinkserver sessions --all-projects")
