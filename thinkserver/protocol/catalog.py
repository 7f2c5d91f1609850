"""What a server offers: its identity, tools, prompts and resources."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import msgspec

from thinkserver.lenient.shape import Shape
from thinkserver.log import Log

if TYPE_CHECKING:
    from thinkserver.protocol.context import Context

Completer = Callable[[str], Iterable[str]]
"""From what was typed so far to the values that it could become."""


class ToolError(Exception):
    """Raise it in a tool to answer with `isError`. The model reads the message."""


class NoArguments(msgspec.Struct):
    pass


class Handler:
    """A function of its parsed arguments and the request's context."""

    def __init__(
        self,
        function: Callable[[Any, "Context"], object],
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


class Hints(NamedTuple):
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
    output: type[msgspec.Struct] | None = None
    connectionless_description: str | None = None
    """Served instead where requests share no connection."""


class Prompt(msgspec.Struct, frozen=True):
    name: str
    description: str
    handler: Handler
    completers: dict[str, Completer] = {}


class Listed(NamedTuple):
    """One of a template's resources, as `resources/list` shows it."""

    uri: str
    name: str
    description: str


Pager = Callable[[str | None], tuple[Sequence[Listed], str | None]]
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

    @property
    def variables(self) -> list[str]:
        return re.findall(r"\{([^}]*)\}", self.uri)

    def match(self, uri: str) -> dict[str, str] | None:
        """The variables' values if `uri` is this resource's (RFC 6570, level 1)."""
        literals = re.split(r"\{[^}]*\}", self.uri)
        # A value stops at the character that follows it, which keeps matching linear.
        pattern = re.escape(literals[0]) + "".join(
            f"([^/{re.escape(after[:1]) if index < len(literals) - 1 else ''}]+){re.escape(after)}"
            for index, after in enumerate(literals[1:], 1)
        )
        found = re.fullmatch(pattern, uri)
        return found and dict(zip(self.variables, map(unquote, found.groups()), strict=True))


class Catalog:
    def __init__(
        self, name: str, version: str, instructions: str | None, log: Log, state_key: bytes
    ) -> None:
        self.identity = {"name": name, "version": version}
        self.instructions = instructions
        self.log = log
        self.state_key = state_key
        self.tools: dict[str, Tool] = {}
        self.prompts: dict[str, Prompt] = {}
        self.resources: dict[str, Resource] = {}
        self.absent_tool_advice: dict[str, str] = {}
        self.resource_watchers: list[Callable[[str], None]] = []

    def add(self, offer: Tool | Prompt | Resource) -> None:
        tables: dict[type, Any] = {Tool: self.tools, Prompt: self.prompts, Resource: self.resources}
        table, key = tables[type(offer)], offer.uri if isinstance(offer, Resource) else offer.name
        if key in table:
            raise ValueError(f"There is already a {type(offer).__name__.lower()} {key!r}")
        table[key] = offer

    def resource_updated(self, uri: str) -> None:
        for watcher in tuple(self.resource_watchers):  # a copy: any thread may be here
            watcher(uri)
