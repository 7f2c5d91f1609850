"""`restore`, `delete` and `prune`."""

import shlex
import time
from argparse import Namespace

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import as_text, command_journal, in_trash, no_such_session
from thinkserver.cli.console import confirm, report, say
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import FINISH_ERASING
from thinkserver.thinking.recording.authorship import Share
from thinkserver.thinking.text.wording import counted, quoted

_MOST_LISTED = 20


def run_restore(arguments: Namespace, settings: Settings) -> int:
    name = as_text(arguments.session)
    with command_journal(settings) as journal:
        if not (copies := in_trash(journal, name)):
            raise _not_in_trash(name)
        session, free = copies[0], journal.restore(copies[0])
    taken = "" if free == session.name else f", since {quoted(name)} is in use"
    report(f"Restored {counted(session.count, 'thought')} as {quoted(free)}{taken}.")
    return 0


def run_delete(arguments: Namespace, settings: Settings) -> int:
    name = as_text(arguments.session)
    with command_journal(settings, or_spare=True) as journal:
        live, copies = None if arguments.trash else journal.session(name), in_trash(journal, name)
        if live and copies and live.project != copies[0].project:  # two work trees' namesakes
            is_here = live.project == journal.scope.project.name
            live, copies = (live, []) if is_here else (None, copies)
        if doomed := [*filter(None, [live]), *copies]:
            if others := [it for it in doomed if _is_a_teammates(it, journal)]:
                raise InvalidInputError(
                    f"The session {quoted(name)} is {others[0].about.author}'s. To erase it all"
                    f" the same, add --project {shlex.quote(others[0].project)}"
                )
            return _erase(journal, doomed, ask=not arguments.yes)
        journal.scrub()  # it may be missing because this very erasure was cut short
        raise _not_in_trash(name) if arguments.trash else no_such_session(journal, name)


def run_prune(arguments: Namespace, settings: Settings) -> int:
    if (arguments.author is None) == (arguments.older_than is None):
        raise UsageError("prune needs one of --older-than and --author")
    if arguments.author is not None:
        with command_journal(settings) as journal:
            return _erase_author(journal, as_text(arguments.author), arguments)
    cutoff = time.time() - arguments.older_than
    with command_journal(settings, or_spare=True) as journal:
        listed = journal.sessions(everywhere=arguments.all_projects, trashed=None)
        old = [it for it in listed if clock.parse(it.updated_at).timestamp() < cutoff]
        doomed = [it for it in old if arguments.all_projects or not _is_a_teammates(it, journal)]
        if spared := len(old) - len(doomed):
            say(f"Left {counted(spared, 'old session')} of your teammates.")
        if doomed:
            return _erase(journal, doomed, ask=not arguments.yes)
        if arguments.yes:
            journal.scrub()  # finishes an erasure that a busy store cut short
    report("No session of yours is that old." if spared else "No session is that old.")
    return 0


def _erase_author(journal: Journal, author: str, arguments: Namespace) -> int:
    everywhere = journal.shares(author, everywhere=True)
    shares = everywhere if arguments.all_projects else journal.shares(author)
    if elsewhere := len(everywhere) - len(shares):
        say(f"Other projects have {counted(elsewhere, 'session')} of theirs: add --all-projects.")
    if not shares:
        journal.scrub()  # finishes an erasure that was cut short
        say(f"Nothing here is by {quoted(author)}. For the names, see: thinkserver sessions")
        return 1
    question = f"Erase {_size_of_shares(shares)} by {quoted(author)} for good?"
    if not (arguments.yes or _confirmed([it.session for it in shares], question)):
        return _declined()
    gone = set(journal.erase([it.session for it in shares if it.is_whole]))
    kept = [it for it in shares if not it.is_whole and journal.blank(it.session, author)]
    done = [it for it in shares if it.session in gone] + kept
    code = _finish(journal, _size_of_shares(done), spared=len(shares) - len(done))
    if kept:
        report("Kept of shared sessions, with their branches' and files' names:")
    for session, theirs in kept:
        others = counted(session.count - theirs, "thought")
        report(f"  {session.name} · {session.project} · {others} by others")
    return code


def _size_of_shares(shares: list[Share]) -> str:
    thoughts = counted(sum(share.thoughts for share in shares), "thought")
    return f"{thoughts} in {counted(len(shares), 'session')}"


def _is_a_teammates(session: Session, journal: Journal) -> bool:
    """Naming its project says that it is meant, whoever wrote it."""
    return session.project != journal.scope.project.name and not journal.scope.may_remove(session)


def _not_in_trash(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"This project's trash has no session {quoted(name)}."
        " See: thinkserver sessions --trash --all-projects"
    )


def _erase(journal: Journal, sessions: list[Session], *, ask: bool) -> int:
    if ask and not _confirmed(sessions, f"Erase {_size(sessions)} for good?"):
        return _declined()
    erased = journal.erase(sessions)
    return _finish(journal, _size(erased), spared=len(sessions) - len(erased))


def _declined() -> int:
    say("Nothing was erased. Pass --yes to erase without being asked.")
    return 1


def _finish(journal: Journal, erased: str, *, spared: int) -> int:
    if spared:
        say(f"Left {counted(spared, 'session')} that changed meanwhile. Run this again to see.")
    try:
        journal.scrub()
    except StoreError as error:
        raise StoreError(
            f"Erased {erased}, but their bytes may still be in the files: {error}"
        ).advising(f"{error.remedy} {FINISH_ERASING}".lstrip()) from error
    report(f"Erased {erased}.")
    return 1 if spared else 0


def _size(sessions: list[Session]) -> str:
    thoughts = counted(sum(session.count for session in sessions), "thought")
    return f"{counted(len(sessions), 'session')} with {thoughts}"


def _confirmed(sessions: list[Session], question: str) -> bool:
    for session in sessions[:_MOST_LISTED]:
        place = " (in the trash)" if session.trashed_at else ""
        say(f"  {session.name} · {session.date} · {counted(session.count, 'thought')}{place}")
    if len(sessions) > _MOST_LISTED:
        say(f"  and {len(sessions) - _MOST_LISTED:,} more")
    return confirm(question)
