"""A session stays in the store where it began, wherever its agent goes afterwards.

So a private problem never ends in a team's database, and one that began while off is never stored.
"""

from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.store import ConversationKey
from thinkserver.thinking.projects.locating import stored_project
from thinkserver.toolsets.routing import OFF, Route

_MOST_KEPT = 10_000


class Call(NamedTuple):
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
    def __init__(self, own: Journal) -> None:
        self._own = own
        self._homes: OrderedDict[object, Route] = OrderedDict()
        """By a call's key. With no session, it is that of the problem in hand."""

    def route(self, call: Call, here: Route) -> Route:
        """`here` is where a new problem would go. While that is off, nothing is stored anywhere."""
        home = self._known(call, here) or here
        if call.is_step:  # a problem begins there even if its first step then fails
            self._note(call, None, home)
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
            for it in self._own.sessions(
                everywhere=True, written_by=conversation, name=name, limit=1
            ):
                if name or not it.standing.concluded:
                    return Route(stored_project(it.project))
        return None

    def _note(self, call: Call, session: str | None, home: Route) -> None:
        self._homes.pop(call.key(session), None)
        self._homes[call.key(session)] = home
        if len(self._homes) > _MOST_KEPT:
            self._homes.popitem(last=False)
