"""`restore`, `delete` and `prune`."""

import shlex
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from thinkserver.app import journal_for
from thinkserver.cli.commands.finding import command_journal, in_trash, no_such_session
from thinkserver.cli.console import confirm, report, say
from thinkserver.cli.settings import Settings, UsageError
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError, StoreError
from thinkserver.thinking.model.session import RECORDED, Session
from thinkserver.thinking.model.store import FINISH_ERASING
from thinkserver.thinking.recording import authorship, removal
from thinkserver.thinking.recording.authorship import Share
from thinkserver.thinking.text.wording import counted, quoted

_MOST_LISTED = 20


def run_restore(arguments: Namespace, settings: Settings) -> int:
    name = arguments.session
    with command_journal(settings) as journal:
        if not (copies := in_trash(journal, name)):
            raise _not_in_trash(name)
        session = copies[0]
        with journal.edit() as edit:
            free = removal.restore(edit, session)
    taken = "" if free == session.name else f", since {quoted(name)} is in use"
    report(f"Restored {counted(session.count, 'thought')} as {quoted(free)}{taken}.")
    return 0


def run_delete(arguments: Namespace, settings: Settings) -> int:
    name = arguments.session
    with _stores(settings, or_spare=True) as stores:
        for at, journal in enumerate(stores):
            if found := _called(journal, name, trash_only=arguments.trash):
                originals = [_originals(earlier, found) for earlier in stores[at + 1 :]]
                return _erase(stores[at:], [found, *originals], ask=not arguments.yes)
        _scrub(stores)  # it may be missing because this very erasure was cut short
        raise _not_in_trash(name) if arguments.trash else no_such_session(stores[0], name)


def run_prune(arguments: Namespace, settings: Settings) -> int:
    if (arguments.author is None) == (arguments.older_than is None):
        raise UsageError("prune needs one of --older-than and --author")
    if arguments.author is not None:
        with _stores(settings) as stores:
            return _erase_author(stores, arguments.author, arguments)
    cutoff, everywhere = time.time() - arguments.older_than, arguments.all_projects
    with _stores(settings, or_spare=True) as stores:
        doomed, spared = [], 0
        for journal in stores:
            listed = journal.sessions(everywhere=everywhere, trashed=None, origins=RECORDED)
            old = [it for it in listed if clock.parse(it.updated_at).timestamp() < cutoff]
            own = [it for it in old if everywhere or not _is_a_teammates(it, journal)]
            doomed.append(own)
            spared += len(old) - len(own)
        if spared:
            say(f"Left {counted(spared, 'old session')} of your teammates.")
        if any(doomed):
            return _erase(stores, doomed, ask=not arguments.yes)
        if arguments.yes:
            _scrub(stores)  # finishes an erasure that a busy store cut short
    report("No session of yours is that old." if spared else "No session is that old.")
    return 0


@contextmanager
def _stores(settings: Settings, *, or_spare: bool = False) -> Iterator[list[Journal]]:
    """The repository's store. If that was chosen, then also the local one that it had before."""
    with command_journal(settings, or_spare=or_spare) as journal:
        if not (journal.shared and settings.options.follows_choice):
            yield [journal]
            return
        with closing(journal_for(settings.local)) as earlier:
            yield [journal, earlier]


def _called(journal: Journal, name: str, *, trash_only: bool) -> list[Session]:
    live, copies = None if trash_only else journal.session(name), in_trash(journal, name)
    if live and copies and live.project != copies[0].project:  # two work trees' namesakes
        is_here = live.project == journal.scope.project.name
        live, copies = (live, []) if is_here else (None, copies)
    found = [*filter(None, [live]), *copies]
    if others := [it for it in found if _is_a_teammates(it, journal)]:
        raise InvalidInputError(
            f"The session {quoted(name)} is {others[0].about.author}'s. To erase it all"
            f" the same, add --project {shlex.quote(others[0].project)}"
        )
    return found


def _originals(earlier: Journal, sessions: list[Session]) -> list[Session]:
    """What they were copied from in the earlier store, with its copies in the trash."""
    tokens = [session.token for session in sessions]
    originals = list(earlier.sessions(everywhere=True, tokens=tokens, trashed=None))
    for original in [it for it in originals if not it.trashed_at]:
        originals += earlier.sessions(trashed=True, **original.address._asdict())
    return list(dict.fromkeys(originals))


def _erase_author(stores: list[Journal], author: str, arguments: Namespace) -> int:
    journal = stores[0]
    with journal.look() as lookup:
        everywhere, here = authorship.shares(lookup.reader, author), lookup.repository
    shares = [it for it in everywhere if arguments.all_projects or it.session.repository in here]
    if elsewhere := len(everywhere) - len(shares):
        say(f"Other projects have {counted(elsewhere, 'session')} of theirs: add --all-projects.")
    if not shares:
        _scrub(stores)  # finishes an erasure that was cut short
        say(f"Nothing here is by {quoted(author)}. For the names, see: thinkserver sessions")
        return 1
    question = f"Erase {_size_of_shares(shares)} by {quoted(author)} for good?"
    if not (arguments.yes or _confirmed([it.session for it in shares], question)):
        return 1
    gone = set(journal.erase([it.session for it in shares if it.is_whole]))
    kept = []
    for share in (it for it in shares if not it.is_whole):
        with journal.edit() as edit:
            if authorship.blank_unchanged(edit, share.session, author):
                kept.append(share)
    done = [it for it in shares if it.session in gone] + kept
    begun = [it.session for it in done if it.session.about.author == author]
    for earlier in stores[1:]:
        earlier.erase(_originals(earlier, begun))
    code = _finish(stores, _size_of_shares(done), spared=len(shares) - len(done))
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


def _erase(stores: list[Journal], doomed: list[list[Session]], *, ask: bool) -> int:
    """`doomed` has a list for each store."""
    sessions = [session for each in doomed for session in each]
    if ask and not _confirmed(sessions, f"Erase {_size(sessions)} for good?"):
        return 1
    # The original goes first: if its copy went alone, nothing would lead to it any more.
    erased = []
    for journal, its_own in zip(reversed(stores), reversed(doomed), strict=True):
        erased += journal.erase(its_own)
    return _finish(stores, _size(erased), spared=len(sessions) - len(erased))


def _scrub(stores: list[Journal]) -> None:
    for journal in stores:
        journal.scrub()


def _finish(stores: list[Journal], erased: str, *, spared: int) -> int:
    if spared:
        say(f"Left {counted(spared, 'session')} that changed meanwhile. Run this again to see.")
    try:
        _scrub(stores)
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
    if not (is_agreed := confirm(question)):
        say("Nothing was erased. Pass --yes to erase without being asked.")
    return is_agreed
