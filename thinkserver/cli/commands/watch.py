"""`watch`."""

import time
from argparse import Namespace

import msgspec

from thinkserver.cli import console
from thinkserver.cli.commands.finding import open_journal, point_elsewhere
from thinkserver.cli.settings import Settings
from thinkserver.thinking.exchange.exporting import redacted_record
from thinkserver.thinking.session import Entry, Session
from thinkserver.views import box

_POLL_SECONDS = 0.2


def run_watch(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        project = None if arguments.all_projects else journal.project
        _, mark = journal.store.recorded_after(None, project)
        if project:
            point_elsewhere(journal)
        console.say(f"Watching {project or 'all projects'} for thoughts. Ctrl-C ends it.")
        while True:
            found, reached = journal.store.recorded_after(mark, project)
            for session, entry in found:
                _emit(session, entry, arguments)
            if reached == mark:
                time.sleep(_POLL_SECONDS)
            mark = reached


def _emit(session: Session, entry: Entry, arguments: Namespace) -> None:
    if arguments.json:
        place = {"session": session.name, "project": session.project, "position": entry.position}
        console.emit_json(msgspec.json.encode(place | redacted_record(entry.thought)))
        return
    note = f" · {session.name} #{entry.position}"
    note += f" · {session.project}" if arguments.all_projects else ""
    columns = min(console.columns() or box.MAX_COLUMNS, box.MAX_COLUMNS)
    console.emit(
        box.render(
            entry.thought, colour=console.uses_colour(1), note=note, columns=columns
        ).decode()
    )
