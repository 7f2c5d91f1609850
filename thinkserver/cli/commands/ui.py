"""`ui`."""

import secrets
import threading
import webbrowser
from argparse import Namespace

from thinkserver.cli import console
from thinkserver.cli.commands.finding import command_journal
from thinkserver.cli.kept_secret import kept_secret
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import Journal
from thinkserver.web.server import Viewer

KEY_FILE = "viewer-key"


def run_ui(arguments: Namespace, settings: Settings) -> int:
    key = _key(settings)
    with command_journal(settings) as journal, _listen(journal, arguments.port, key) as viewer:
        console.report(viewer.address(viewer.access.secret))
        console.say("The viewer runs until you press Ctrl-C.")
        if not arguments.no_open:
            # Opening may not return until the browser closes, and the browser waits for a page.
            address = viewer.address(viewer.access.ticket())
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        viewer.serve_forever()
    return 0


def _key(settings: Settings) -> str:
    try:
        return kept_secret(settings.storage_dir / KEY_FILE)
    except OSError as error:  # a store in a read-only folder can be viewed all the same
        console.say(f"Bookmarks will not outlast this viewer: {error}")
        return secrets.token_urlsafe(32)


def _listen(journal: Journal, port: int, key: str) -> Viewer:
    try:
        return Viewer(journal, port, key)
    except OSError as error:
        raise OSError(f"Cannot listen on port {port}: {error.strerror}") from None
