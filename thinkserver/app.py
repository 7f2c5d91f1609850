"""The one place that opens a store and joins the parts. Nothing here touches a store's files."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from thinkserver.log import Log
from thinkserver.stores.fallback import store_in
from thinkserver.stores.sqlite.memory_store import MemoryStore
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.store import FILE_NAME, Store
from thinkserver.thinking.model.store_url import without_password
from thinkserver.thinking.projects.excluding import keep_out_of_git
from thinkserver.thinking.recording.edits import Backlog
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.routing import OFF, Route, Router
from thinkserver.version import __version__

if TYPE_CHECKING:
    from thinkserver.protocol.catalog import Catalog

INSTALLING_TEAM = (
    "the team extra. In the checkout, run pip install '.[team]' or uv tool install '.[team]'"
)


class App(Struct, frozen=True):
    catalog: "Catalog"
    journal: Journal
    shared_key: Callable[[], bytes] | None
    """Asks a shared store for the secret that all its servers have. Raises `StoreError`."""
    router: Router


def router_for(options: Options, *, or_spare: bool = False) -> Router:
    return _router(_open(options, Log("error") if or_spare else None)[0], options)


def journal_for(options: Options, *, or_spare: bool = False) -> Journal:
    """On the store that `options.project` has, even if it is off. It waits for no lock."""
    router, project = router_for(options, or_spare=or_spare), options.project
    url = router.chosen_url(project, Deadline(lock_wait=0))
    journal = router.own if url is None else router.journal(Route(project, url))
    router.close()  # whichever is used opens again
    return replace(journal, is_off=router.is_off(project))


def choices_for(options: Options) -> Journal:
    """On the store that keeps what the person chose for each repository."""
    folder = options.choices_dir or options.storage_dir
    return _open(replace(options, storage_dir=folder, store=None), None)[0]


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

    journal, shared_key = (_open_off(options), None) if options.off else _open(options, log)
    router = _router(journal, options)
    catalog = Catalog(name, version, instructions, log, state_key or os.urandom(32))
    install(catalog, router, options)
    return App(catalog, journal, shared_key, router)


def _router(own: Journal, options: Options) -> Router:
    def open_other(project: Project, store: str) -> Journal:
        if store == OFF:
            return _open_off(replace(options, project=project))
        try:
            return _open_shared(store, replace(options, project=project))[0]
        except StoreError as error:
            raise UnusableStoreError(f"{store} was chosen for this repository. {error}") from error

    choices = None
    if options.follows_choice and own.folder:
        choices = choices_for(options) if options.choices_dir else own
    return Router(own, choices, options, open_other)


def _open_off(options: Options) -> Journal:
    return Journal(MemoryStore(options.window), Scope(options.project), options.window, is_off=True)


def _open(options: Options, fallback_log: Log | None) -> tuple[Journal, Callable[[], bytes] | None]:
    """With a `fallback_log`, a file that cannot be used is reported there, and is stood in for."""
    store: Store
    if options.store is not None:
        journal, shared_key = _open_shared(options.store, options)
        return _as_named(journal, options), shared_key
    if options.storage_dir is None:
        store = MemoryStore(options.window)
    else:
        folder = options.storage_dir
        keep_out_of_git(folder)
        store = store_in(folder, fallback_log)
    backlog = Backlog(store.folder / f"{FILE_NAME}-edit") if store.folder else None
    journal = Journal(store, Scope(options.project), options.window, backlog=backlog)
    return _as_named(journal, options), None


def _as_named(journal: Journal, options: Options) -> Journal:
    """An app may call a tenant `org/7`, which would otherwise be taken for a folder."""
    given = options.project_as_given
    if given is not None and given != options.project.name:
        with suppress(StoreError):  # whatever comes next meets it too, and says so
            asking = journal.seen_by(Scope(Project(given), logged_in=True))
            if asking.sessions(everywhere=True, project=given, trashed=None, limit=1):
                return journal.seen_by(replace(journal.scope, project=Project(given)))
    return journal


def _open_shared(url: str, options: Options) -> tuple[Journal, Callable[[], bytes]]:
    from thinkserver.thinking.projects.sharing import local_user, shared_project

    try:
        from thinkserver.stores.postgres.store import PostgresStore
    except ImportError as error:
        raise UnusableStoreError(f"A store in PostgreSQL needs {INSTALLING_TEAM}") from error
    # What this machine notes of the database lies beside its own store.
    folder, mark = options.storage_dir, f"{crc32(without_password(url).encode()):08x}"
    store = PostgresStore(url, folder and folder / f"{FILE_NAME}-{mark}-down")
    backlog = Backlog(folder / f"{FILE_NAME}-{mark}-edit") if folder else None
    scope = Scope(shared_project(options.project), local_user(options.project))
    return Journal(store, scope, options.window, backlog=backlog), store.shared_key
