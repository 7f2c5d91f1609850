"""`restore`, `delete` and `prune`."""

import sys
import time
from argparse import Namespace
from itertools import count

from thinkserver.cli.commands.finding import in_trash, live_session, open_journal, storable
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings
from thinkserver.thinking import clock
from thinkserver.thinking.errors import InvalidInputError, StoreError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.session import Session
from thinkserver.thinking.thought import MAX_NAME_LENGTH
from thinkserver.thinking.wording import counted, quoted

_MOST_LISTED = 20


def run_restore(arguments: Namespace, settings: Settings) -> int:
    name = storable(arguments.session)
    with open_journal(settings) as journal:
        session = _trashed(journal, name)[0]
        with journal.store.transaction("write"):
            free = _free_name(journal, name)
            journal.store.restore(session, free)
    taken = "" if free == name else f", since {quoted(name)} is in use"
    report(f"Restored {counted(session.count, 'thought')} as {quoted(free)}{taken}.")
    return 0


def run_delete(arguments: Namespace, settings: Settings) -> int:
    name = storable(arguments.session)
    with open_journal(settings) as journal:
        if arguments.trash:
            doomed = _trashed(journal, name)
        else:
            copies = [*filter(None, [journal.session(name)]), *in_trash(journal, name)]
            doomed = copies or [live_session(journal, name)]  # which explains what is there
        return _erase(journal, doomed, ask=not arguments.yes)


def run_prune(arguments: Namespace, settings: Settings) -> int:
    cutoff = time.time() - arguments.older_than
    with open_journal(settings) as journal:
        project = None if arguments.all_projects else journal.project
        sessions = journal.store.sessions(project) + journal.store.sessions(project, trashed=True)
        doomed = [each for each in sessions if clock.parse(each.updated_at).timestamp() < cutoff]
        if doomed:
            return _erase(journal, doomed, ask=not arguments.yes)
        if arguments.yes and journal.store.exists():
            journal.store.compact()  # finishes an erasure that a busy store cut short
    report("No session is that old.")
    return 0


def _trashed(journal: Journal, name: str) -> list[Session]:
    if copies := in_trash(journal, name):
        return copies
    raise InvalidInputError(
        f"This project's trash has no session {quoted(name)}."
        " See: thinkserver sessions --trash --all-projects"
    )


def _free_name(journal: Journal, name: str) -> str:
    if journal.session(name) is None:
        return name
    stem = f"{name[: MAX_NAME_LENGTH - 20]}-restored"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(each for each in names if journal.session(each) is None)


def _erase(journal: Journal, sessions: list[Session], *, ask: bool) -> int:
    thoughts = counted(sum(session.count for session in sessions), "thought")
    what = f"{counted(len(sessions), 'session')} with {thoughts}"
    if ask and not _confirmed(sessions, what):
        say("Nothing was erased. Pass --yes to erase without being asked.")
        return 1
    journal.store.erase(sessions)
    try:
        journal.store.compact()
    except StoreError as error:
        raise StoreError(
            f"Erased {what}, but their bytes may still be in the file: {error}."
            " To finish, run: thinkserver prune --older-than 9999w --yes"
        ) from error
    report(f"Erased {what}.")
    return 0


def _confirmed(sessions: list[Session], what: str) -> bool:
    for session in sessions[:_MOST_LISTED]:
        place = " (in the trash)" if session.trashed_at else ""
        say(f"  {session.name} · {session.date} · {counted(session.count, 'thought')}{place}")
    if len(sessions) > _MOST_LISTED:
        say(f"  and {len(sessions) - _MOST_LISTED:,} more")
    say(f"Erase {what} for good? [y/N] ", end="")
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not answer or not sys.stdin.isatty():
        say("")
    return answer.strip().lower() in (b"y", b"yes")
