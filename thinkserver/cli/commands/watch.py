"""`watch`."""

import time
from argparse import Namespace

import msgspec

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal, point_elsewhere
from thinkserver.cli.settings import Settings
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.session import Entry, Session
from thinkserver.thinking.transfer.exporting import record
from thinkserver.views import box

_POLL_SECONDS = 0.2


def run_watch(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        everywhere = arguments.all_projects
        _, cursor, _ = journal.recorded_after(None)
        if not everywhere:
            point_elsewhere(journal)
        watched = "all projects" if everywhere else journal.scope.project.name
        console.say(f"Watching {watched} for thoughts. Ctrl-C ends it.")
        trouble = None
        while True:
            try:
                found, cursor, more = journal.recorded_after(cursor, everywhere=everywhere)
                trouble = None
            except StoreError as error:  # as while a backup is being put in place
                if trouble != str(error):
                    console.say(f"Waiting for the store: {error}.")
                found, more, trouble = [], False, str(error)
            for session, entry in found:
                _emit(session, entry, arguments)
            if not more:
                time.sleep(_POLL_SECONDS)


def _emit(session: Session, entry: Entry, arguments: Namespace) -> None:
    if arguments.json:
        place = {"session": session.name, "project": session.project, "position": entry.position}
        console.emit_json(msgspec.json.encode(place | record(entry.thought)))
        return
    note = f" · {session.name} #{entry.position}"
    note += f" · by {entry.thought.author}" if entry.thought.author else ""
    note += f" · {session.project}" if arguments.all_projects else ""
    columns = min(console.columns() or box.MAX_COLUMNS, box.MAX_COLUMNS)
    drawn = box.render(entry.thought, colour=console.uses_colour(1), note=note, columns=columns)
    console.emit(drawn.decode())
