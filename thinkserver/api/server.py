"""`create_server`, and the server that it returns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, overload

import msgspec

from thinkserver.api.handlers import FunctionHandler, Middleware, adapted
from thinkserver.api.options import PathLike, fixed, options_for
from thinkserver.api.reading import JournalReader
from thinkserver.app import App, assemble
from thinkserver.log import Log
from thinkserver.protocol.catalog import Completer, Handler, Hints, Prompt, Resource, Tool
from thinkserver.protocol.client import Identity
from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.reading.lookup import missing
from thinkserver.toolsets.options import GuardMode, choose_toolsets
from thinkserver.transports.in_process import Connection
from thinkserver.transports.threads import end_idle_threads
from thinkserver.version import __version__

F = TypeVar("F", bound=Callable[..., object])
M = TypeVar("M", bound=Middleware)
Complete = Callable[[str], Iterable[str]]


class Server:
    """Made by `create_server`.

    A handler is a function, sync or async, whose annotated parameters are its arguments. One of
    them may be a `Context`. A sync handler runs on a thread.
    """

    def __init__(self, app: App, state_key: bytes | None = None) -> None:
        self._app = app
        self._state_key = state_key

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        destructive: bool = True,
        idempotent: bool = False,
        open_world: bool = True,
        timeout: float | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        destructive: bool = True,
        idempotent: bool = False,
        open_world: bool = True,
        timeout: float | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> F | Callable[[F], F]:
        """Offer a function as a tool. It returns text, content, a record or any JSON value.

        A read-only identity can call it only if it is `read_only`.
        After `timeout` seconds the call fails. `meta` is listed as the tool's `_meta`.
        """
        if timeout is not None and not timeout > 0:
            raise ValueError("timeout must be above 0 seconds")
        listed_meta = msgspec.to_builtins(dict(meta or {}))  # raises now if it is not JSON

        def register(function: F) -> F:
            handler = FunctionHandler(function, timeout=timeout, checks_result=True)
            hints = Hints(read_only, destructive and not read_only, idempotent, open_world)
            about = name or handler.name, description or handler.description
            tool = Tool(*about, handler, hints, title, handler.output_schema, meta=listed_meta)
            self._app.catalog.add(tool)
            return function

        return register if function is None else register(function)

    @overload
    def prompt(self, function: F, /) -> F: ...

    @overload
    def prompt(
        self,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        complete: Mapping[str, Complete] | None = None,
    ) -> Callable[[F], F]: ...

    def prompt(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        complete: Mapping[str, Complete] | None = None,
    ) -> F | Callable[[F], F]:
        """Offer a function as a prompt. It returns content or `PromptMessage`s, one or a list.

        `complete` maps an argument's name to a sync function from a prefix to its values.
        """

        def register(function: F) -> F:
            handler = FunctionHandler(function)
            about = name or handler.name, description or handler.description
            self._app.catalog.add(Prompt(*about, handler, _completers(complete, handler)))
            return function

        return register if function is None else register(function)

    def resource(
        self,
        uri: str,
        *,
        name: str | None = None,
        description: str | None = None,
        mime_type: str | None = None,
        complete: Mapping[str, Complete] | None = None,
    ) -> Callable[[F], F]:
        """Offer a function as a resource. It returns text, bytes or JSON, or None if not found.

        Each `{variable}` in `uri` is one of the function's arguments.
        """
        if not isinstance(uri, str):
            raise TypeError('Give the URI: @server.resource("scheme://path")')

        def register(function: F) -> F:
            handler = FunctionHandler(function)
            about = name or handler.name, description or handler.description
            resource = Resource(uri, *about, handler, mime_type, _completers(complete, handler))
            _check_fields(resource.variables, handler, f"{uri} names")
            for field in msgspec.structs.fields(handler.arguments):
                if field.required and field.encode_name not in resource.variables:
                    raise TypeError(f"{uri} gives no value for the argument {field.encode_name!r}")
            self._app.catalog.add(resource)
            return function

        return register

    def remove_tool(self, name: str) -> None:
        """Stop offering a tool, your own or a built-in one. Calls that have begun go on."""
        self._app.catalog.remove_tool(name)

    def middleware(self, function: M, /) -> M:
        """Run `async def function(request, call_next)` around every request, first one outermost.

        It returns the result, usually `await call_next(request)`, or raises `ToolError` to refuse.
        """
        self._app.catalog.middleware.append(adapted(function))
        return function

    def resource_updated(self, uri: str, project: str | None = None) -> None:
        """Tell the subscribers of `uri`, or those in `project`, of a change. Thread-safe."""
        self._app.catalog.resource_updated(uri, project)

    def connect(
        self,
        on_message: Callable[[dict[str, Any]], object] | None = None,
        *,
        identity: Identity | None = None,
        conversation: str | None = None,
    ) -> Connection:
        """Open a connection in this process: `async with server.connect() as connection`.

        `on_message` gets what the server sends besides replies: notifications, and in the
        handshake era requests, whose responses go to `connection.receive`.

        Connections with one `conversation` continue each other's chains, also after a restart.
        """
        if conversation is not None and not 0 < len(conversation.strip()) <= MAX_NAME_LENGTH:
            raise ValueError(f"conversation must have 1 to {MAX_NAME_LENGTH:,} characters")
        # In a host's ids, a slash marks a sub-agent.
        own = conversation and conversation.replace("%", "%25").replace("/", "%2F")
        return Connection(self._app.catalog, on_message, identity, own)

    def journal(self, project: str | None = None) -> JournalReader:
        """Read the thoughts of a project, named as in an `Identity`. None is the server's own."""
        return JournalReader(self._journal_of(project), owns_store=False)

    def projects(self) -> list[str]:
        """Those that have sessions, if only in the trash. The one last written to comes first."""
        journal = self._app.journal
        trashed = journal.sessions(everywhere=True, trashed=True)
        return list(dict.fromkeys([*journal.projects(), *(session.project for session in trashed)]))

    def erase(self, project: str, session: str | None = None) -> int:
        """For good: a project's sessions, or one of them, with their copies in the trash.

        It blocks, and returns how many went. An unknown session raises ValueError.
        """
        journal, erased = self._journal_of(project), 0
        while doomed := list(journal.sessions(trashed=None, name=session)):
            erased += len(journal.erase(doomed))  # one that has just grown takes another turn
        journal.scrub()
        if session is not None and not erased:
            raise missing(session, list(journal.sessions(limit=10).values()))
        return erased

    def _journal_of(self, project: str | None) -> Journal:
        journal = self._app.journal
        if project is None or project == journal.scope.project.name:
            return journal
        return journal.seen_by(Scope(Project(project)))

    def close(self) -> None:
        """Release the store now, rather than when the server is collected."""
        self._app.journal.close()
        end_idle_threads()


def create_server(
    toolsets: str | Iterable[str] = ("core",),
    *,
    storage_dir: PathLike | None = None,
    store: str | None = None,
    project: PathLike | None = None,
    max_history_size: int = DEFAULT_WINDOW,
    guard: GuardMode = "redact",
    files_root: PathLike | None = None,
    name: str = "thinkserver",
    version: str = __version__,
    description: str | None = None,
    instructions: str | None = None,
    state_key: bytes | None = None,
) -> Server:
    """Make a server. It reads no environment variable, and starts and prints nothing.

    Thoughts are kept in the folder `storage_dir`, at the PostgreSQL URL `store`, or in memory.
    Processes that serve one HTTP endpoint must share a secret `state_key`.
    """
    if state_key is not None and not (isinstance(state_key, bytes) and len(state_key) >= 16):
        raise ValueError("state_key must be at least 16 random bytes")
    options = options_for(
        storage_dir,
        store,
        project,
        toolsets=choose_toolsets(toolsets),
        window=max_history_size,
        guard=guard,
        files_root=fixed(files_root),
    )
    app = assemble(
        options, Log(), name=name, version=version, instructions=instructions, state_key=state_key
    )
    if description:
        app.catalog.server_info["description"] = description
    return Server(app, state_key)


def _completers(complete: Mapping[str, Complete] | None, handler: Handler) -> dict[str, Completer]:
    _check_fields(complete or (), handler, "complete names")
    return {name: _ignoring_context(function) for name, function in (complete or {}).items()}


def _ignoring_context(complete: Complete) -> Completer:
    return lambda prefix, _: complete(prefix)


def _check_fields(names: Iterable[str], handler: Handler, culprit: str) -> None:
    fields = {field.encode_name for field in msgspec.structs.fields(handler.arguments)}
    if unknown := set(names) - fields:
        raise TypeError(f"{culprit} {min(unknown)!r}, which is no argument of the function")
