"""`restore`, `delete` and `prune`."""

import time
from argparse import Namespace

from thinkserver.cli.commands.finding import as_text, command_journal, in_trash, no_such_session
from thinkserver.cli.console import confirm, report, say
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import FINISH_ERASING, SessionQuery
from thinkserver.thinking.text.wording import counted, quoted

_MOST_LISTED = 20


def run_restore(arguments: Namespace, settings: Settings) -> int:
    name = as_text(arguments.session)
    with command_journal(settings) as journal:
        if not (in_trash(journal, name) and (restored := journal.restore(name))):
            raise _not_in_trash(name)
    session, free = restored
    taken = "" if free == session.name else f", since {quoted(name)} is in use"
    report(f"Restored {counted(session.count, 'thought')} as {quoted(free)}{taken}.")
    return 0


def run_delete(arguments: Namespace, settings: Settings) -> int:
    name = as_text(arguments.session)
    with command_journal(settings) as journal:
        live = None if arguments.trash else journal.session(journal.address(name))
        if doomed := [*filter(None, [live]), *in_trash(journal, name)]:
            return _erase(journal, doomed, ask=not arguments.yes)
        raise _not_in_trash(name) if arguments.trash else no_such_session(journal, name)


def run_prune(arguments: Namespace, settings: Settings) -> int:
    cutoff = time.time() - arguments.older_than
    with command_journal(settings) as journal:
        project = None if arguments.all_projects else journal.scope.project.name
        doomed = [
            session
            for trashed in (False, True)
            for session in journal.sessions(SessionQuery(project=project, trashed=trashed))
            if clock.parse(session.updated_at).timestamp() < cutoff
        ]
        if doomed:
            return _erase(journal, doomed, ask=not arguments.yes)
        if arguments.yes:
            journal.scrub()  # finishes an erasure that a busy store cut short
    report("No session is that old.")
    return 0


def _not_in_trash(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"This project's trash has no session {quoted(name)}."
        " See: thinkserver sessions --trash --all-projects"
    )


def _erase(journal: Journal, sessions: list[Session], *, ask: bool) -> int:
    if ask and not _confirmed(sessions):
        say("Nothing was erased. Pass --yes to erase without being asked.")
        return 1
    erased = journal.erase(sessions)
    if spared := len(sessions) - len(erased):
        say(f"Left {counted(spared, 'session')} that changed meanwhile. Run this again to see.")
    try:
        journal.scrub()
    except StoreError as error:
        raise StoreError(
            f"Erased {_size(erased)}, but their bytes may still be in the files: {error}"
        ).advising(f"{error.remedy} {FINISH_ERASING}".lstrip()) from error
    report(f"Erased {_size(erased)}.")
    return 1 if spared else 0


def _size(sessions: list[Session]) -> str:
    thoughts = counted(sum(session.count for session in sessions), "thought")
    return f"{counted(len(sessions), 'session')} with {thoughts}"


def _confirmed(sessions: list[Session]) -> bool:
    for session in sessions[:_MOST_LISTED]:
        place = " (in the trash)" if session.trashed_at else ""
        say(f"  {session.name} · {session.date} · {counted(session.count, 'thought')}{place}")
    if len(sessions) > _MOST_LISTED:
        say(f"  and {len(sessions) - _MOST_LISTED:,} more")
    return confirm(f"Erase {_size(sessions)} for good?")
