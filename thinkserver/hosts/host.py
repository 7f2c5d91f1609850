"""What a host must say about itself. The defaults are the forms that most hosts share.

Every hook loads this module and those of the hosts, so they describe and do not act.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from thinkserver.hosts import shell
from thinkserver.hosts.names import ENTRY_NAME, TOOLS

if TYPE_CHECKING:
    from thinkserver.thinking.recall.moment import Kind

HOOK_TIMEOUT_SECONDS = 10

Document = dict[str, Any]
Trigger = Literal["start", "renewal", "prompt", "tool", "work", "failure", "delegation"]
"""When a hook runs: as a conversation starts or returns, as a running host renews its context,
on a prompt, before one of TOOLS, after one of the host's own tools, after one has failed, or as a
sub-agent starts."""


class Event(msgspec.Struct):
    """What a hook is sent, by the names that most hosts use."""

    hook_event_name: str = ""
    session_id: str | None = None
    agent_id: str | None = None
    cwd: str | None = None
    source: str | None = None
    prompt: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_response: Any = None
    error: str | None = None
    transcript_path: str | None = None
    root: str | None = None
    """The agent's work tree. Only the hooks for a server at a URL send it."""


class Action(NamedTuple):
    """What happened, as a `Moment` has it, except that the path is still the host's."""

    kind: "Kind"
    path: str = ""
    lines: tuple[int, int] | None = None
    text: str = ""
    old: str = ""
    new: str = ""


class Host(ABC):
    title: str
    advice = ""
    """For someone who pastes the entry."""
    next_step = "Restart it to load the change."

    # The entry

    entry_name = ENTRY_NAME
    servers_key = "mcpServers"
    entry_extras: Mapping[str, str] = {}

    @abstractmethod
    def entry_file(self) -> Path: ...

    def entry(self, command: list[str]) -> Document:
        return {"command": command[0], "args": command[1:], **self.entry_extras}

    def adding_command(self, entry: Document) -> list[str] | None:
        """The host's own command that adds the entry, if it has one."""
        return None

    def removing_command(self) -> list[str] | None:
        return None

    def servers(self, entry_document: Document) -> Document:
        """Every entry that applies here, by name."""
        return table(entry_document, self.servers_key)

    def plugins(self, hooks_document: Document) -> list[str]:
        """The enabled plugins, each of which may bring a server."""
        return []

    # Setting up the hooks

    events: Mapping[Trigger, str] = {}
    """The host's name for each trigger that it supports."""
    matchers: Mapping[Trigger, str] = {}
    hooks_preamble: Mapping[str, object] = {}
    """What a file of hooks must hold beside them."""
    allow_list: tuple[str, str] | None = None
    """Where the file of hooks lists the tools that run without asking, if ours need that."""
    tool_separator = "__"

    def hooks_file(self) -> Path:
        return self.entry_file()

    def tool_name(self, tool: str) -> str:
        return self.tool_separator.join(("mcp", self.entry_name, tool))

    def hook(self, trigger: Trigger, command: list[str]) -> Document:
        """One item of an event's list."""
        ours = "|".join(map(self.tool_name, TOOLS))
        matcher = ours if trigger == "tool" else self.matchers.get(trigger)
        group = {"hooks": [self.served_handler(trigger) or self.handler(command)]}
        return {"matcher": matcher, **group} if matcher else group

    def served_handler(self, trigger: Trigger) -> Document | None:
        """If the running server can answer this trigger, which spares a process."""
        return None

    def handler(self, command: list[str]) -> Document:
        return {"type": "command", "command": shell.join(command), "timeout": HOOK_TIMEOUT_SECONDS}

    # Answering the hooks

    fresh_sources: tuple[str | None, ...] = ("startup", "clear")
    """The `source` of a start with an empty context."""

    tells_of_compaction = True

    def read_event(self, sent: Document) -> Event:
        return msgspec.convert(sent, Event)

    def conversation(self, event: Event) -> str | None:
        """As the server knows it."""
        return event.session_id

    def forked_from(self, event: Event) -> str | None:
        """The conversation that this one is a fork of. It may read the event's transcript."""
        return None

    def first_folder(self, event: Event) -> str | None:
        """Where the host started the server."""
        return event.cwd

    def actions(self, event: Event) -> Iterable[Action]:
        """What one of the host's own tools has done."""
        return ()

    def size(self, context: str) -> int:
        """In the unit of the host's limit on what a hook may add."""
        return len(context.encode())

    def with_context(self, event: Event, context: str, notice: str) -> Document:
        """The `notice` is for the user."""
        output = specific_output(event, additionalContext=context)
        return output | {"systemMessage": notice} if notice else output

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return specific_output(event, updatedInput=arguments)


def specific_output(event: Event, **fields: object) -> Document:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def table(document: object, *keys: str) -> Document:
    """The object at these keys. It is empty if the document has none there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def text_at(document: object, *keys: str) -> str:
    """It is empty if the document has no text there."""
    value = table(document, *keys[:-1]).get(keys[-1])
    return value if isinstance(value, str) else ""


def number_at(document: object, key: str) -> int:
    """A positive one, or 0."""
    value = table(document).get(key)
    return max(value, 0) if isinstance(value, int) else 0


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def applications_folder() -> Path:
    """Where desktop applications keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    return folder_from("XDG_CONFIG_HOME", "~/.config")
