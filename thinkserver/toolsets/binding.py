"""Give each call of a thinking tool a journal in its own scope, and its caller's place in it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import msgspec

from thinkserver.lenient import json_text
from thinkserver.protocol.call import ToolError
from thinkserver.protocol.catalog import Handler, Hints
from thinkserver.protocol.context import Caller, Context, caller_of
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.deadline import LOCK_WAIT_SECONDS, Deadline
from thinkserver.thinking.model.errors import StoreError, ThinkingError, not_recorded
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.session import DEFAULT_SESSION
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects.locating import project_around, work_tree_around
from thinkserver.thinking.projects.programs import time_limited
from thinkserver.thinking.recording.conversation import ConnectionState
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.routing import Call, Homes, Route, Router

Arguments = TypeVar("Arguments", bound=msgspec.Struct)

READS = Hints(read_only=True, destructive=False, idempotent=True, open_world=False)
# Hosts ask for approval on every call of a tool that is not read-only, and a thought changes
# nothing but the server's own journal. The reference server makes the same choice.
RECORDS = Hints(read_only=True, destructive=False, idempotent=False, open_world=False)
CLEARS = Hints(read_only=False, destructive=True, idempotent=True, open_world=False)

MAX_PAGE_BYTES = 2 * 1024 * 1024
"""Of the thoughts in one page of a history."""
_ROOTS_WAIT_SECONDS = 1


class Binder:
    def __init__(
        self, router: Router, options: Options, adopt: Callable[[Journal, str], None] | None = None
    ) -> None:
        """`adopt` takes over another program's session of that name, if there is one."""
        self.options = options
        self.router = router
        self._adopt = adopt
        self._homes = Homes(router.own)

    def handler(
        self,
        function: Callable[[Arguments, Journal, Caller], object],
        arguments: type[Arguments],
        *,
        has_default_session: bool = True,
    ) -> Handler:
        @time_limited
        def handle(parsed: Arguments, context: Context) -> object:
            caller = caller_of(context)
            call = _call(caller, parsed)
            try:
                try:
                    route = self._homes.route(call, self._route(caller, parsed, LOCK_WAIT_SECONDS))
                    journal = self._bound(route, caller, call.conversation, LOCK_WAIT_SECONDS)
                    if self._adopt and (call.session or has_default_session):
                        self._adopt(journal, call.session or DEFAULT_SESSION)
                except StoreError as error:
                    raise not_recorded(error) if call.is_step else error from None
                result = function(parsed, journal, caller)
            except ThinkingError as error:
                raise ToolError(str(error)) from error
            if call.is_step:
                self._homes.recorded(call, journal.connection.last_written)
            return result

        return Handler(handle, arguments, ordered=True)

    @contextmanager
    def journal(self, context: Context) -> Iterator[Journal]:
        """For what only reads, and is no handler."""
        try:
            yield self.journal_for(caller_of(context), None)
        except ThinkingError as error:
            raise ToolError(str(error)) from error

    def journal_for(
        self, caller: Caller, sent: msgspec.Struct | None, lock_wait: float = LOCK_WAIT_SECONDS
    ) -> Journal:
        route = self._route(caller, sent, lock_wait)
        return self._bound(route, caller, _call(caller, sent).conversation, lock_wait)

    def _route(self, caller: Caller, sent: object, lock_wait: float) -> Route:
        first, identity = self.router.own.scope.project, caller.identity
        if identity and identity.project not in (None, first.name):
            first = Project(identity.project or "")
        if caller.is_local and self.options.asks_host_for_project:
            first = _hosts_project(caller) or first
        folder = getattr(sent, "folder", None) if caller.is_local else None
        # A step in the middle of a problem is spared the question which store was chosen.
        anew = getattr(sent, "thought_number", None) in (1, None)
        deadline = Deadline(lambda: caller.cancelled, lock_wait)
        return self.router.route(first, folder, deadline, anew=anew)

    def _bound(
        self, route: Route, caller: Caller, conversation: str | None, lock_wait: float
    ) -> Journal:
        if identity := caller.identity:
            journal = self.router.journal(route) if route.store else self.router.own
            scope = Scope(route.project, identity.user, conversation, True, identity.read_only)
        else:
            journal = self.router.journal(route)
            scope = Scope(journal.scope.project, journal.scope.user, conversation)
        key = self, scope.project.name, route.store  # a place in one store is none in another
        if (connection := caller.state.get(key)) is None:
            connection = caller.state[key] = ConnectionState(
                connected=caller.connected,
                shared_id=caller.connection_id,
                one_default="stages" in self.options.toolsets,  # as pi has it
            )
        return journal.seen_by(scope, Deadline(lambda: caller.cancelled, lock_wait), connection)


def _call(caller: Caller, sent: object) -> Call:
    conversation = caller.conversation or getattr(sent, "conversation", None)
    if conversation is None and isinstance(thread := caller.meta.get("threadId"), str):
        conversation = thread[:MAX_NAME_LENGTH]  # from Codex
    number = getattr(sent, "thought_number", None) or 1
    return Call(
        caller.connection_id,
        session_name(conversation),
        session_name(getattr(sent, "session_id", None)),
        is_step=hasattr(sent, "thought"),
        goes_on=number > 1 or bool(getattr(sent, "is_revision", None)),
        concludes=getattr(sent, "next_thought_needed", None) is False,
    )


@contextmanager
def reads_before_recording() -> Iterator[None]:
    """If one of them fails, the model must still learn that its thought was not recorded."""
    try:
        yield
    except StoreError as error:
        raise not_recorded(error) from None


def session_name(sent: str | None) -> str | None:
    return (sent and sent.strip()) or None


def memory_warning(journal: Journal) -> str | None:
    outage = journal.outage
    return outage and f"{outage[0].upper()}{outage[1:]}."


def pretty_json(value: object) -> str:
    return json_text.indented(value).decode()


def _hosts_project(caller: Caller) -> Project | None:
    """Codex's workspace, which comes with each call, else the client's root, asked for once."""
    turn = caller.meta.get("x-codex-turn-metadata")
    if turn and (named := _project_among(_codex_workspaces(turn))):
        return named
    if _hosts_project not in caller.state:
        uris = caller.roots(_ROOTS_WAIT_SECONDS)
        roots = [urlsplit(it) for it in uris if it.startswith(("file:///", "file://localhost/"))]
        drive_slash = "/" if sys.platform == "win32" else ""
        folders = [unquote(root.path).removeprefix(drive_slash) for root in roots]
        caller.state[_hosts_project] = _project_among(folders)
    project: Project | None = caller.state[_hosts_project]
    return project


class _Turn(msgspec.Struct):
    workspaces: dict[str, object] = {}


def _codex_workspaces(turn: object) -> list[str]:
    with suppress(msgspec.DecodeError, RecursionError):
        if isinstance(turn, str):
            return list(msgspec.json.decode(turn, type=_Turn).workspaces)
        return list(msgspec.convert(turn, _Turn).workspaces)
    return []


def _project_among(folders: list[str]) -> Project | None:
    """Of several, the first that lies in a work tree."""
    projects = []
    for folder in map(Path, folders):
        with suppress(OSError, ValueError, RuntimeError):
            projects += [project_around(folder)] if folder.is_absolute() else []
    trees = (each for each in projects if each.folder and work_tree_around(each.folder))
    return next(trees, projects[0] if projects else None)
