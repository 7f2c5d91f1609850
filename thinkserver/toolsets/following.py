"""Tell subscribers of the thoughts that other processes record in a shared store.

Those of this process are told at once, and so twice, which does no harm.
"""

import threading
import time
from collections.abc import Collection

from msgspec.structs import replace

from thinkserver.protocol.catalog import Catalog
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.toolsets.session_resources import uri_of

_POLL_SECONDS = 0.25
_LATEST = 100


class Follower:
    """It has a thread, and asks the store, only while somebody subscribes."""

    def __init__(self, catalog: Catalog, journal: Journal) -> None:
        self._catalog = catalog
        self._journal = journal
        self._lock = threading.Lock()
        self._is_following = False

    def start(self) -> None:
        with self._lock:
            if not self._is_following:
                self._is_following = True
                threading.Thread(target=self._follow, args=[clock.now()], daemon=True).start()

    def _projects(self) -> set[str]:
        with self._lock:
            projects = self._catalog.changes.projects_asking()
            self._is_following = bool(projects)
            return projects

    def _follow(self, since: str) -> None:
        cursor = None
        while self._projects():
            try:
                found, following, more = self._journal.recorded_after(cursor, everywhere=True)
                keys = {session.key for session, _ in found}
                begun = {session.key for session, entry in found if entry.position == 1}
                if cursor is None:  # only a clock tells what came before the first cursor
                    latest = self._journal.sessions(everywhere=True, limit=_LATEST)
                    keys = begun = {each.key for each in latest if each.updated_at >= since}
                for project in self._catalog.changes.projects_asking() if keys else ():
                    self._announce(project, keys, begun)
                cursor = following
            except StoreError:  # the cursor stays, so nothing is missed when the store is back
                more = False
            if not more:
                time.sleep(_POLL_SECONDS)

    def _announce(self, project: str, keys: Collection[int], begun: Collection[int]) -> None:
        journal = self._journal
        if project != self._catalog.default_project:
            scope = replace(journal.scope, project=Project(project), logged_in=True)
            journal = journal.seen_by(scope)
        for session, session_id in journal.sessions(keys=keys).items():
            self._catalog.resource_updated(uri_of(session_id), project)
            if session.key in begun:
                self._catalog.list_changed("resources", project)
