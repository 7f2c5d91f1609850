"""`show`."""

from argparse import Namespace
from functools import partial

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal, readable_session
from thinkserver.cli.settings import Settings
from thinkserver.thinking.text.wording import quoted
from thinkserver.thinking.transfer.files import SessionFiles, display_path
from thinkserver.views import html, markdown, mermaid, text


def run_show(arguments: Namespace, settings: Settings) -> int:
    with command_journal(settings) as journal:
        session = readable_session(journal, arguments.session)
        transcript = journal.transcript(session, original=arguments.original)
    on_screen = arguments.output == "-"
    colour, columns = on_screen and console.uses_colour(1), console.columns() if on_screen else None
    rendered = {
        "text": partial(text.render, colour=colour, columns=columns),
        "markdown": partial(markdown.render),
        "mermaid": partial(mermaid.render),
        "html": partial(html.render),
    }[arguments.format](transcript)
    if on_screen:
        console.emit(rendered)
    else:
        files = SessionFiles(settings.storage_dir)
        path, _ = files.write(arguments.output, rendered.encode(), overwrite=True)
        console.report(f"Wrote {quoted(session.name)} to {display_path(path)}.")
    return 0
