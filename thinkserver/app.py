"""The one place that opens a store and joins the parts. Nothing here touches a store's files."""

import os
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from thinkserver.log import Log
from thinkserver.stores.fallback import FallbackStore, StoreWithSpare
from thinkserver.stores.sqlite.file_store import FileStore
from thinkserver.stores.sqlite.memory_store import MemoryStore
from thinkserver.stores.sqlite.spare_store import SpareStore
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.store import Store
from thinkserver.toolsets.options import Options
from thinkserver.version import __version__

if TYPE_CHECKING:
    from thinkserver.protocol.catalog import Catalog

INSTALLING_TEAM = (
    "the team extra. In the checkout, run pip install '.[team]' or uv tool install '.[team]'"
)


class App(NamedTuple):
    catalog: "Catalog"
    journal: Journal
    shared_key: Callable[[], bytes] | None
    """Asks a shared store for the secret that all its servers have. Raises `StoreError`."""


def journal_for(options: Options, *, or_spare: bool = False) -> Journal:
    """On the store that `options.project` has, even if it is off. It waits for no lock."""
    journal = _open(options, Log("error") if or_spare else None)[0]
    url = None
    if options.follows_choice and journal.folder:
        with suppress(StoreError):  # in doubt, nothing leaves this machine
            url = journal.seen_by(journal.scope, Deadline(lock_wait=0)).choice().store
    if url is not None:
        journal.close()
        journal = _open_chosen(url, options)
    switch = options.off_switch
    return replace(journal, is_off=options.off or bool(switch and switch.is_off(options.project)))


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
    if not options.off and (options.off_switch or (options.follows_choice and journal.folder)):
        journal = replace(journal, chosen_stores=_ChosenStores(journal, options))
    catalog = Catalog(name, version, instructions, log, state_key or os.urandom(32))
    install(catalog, journal, options)
    return App(catalog, journal, shared_key)


class _ChosenStores:
    """Calls ask, and not the start, since it takes git to tell which repository a folder is."""

    def __init__(self, local: Journal, options: Options) -> None:
        self.on_open: Callable[[Journal], None] = lambda _: None
        self._local = local
        self._options = options
        self._urls: dict[Project, str | None] = {}
        self._follows_choice = bool(options.follows_choice and local.folder)
        self._opened: dict[tuple[Project, str | None], Journal] = {}
        self._opening = Lock()

    def journal(self, project: Project, deadline: Deadline, *, anew: bool) -> Journal | None:
        if (switch := self._options.off_switch) and switch.is_off(project):
            return self._open(project, None)
        if self._follows_choice and (anew or project not in self._urls):
            try:
                self._urls[project] = self._local.seen_by(Scope(project), deadline).choice().store
            except StoreError:  # this call stays local, and the next asks again
                self._urls.pop(project, None)
        return self._open(project, url) if (url := self._urls.get(project)) else None

    def close(self) -> None:
        for journal in list(self._opened.values()):
            journal.close()

    def _open(self, project: Project, url: str | None) -> Journal:
        """With no URL, it is off."""
        with self._opening:
            if (journal := self._opened.get((project, url))) is None:
                options = replace(self._options, project=project)
                journal = _open_chosen(url, options) if url else _open_off(options)
                journal = replace(journal, listeners=self._local.listeners)
                self._opened[project, url] = journal
                if url:
                    self.on_open(journal)
        return journal


def _open_off(options: Options) -> Journal:
    return Journal(MemoryStore(options.window), Scope(options.project), options.window, is_off=True)


def _open_chosen(url: str, options: Options) -> Journal:
    try:
        return _open_shared(url, options)[0]
    except StoreError as error:
        raise UnusableStoreError(f"{url} was chosen for this repository. {error}") from error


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
        store = StoreWithSpare(FileStore(folder), SpareStore(folder), fallback_log)
        if fallback_log:
            store = FallbackStore(store, MemoryStore(), fallback_log)
    return _as_named(Journal(store, Scope(options.project), options.window), options), None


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
    store = PostgresStore(url)
    scope = Scope(shared_project(options.project), local_user(options.project))
    return Journal(store, scope, options.window), store.shared_key
