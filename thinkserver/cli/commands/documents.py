"""`show`, `export` and `import`."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal, no_such_session, readable_session
from thinkserver.cli.settings import Settings
from thinkserver.thinking.model.session import DEFAULT_SESSION
from thinkserver.thinking.text.wording import counted, quoted
from thinkserver.thinking.transfer import exporting, importing
from thinkserver.thinking.transfer.files import SessionFiles, display_path, read_at_most
from thinkserver.views import html, markdown, mermaid, text


def run_show(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = readable_session(journal, arguments.session)
        transcript = journal.transcript(session, original=arguments.original)
    on_screen = arguments.output == "-"
    if arguments.format == "text":
        colour = on_screen and console.uses_colour(1)
        columns = console.columns() if on_screen else None
        rendered = text.render(transcript, colour=colour, columns=columns)
    else:
        view = {"markdown": markdown, "mermaid": mermaid, "html": html}[arguments.format]
        rendered = view.render(transcript)
    if on_screen:
        console.emit(rendered)
    else:
        path = _write(rendered.encode(), arguments.output, settings)
        console.report(f"Wrote {quoted(session.name)} to {path}.")
    return 0


def run_export(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = readable_session(journal, arguments.session)
        if (found := journal.contents(session)) is None:
            raise no_such_session(journal, session.name)
    document = exporting.export(journal.scope.spoken_name(session.name), found)
    if arguments.output == "-":
        console.emit_json(document)
    else:
        path = _write(document, arguments.output, settings)
        console.report(f"Exported {counted(found[0].count, 'thought')} to {path}.")
    return 0


def run_import(arguments: Namespace, settings: Settings) -> int:
    # A person's own choice of file, so links and pipes are fine here.
    is_piped = arguments.file == "-"
    with nullcontext(sys.stdin.buffer) if is_piped else Path(arguments.file).open("rb") as file:
        imported = importing.parse(read_at_most(file, importing.MAX_BYTES))
    name = arguments.session or imported.name or DEFAULT_SESSION
    with command_journal(settings) as journal:
        before, after = journal.load(name, imported.contents, "replace")
    for warning in imported.warnings:
        console.say(warning)
    fate = " What it held before is in the trash." if before and before != after else ""
    count = counted(len(imported.contents.thoughts), "thought")
    console.report(f"Imported {count} as {quoted(name)}.{fate}")
    return 0


def _write(content: bytes, given: str, settings: Settings) -> str:
    return display_path(SessionFiles(settings.storage_dir).write(given, content, overwrite=True)[0])
