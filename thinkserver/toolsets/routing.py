"""Where a thought goes: to which project, and to which store.

Both follow the innermost repository around the agent's folder, and only the person's own choices
count. Servers, hooks, commands and the viewer all ask here.
"""

import os
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from msgspec import Struct
from msgspec.structs import replace

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.store import ConversationKey
from thinkserver.thinking.projects import checkout, locating
from thinkserver.thinking.projects.locating import storable, work_tree_around
from thinkserver.toolsets.options import Options

OFF = "off"
"""In the place of a store's URL: memory, which ends with the process."""
_MOST_KEPT = 10_000


class Route(Struct, frozen=True):
    project: Project
    store: str | None = None
    """The URL that was chosen for the project, or `OFF`. None is the process's own store."""

    @property
    def is_shared(self) -> bool:
        return self.store not in (None, OFF)


class Router:
    """Calls ask, and not the start, since it takes git to tell which repository a folder is."""

    def __init__(
        self,
        own: Journal,
        choices: Journal | None,
        options: Options,
        open_other: Callable[[Project, str], Journal],
    ) -> None:
        """`choices` is on the store that keeps what the person chose, if that counts."""
        self.own = own
        self.on_open: Callable[[Journal], None] = lambda _: None
        """It is given each chosen store as that is opened."""
        self.on_close: list[Callable[[], None]] = []
        self._choices = choices
        self._options = options
        self._open_other = open_other
        self._urls: dict[Project, str | None] = {}
        self._opened: dict[Route, Journal] = {}
        self._opening = Lock()

    def route(
        self, first: Project, folder: str | None, deadline: Deadline, *, anew: bool = True
    ) -> Route:
        """For an agent that began in `first`, and is now at work in `folder`.

        Unless `anew`, the last answer on a project's store holds.
        """
        around = project_at(folder, first)
        project = around if self._options.follows_agent else first
        # What is off has no part that is on.
        if self.is_off(around) or (
            around is not first
            and (project is first or _lies_within(around, first))
            and self.is_off(first)
        ):
            return Route(project, OFF)
        if anew or project not in self._urls:
            return Route(project, self.chosen_url(project, deadline))
        return Route(project, self._urls[project])

    def is_off(self, project: Project) -> bool:
        switch = self._options.off_switch
        return self._options.off or bool(switch and switch.is_off(project))

    def chosen_url(self, project: Project, deadline: Deadline) -> str | None:
        if self._choices is None:
            return None
        try:
            url = self._urls[project] = self._choices.seen_by(Scope(project), deadline).choice()
        except StoreError:  # in doubt nothing leaves this machine, and the next call asks again
            self._urls.pop(project, None)
            return None
        return url

    def journal(self, route: Route) -> Journal:
        project, store = route.project, route.store
        if store is None:
            is_own = project is self.own.scope.project
            return self.own if is_own else self.own.seen_by(Scope(project, self.own.scope.user))
        with self._opening:
            if (journal := self._opened.get(route)) is None:
                journal = replace(self._open_other(project, store), listeners=self.own.listeners)
                self._opened[route] = journal
                if journal.shared:
                    self.on_open(journal)
        return journal

    def close(self) -> None:
        while self.on_close:
            with suppress(OSError):
                self.on_close.pop()()
        for journal in filter(None, [*self._opened.values(), self._choices, self.own]):
            journal.close()


def _lies_within(inner: Project, outer: Project) -> bool:
    return bool(inner.folder and outer.folder and inner.folder.is_relative_to(outer.folder))


def project_at(folder: str | None, first: Project) -> Project:
    """The innermost work tree around `folder`. A submodule is a part of the one that holds it."""
    if not folder or folder == str(first.folder):  # as for most steps, which then touch no disk
        return first
    if not (locating.may_exist(folder) and Path(folder).is_absolute()):
        return first
    tree = work_tree_around(Path(os.path.realpath(folder)))
    while tree and tree != first.folder and checkout.is_submodule(tree):
        tree = work_tree_around(tree.parent)
    return first if tree in (None, first.folder) else Project(storable(str(tree)), tree)


class Call(Struct, frozen=True):
    connection: str | None
    conversation: str | None
    session: str | None
    """The name that it gives."""
    is_step: bool
    goes_on: bool
    """It is a step, and not the first of a problem."""
    concludes: bool

    def key(self, session: str | None) -> tuple[str | None, str | None]:
        return self.conversation or self.connection, session


class Homes:
    """A session stays in the store where it began, wherever its agent goes afterwards.

    So a private problem never ends in a team's database, and one begun while off is never stored.
    """

    def __init__(self, own: Journal) -> None:
        self._own = own
        self._homes: OrderedDict[object, Route] = OrderedDict()
        """By a call's key. With no session, it is that of the problem in hand."""

    def route(self, call: Call, here: Route) -> Route:
        """`here` is where a new problem would go. While that is off, nothing is stored anywhere."""
        home = self._known(call, here) or here
        if call.is_step:  # a problem begins there even if its first step then fails
            self._note(call, None, home)
            if call.session:
                self._note(call, call.session, home)
        return here if here.store in (OFF, home.store) else home

    def recorded(self, call: Call, session: str | None) -> None:
        """With the name that the step's session turned out to have."""
        if home := self._homes.get(call.key(call.session)):
            self._note(call, session, home)
            if call.concludes and home.is_shared:
                # Whatever number the next step has, it may be a private repository's problem.
                self._homes.pop(call.key(None), None)

    def _known(self, call: Call, here: Route) -> Route | None:
        if not (call.goes_on if call.is_step else call.session):
            return None
        home = self._homes.get(call.key(call.session))
        if home is None and call.goes_on and call.conversation and here.is_shared:
            return self._before_restart(ConversationKey("", call.conversation), call.session)
        return home

    def _before_restart(self, conversation: ConversationKey, name: str | None) -> Route | None:
        with suppress(StoreError):
            last = self._own.sessions(everywhere=True, written_by=conversation, name=name, limit=1)
            for it in last:
                if name or not it.standing.concluded:
                    return Route(locating.stored_project(it.project))
        return None

    def _note(self, call: Call, session: str | None, home: Route) -> None:
        self._homes[key := call.key(session)] = home
        self._homes.move_to_end(key)
        if len(self._homes) > _MOST_KEPT:
            self._homes.popitem(last=False)
