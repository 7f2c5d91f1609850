"""`show`."""

from argparse import Namespace
from functools import partial

from thinkserver.cli import console
from thinkserver.cli.commands.finding import live_session, open_journal
from thinkserver.cli.settings import Settings
from thinkserver.views import html, markdown, mermaid, text


def run_show(arguments: Namespace, settings: Settings) -> int:
    with open_journal(settings) as journal:
        transcript = journal.store.transcript(live_session(journal, arguments.session))
    render = {
        "text": partial(text.render, colour=console.uses_colour(1), columns=console.columns()),
        "markdown": partial(markdown.render),
        "mermaid": partial(mermaid.render),
        "html": partial(html.render),
    }[arguments.format]
    console.emit(render(transcript.unredacted() if arguments.original else transcript))
    return 0
