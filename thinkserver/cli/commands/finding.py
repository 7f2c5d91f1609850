"""Find the sessions that a command is about, and say where else there are some."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from thinkserver import app
from thinkserver.cli.console import say
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import FINISH_ERASING
from thinkserver.thinking.projects import locating
from thinkserver.thinking.reading.lookup import missing
from thinkserver.thinking.text.wording import counted, quoted

_MOST_LISTED = 10


@contextmanager
def command_journal(settings: Settings, *, or_spare: bool = False) -> Iterator[Journal]:
    """On the store itself, even where the server is set to run in memory.

    With `or_spare`, the command still fails beside an unusable store, but after doing what it can.
    """
    options = replace(settings.options, storage_dir=settings.storage_dir)
    with closing(app.journal_for(options, or_spare=or_spare)) as journal:
        try:
            try:
                yield journal
            finally:
                if journal.outage:
                    raise StoreError(f"the store itself was not reached, and {journal.outage}")
        except StoreError as error:
            place = journal.status().location
            raise StoreError(f"{place}: {error}. {error.remedy}".rstrip()) from error
        if not journal.shared and journal.status().unfinished_erasure:
            say(f"Erased text may still be in the store's files. {FINISH_ERASING}")


def project_path(given: str, root: Path | None) -> str:
    """A path from the working directory if that is in the work tree, else from its root."""
    whole = locating.absolute(given)
    for reading in (whole.parent.resolve() / whole.name, given):
        if (path := locating.from_root(reading, root)) is not None:
            return locating.storable(path)
    raise InvalidInputError(f"{given} is not in this project, which is {root or 'only a name'}.")


def named_session(journal: Journal, name: str) -> Session:
    """By its whole id, since it is about to be changed."""
    if session := journal.session(name):
        return session
    raise no_such_session(journal, name)


def readable_session(journal: Journal, name: str | None) -> Session:
    """By its id, or by a beginning that is its alone. With no name, the latest."""
    if name is None:
        if latest := journal.latest():
            return latest
        point_elsewhere(journal)
        raise InvalidInputError("There is no session to show.")
    if session := journal.session(name):
        return session
    longer = _ids(journal, name) if name and not in_trash(journal, name) else []
    if len(longer) > 1:
        ids = ", ".join(map(quoted, longer))
        raise InvalidInputError(f"{quoted(name)} begins several ids: {ids}.")
    return named_session(journal, longer[0] if longer else name)


def no_such_session(journal: Journal, name: str) -> InvalidInputError:
    if in_trash(journal, name):
        restore = f"thinkserver restore {shlex.quote(name)}"
        return InvalidInputError(f"The session {quoted(name)} is in the trash. Run: {restore}")
    namesakes = journal.sessions(everywhere=True, name=name, limit=_MOST_LISTED)
    holders = [it.project for it in namesakes if it.project != journal.scope.project.name]
    for project in holders:
        say(f"There is a session of that name under --project {shlex.quote(project)}")
    if not holders:
        point_elsewhere(journal)
    return missing(name, _ids(journal, ""))


def in_trash(journal: Journal, name: str) -> list[Session]:
    """The copies of one session, the last one first: this work tree's, if it has any."""
    project, stored = journal.scope.address(name)
    trashed = journal.sessions(trashed=True, name=stored.rpartition("~")[0] or stored)
    copies = list(journal.sessions(trashed=True, name=stored))
    copies = copies or [session for session, its_id in trashed.items() if its_id == name]
    homes = [it.project for it in copies]
    home = project if project in homes or not homes else homes[0]
    # A name has one live session at a time, so its copies were trashed in the order of their keys.
    return sorted((it for it in copies if it.project == home), key=lambda it: -it.key)


def _ids(journal: Journal, prefix: str) -> list[str]:
    return list(journal.sessions(prefix=prefix, limit=_MOST_LISTED).values())


def point_elsewhere(journal: Journal) -> None:
    """A host may have started the server in a folder other than the one that the user is in."""
    if journal.latest():
        return
    if not (projects := journal.projects()):
        say(f"There are no sessions in {journal.folder or journal.status().location} yet.")
        return
    say(f"This project ({journal.scope.project.name}) has no sessions. These have:")
    for project, count in list(projects.items())[:_MOST_LISTED]:
        say(f"  --project {shlex.quote(project)}  ({counted(count, 'session')})")
    if len(projects) > _MOST_LISTED:
        say("  and more: see thinkserver sessions --all-projects")
