"""The one place that opens a store and joins the parts. Nothing here touches a file."""

import os
from typing import TYPE_CHECKING, NamedTuple

from thinkserver.log import Log
from thinkserver.stores.fallback import FallbackStore
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.stores.sqlite.memory_store import MemoryStore
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.scope import Scope
from thinkserver.thinking.store import Store
from thinkserver.toolsets.options import Options
from thinkserver.version import __version__

if TYPE_CHECKING:
    from thinkserver.protocol.catalog import Catalog


class App(NamedTuple):
    catalog: "Catalog"
    journal: Journal


def open_journal(options: Options, fallback_log: Log | None = None) -> Journal:
    """With a `fallback_log`, a file that cannot be used is reported there, and memory stands in."""
    store: Store
    if options.storage_dir is None:
        store = MemoryStore(options.window)
    elif fallback_log is None:
        store = FileStore(options.storage_dir)
    else:
        store = FallbackStore(FileStore(options.storage_dir), MemoryStore(), fallback_log)
    return Journal(store, Scope(options.project), options.window)


def assemble(
    options: Options,
    log: Log,
    *,
    name: str = "thinkserver",
    version: str = __version__,
    instructions: str | None = None,
    state_key: bytes | None = None,
) -> App:
    # Commands and hooks open a journal too, and are spared loading the protocol.
    from thinkserver.protocol.catalog import Catalog
    from thinkserver.toolsets.installing import install

    journal = open_journal(options, log)
    catalog = Catalog(name, version, instructions, log, state_key or os.urandom(32))
    install(catalog, journal, options)
    return App(catalog, journal)
