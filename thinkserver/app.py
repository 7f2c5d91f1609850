"""The one place that opens a store and joins the parts. Nothing here touches a store's files."""

import os
import time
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
from thinkserver.thinking.journal import Journal, News
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError, UnusableStoreError
from thinkserver.thinking.model.project import Choice, Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.store import Store
from thinkserver.thinking.projects.locating import storable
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
    journal, choice = _open(options, Log("error") if or_spare else None)[0], Choice()
    if own := _keeper_of_choices(journal, options):
        with suppress(StoreError):  # in doubt, nothing leaves this machine
            choice = own.seen_by(Scope(options.project), Deadline(lock_wait=0)).choice()
    if choice.store and options.follows_choice:
        journal.close()
        journal = _open_chosen(choice.store, options)
    return replace(journal, is_off=choice.off if options.off is None else options.off)


def switch(own: Journal, *, off: bool) -> bool:
    """Turn a repository off or on, in running servers too. Returns whether it was not so yet."""
    if (before := own.choice()).off == off:
        return False
    own.choose(replace(before, off=off))
    if own.folder:
        os.utime(own.folder, ns=(time.time_ns(),) * 2)  # see `_ChosenStores`
    return True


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
    if not options.off and (own := _keeper_of_choices(journal, options)):
        journal = replace(journal, chosen_stores=_ChosenStores(own, journal.listeners, options))
    catalog = Catalog(name, version, instructions, log, state_key or os.urandom(32))
    install(catalog, journal, options)
    return App(catalog, journal, shared_key)


class _ChosenStores:
    """Calls ask, and not the start, since it takes git to tell which repository a folder is.

    Reading the choices would add a tenth to each step. So they are kept for as long as the storage
    folder's time stays the same, and `switch` changes that.
    """

    def __init__(
        self, own: Journal, listeners: list[Callable[[News], None]], options: Options
    ) -> None:
        self.on_open: Callable[[Journal], None] = lambda _: None
        self._own = own
        self._folder = str(own.folder)
        self._listeners = listeners
        self._options = options
        self._choices: dict[Project, tuple[int | None, Choice]] = {}
        self._opened: dict[tuple[Project, str | None], Journal] = {}
        self._opening = Lock()

    def journal(self, project: Project, deadline: Deadline, *, anew: bool) -> Journal | None:
        now, (then, choice) = _changed_at(self._folder), self._choices.get(project, _UNKNOWN)
        if anew or now != then:
            choice = self._ask(project, deadline, now, choice)
        is_off = choice.off and self._options.off is None
        if not (is_off or (choice.store and self._options.follows_choice)):
            return None
        with self._opening:
            key = project, None if is_off else choice.store
            return self._opened.get(key) or self._opened.setdefault(key, self._open(*key))

    def close(self) -> None:
        for journal in (self._own, *self._opened.values()):
            journal.close()

    def _ask(self, project: Project, deadline: Deadline, now: int, last: Choice) -> Choice:
        """With no answer from the store, nothing leaves this machine, and what was off stays so."""
        own = Project(storable(project.folder), project.folder) if project.folder else project
        stamp, choice = None, Choice(off=last.off)
        with suppress(StoreError):
            said = self._own.seen_by(Scope(own), deadline).choice()
            if not self._own.outage:
                stamp, choice = now, said
        self._choices[project] = stamp, choice
        return choice

    def _open(self, project: Project, url: str | None) -> Journal:
        options = replace(self._options, project=project)
        if url is None:
            return replace(_open_off(options), listeners=self._listeners)
        self.on_open(journal := replace(_open_chosen(url, options), listeners=self._listeners))
        return journal


_UNKNOWN = None, Choice()


def _changed_at(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns  # noqa: PTH116 - several times quicker than Path.stat
    except OSError:
        return 0


def _keeper_of_choices(journal: Journal, options: Options) -> Journal | None:
    """The person's own store, if anything is left to their choices."""
    if options.storage_dir is None or not (options.follows_choice or options.off is None):
        return None
    return journal if journal.folder else Journal(FileStore(options.storage_dir), journal.scope)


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
