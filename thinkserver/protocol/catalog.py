"""What a server offers: its tools, prompts and resources."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, cast
from urllib.parse import unquote

import msgspec

from thinkserver.lenient.shape import Shape
from thinkserver.log import Log
from thinkserver.protocol.call import Call
from thinkserver.protocol.changes import Changes, ListKind, list_topic, resource_topic
from thinkserver.protocol.client import Identity
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.context import Context

Completer = Callable[[str, Context], Iterable[str]]
"""From what was typed so far to the values that it could become."""

Serve = Callable[[Call], Awaitable[JsonObject]]
Middleware = Callable[[Serve, Call], Awaitable[JsonObject]]


class NoArguments(msgspec.Struct):
    pass


class Handler:
    """A function of its parsed arguments and the request's context."""

    def __init__(
        self,
        function: Callable[[Any, Context], object],
        arguments: type[msgspec.Struct] = NoArguments,
        *,
        is_async: bool = False,
        ordered: bool = False,
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.is_async = is_async
        self.ordered = ordered
        """Ordered handlers run one at a time on a connection, as their requests arrived."""

    @cached_property
    def shape(self) -> Shape[Any]:
        return Shape(self.arguments)

    def read(self, sent: object) -> object:
        """The arguments to `invoke` it with. Raises `ShapeError`."""
        return self.shape.read(sent)

    def invoke(self, arguments: object, call: Call) -> Awaitable[object]:
        function = partial(self.function, arguments, Context(call))
        if self.is_async:
            return cast("Awaitable[object]", function())
        return call.channel.run(function, ordered=self.ordered)


class Hints(msgspec.Struct, frozen=True):
    """A tool's annotations. The defaults are the specification's, which assume the worst."""

    read_only: bool = False
    destructive: bool = True
    idempotent: bool = False
    open_world: bool = True


class Tool(msgspec.Struct, frozen=True):
    name: str
    description: str
    handler: Handler
    hints: Hints = Hints()
    title: str | None = None
    output: type[msgspec.Struct] | JsonObject | None = None
    """The result's type, or its finished schema."""
    meta: JsonObject = {}
    extension_meta: dict[str, JsonObject] = {}
    """Added to `meta` for the clients that declare the extension."""


class Prompt(msgspec.Struct, frozen=True):
    name: str
    description: str
    handler: Handler
    completers: dict[str, Completer] = {}


class Listed(msgspec.Struct, frozen=True):
    """One of a template's resources, as `resources/list` shows it."""

    uri: str
    name: str
    description: str


Pager = Callable[[str | None, Context], tuple[Sequence[Listed], str | None]]
"""From a cursor to a page and the next cursor. Raises ValueError for a bad cursor."""


class Resource(msgspec.Struct, frozen=True):
    """A resource, or with `{variables}` in its URI a template of many."""

    uri: str
    name: str
    description: str
    handler: Handler
    mime_type: str | None = None
    completers: dict[str, Completer] = {}
    pager: Pager | None = None
    meta: JsonObject = {}
    extension: str | None = None
    """Listed only for the clients that declare this extension."""

    @property
    def variables(self) -> list[str]:
        return re.findall(r"\{([^}]*)\}", self.uri)

    def match(self, uri: str) -> dict[str, str] | None:
        """The variables' values if `uri` is this resource's (RFC 6570, level 1)."""
        literals = re.split(r"\{[^}]*\}", self.uri)
        pattern = re.escape(literals[0])
        for index, after in enumerate(literals[1:], 1):
            # A value stops at the character that follows it, which keeps matching linear.
            stop = after[:1] if index < len(literals) - 1 else ""
            pattern += f"([^/{re.escape(stop)}]+){re.escape(after)}"
        found = re.fullmatch(pattern, uri)
        return found and dict(zip(self.variables, map(unquote, found.groups()), strict=True))


_LISTS: dict[type, ListKind] = {Tool: "tools", Prompt: "prompts", Resource: "resources"}


class Catalog:
    """Any thread may add or remove an offer, so readers loop over a copy of a table."""

    def __init__(
        self, name: str, version: str, instructions: str | None, log: Log, state_key: bytes
    ) -> None:
        self.server_info = {"name": name, "version": version}
        self.instructions = instructions
        self.log = log
        self.state_key = state_key
        self.tools: dict[str, Tool] = {}
        self.unlisted_tools: dict[str, Tool] = {}
        """For the host's own use. `tools/list` leaves them out."""
        self.prompts: dict[str, Prompt] = {}
        self.resources: dict[str, Resource] = {}
        self.absent_tool_advice: dict[str, str] = {}
        self.extensions: dict[str, JsonObject] = {}
        """The extensions that the server declares, each with its settings."""
        self.default_project = ""
        """The project of a caller whose identity names none."""
        self.changes = Changes()
        self.middleware: list[Middleware] = []
        """The first is outermost."""

    def tool(self, name: str) -> Tool | None:
        return self.tools.get(name) or self.unlisted_tools.get(name)

    def project_of(self, identity: Identity | None) -> str:
        return identity.project if identity and identity.project else self.default_project

    def add(self, offer: Tool | Prompt | Resource) -> None:
        kind = _LISTS[type(offer)]
        table: dict[str, Any] = getattr(self, kind)
        key = offer.uri if isinstance(offer, Resource) else offer.name
        if table.setdefault(key, offer) is not offer:
            raise ValueError(f"There is already a {type(offer).__name__.lower()} {key!r}")
        self.list_changed(kind)

    def remove_tool(self, name: str) -> None:
        if self.tools.pop(name, None) is None:
            raise ValueError(f"There is no tool {name!r}")
        self.absent_tool_advice.pop(name, None)
        self.list_changed("tools")

    def resource_updated(self, uri: str, project: str | None = None) -> None:
        """Tell the subscribers in `project`, or in every project. Any thread may call it."""
        self.changes.announce(resource_topic(uri), project)

    def list_changed(self, kind: ListKind, project: str | None = None) -> None:
        self.changes.announce(list_topic(kind), project)
