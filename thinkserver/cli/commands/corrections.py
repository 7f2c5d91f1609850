"""`note`, `conclude`, `retire` and `rename`: a person's word."""

from argparse import Namespace

from thinkserver.cli.commands.finding import command_journal, named_session, project_path
from thinkserver.cli.console import report
from thinkserver.cli.settings import Settings
from thinkserver.thinking import corrections
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.text.wording import quoted


def run_note(arguments: Namespace, settings: Settings) -> int:
    title, files = arguments.title or None, [_file(given, settings) for given in arguments.files]
    with command_journal(settings) as journal:
        recorded = corrections.note(journal, arguments.text, title, files, arguments.replaces)
    report(recorded.address.name)
    return 0


def run_conclude(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        corrections.conclude(journal, session, arguments.text)
    done = "has this as its conclusion now" if session.standing.concluded else "is concluded"
    report(f"{quoted(session.name)} {done}.")
    return 0


def run_retire(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        if arguments.undo:
            corrections.reinstate(journal, session)
        else:
            by = None if arguments.by is None else named_session(journal, arguments.by)
            corrections.retire(journal, session, by)
    report(f"{quoted(session.name)} is {'no longer ' if arguments.undo else ''}retired.")
    return 0


def run_rename(arguments: Namespace, settings: Settings) -> int:
    title = arguments.title
    with command_journal(settings) as journal:
        session = named_session(journal, arguments.session)
        corrections.rename(journal, session, title)
    report(f"{quoted(session.name)} is now titled {quoted(title)}." if title else "Title removed.")
    return 0


def _file(given: str, settings: Settings) -> str:
    root = settings.options.project.folder
    path = project_path(given, root)
    if root and not (root / path).is_file():
        raise InvalidInputError(f"--file: {given} is not a file of this project.")
    return path
