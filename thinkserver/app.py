"""The one place where the parts are joined."""

import os
from typing import NamedTuple

from thinkserver.log import Log
from thinkserver.protocol.catalog import Catalog
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.store import Store
from thinkserver.toolsets.installing import install
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.workspace import Workspace
from thinkserver.version import __version__


class App(NamedTuple):
    catalog: Catalog
    journal: Journal


def assemble(
    options: Options,
    log: Log,
    *,
    name: str = "thinkserver",
    version: str = __version__,
    instructions: str | None = None,
    state_key: bytes | None = None,
) -> App:
    """Touches no file: the store opens when it is first needed."""
    store = Store(options.storage_dir, log, memory_fallback=True)
    journal = Journal(store, options.project, options.window)
    catalog = Catalog(name, version, instructions, log, state_key or os.urandom(32))
    catalog.default_project = options.project
    install(Workspace(journal, options, log), catalog)
    return App(catalog, journal)
