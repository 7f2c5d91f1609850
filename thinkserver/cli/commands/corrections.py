"""`note`, `conclude`, `retire` and `rename`: a person's word."""

from argparse import Namespace

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import as_text, command_journal, named_session, project_path
from thinkserver.cli.console import report
from thinkserver.cli.settings import Settings
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.text.wording import quoted


def run_note(arguments: Namespace, settings: Settings) -> int:
    title = _title(arguments.title, "--title") or None
    files = [_file(given, settings) for given in arguments.files]
    with command_journal(settings) as journal:
        old = None if arguments.replaces is None else as_text(arguments.replaces)
        recorded = journal.note(as_text(arguments.text), title, files, old)
    report(recorded.address.name)
    return 0


def run_conclude(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        journal.conclude(session, as_text(arguments.text))
    done = "has this as its conclusion now" if session.standing.concluded else "is concluded"
    report(f"{quoted(session.name)} {done}.")
    return 0


def run_retire(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        if arguments.undo:
            journal.reinstate(session)
        else:
            by = None if arguments.by is None else named_session(journal, arguments.by)
            journal.retire(session, by)
    report(f"{quoted(session.name)} is {'no longer ' if arguments.undo else ''}retired.")
    return 0


def run_rename(arguments: Namespace, settings: Settings) -> int:
    title = _title(arguments.title, "TITLE")
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        journal.rename(session, title)
    report(f"{quoted(session.name)} is now titled {quoted(title)}." if title else "Title removed.")
    return 0


def _title(argument: str | None, called: str) -> str:
    title = " ".join(as_text(argument or "").split())
    if len(title) > MAX_NAME_LENGTH:
        raise UsageError(f"{called} must be at most {MAX_NAME_LENGTH:,} characters")
    return title


def _file(given: str, settings: Settings) -> str:
    root = settings.options.project.folder
    path = project_path(given, root)
    if root and not (root / path).is_file():
        raise InvalidInputError(f"--file: {given} is not a file of this project.")
    return path
