"""`export` and `import`."""

import sys
from argparse import Namespace
from pathlib import Path

from thinkserver.cli import console
from thinkserver.cli.arguments import UsageError
from thinkserver.cli.commands.finding import live_session, open_journal, storable
from thinkserver.cli.settings import Settings
from thinkserver.thinking.exchange import exporting, importing
from thinkserver.thinking.exchange.files import SessionFiles, shown
from thinkserver.thinking.session import DEFAULT_SESSION
from thinkserver.thinking.thought import MAX_NAME_LENGTH
from thinkserver.thinking.wording import counted, quoted


def run_export(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        session = live_session(journal, arguments.session)
        document = exporting.export(journal.store, session.name, session)
    if arguments.output == "-":
        console.emit_json(document)
    else:
        path, _ = SessionFiles(settings.storage_dir).write(arguments.output, document)
        console.report(f"Exported {counted(session.count, 'thought')} to {shown(path)}.")
    return 0


def run_import(arguments: Namespace, settings: Settings) -> int:
    chosen = storable(arguments.session or "")
    if len(chosen) > MAX_NAME_LENGTH:
        raise UsageError(f"--session must be at most {MAX_NAME_LENGTH:,} characters")
    # A person's own choice of file, so links, pipes and any size are fine here.
    data = sys.stdin.buffer.read() if arguments.file == "-" else Path(arguments.file).read_bytes()
    imported = importing.parse(data)
    name = chosen or imported.name or DEFAULT_SESSION
    with open_journal(settings) as journal:
        before = journal.session(name)
        journal.replace(name, imported.thoughts)
        replaced = before is not None and before != journal.session(name)
    for warning in imported.warnings:
        console.say(warning)
    fate = " What it held before is in the trash." if replaced else ""
    console.report(
        f"Imported {counted(len(imported.thoughts), 'thought')} as {quoted(name)}.{fate}"
    )
    return 0
