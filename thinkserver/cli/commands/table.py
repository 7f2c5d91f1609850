"""The commands that work on a store, by name."""

from argparse import Namespace
from collections.abc import Callable

from thinkserver.cli.commands import documents, listing, removal, show, watch
from thinkserver.cli.settings import Settings

COMMANDS: dict[str, Callable[[Namespace, Settings], int]] = {
    "sessions": listing.run_sessions,
    "search": listing.run_search,
    "why": listing.run_why,
    "show": show.run_show,
    "rename": show.run_rename,
    "watch": watch.run_watch,
    "export": documents.run_export,
    "import": documents.run_import,
    "restore": removal.run_restore,
    "delete": removal.run_delete,
    "prune": removal.run_prune,
}
