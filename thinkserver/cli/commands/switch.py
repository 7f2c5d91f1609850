"""`off` and `on`."""

from argparse import Namespace

from msgspec.structs import replace

from thinkserver import app
from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.console import report, say
from thinkserver.cli.settings import Settings


def run_switch(arguments: Namespace, settings: Settings) -> int:
    off, project = arguments.command == "off", settings.options.project
    if off and project.folder and not project.folder.is_dir():
        raise UsageError(f"--project: {project.name} is not a folder")
    own = replace(settings.options, store=None, follows_choice=False)
    with command_journal(settings._replace(options=own)) as journal:
        is_new = app.switch(journal, off=off)
    state = (
        f"thinkserver is {'now' if is_new else 'already'} {arguments.command} in {project.name}."
    )
    if off:
        state += " Nothing is stored or recalled there until `thinkserver on`. Nothing was erased."
    report(state)
    if settings.options.off and not off:
        say("THINKSERVER_OFF is set, which keeps it off in whatever is started from this shell.")
    return 0
