"""What a host must say about itself. The defaults are the forms that most hosts share.

Every hook loads this module and those of the hosts, so they describe and do not act.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from thinkserver.hosts import shell
from thinkserver.toolsets.options import TOOL_NAMES

ENTRY_NAME = "thinkserver"
TOOLS = TOOL_NAMES["core"]
HOOK_TIMEOUT_SECONDS = 10

Document = dict[str, Any]
Trigger = Literal["start", "prompt", "tool"]
"""When a hook runs: as a conversation starts or returns, on a prompt, or before one of TOOLS."""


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


class Host(ABC):
    title: str
    advice = ""
    """For someone who pastes the entry."""
    next_step = "Restart it to load the change."

    # The entry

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
    hooks_preamble: Mapping[str, object] = {}
    """What a file of hooks must hold beside them."""
    allow_list: tuple[str, str] | None = None
    """Where the file of hooks lists the tools that run without asking, if ours need that."""
    tool_separator = "__"

    def hooks_file(self) -> Path:
        return self.entry_file()

    def tool_name(self, tool: str) -> str:
        return self.tool_separator.join(("mcp", ENTRY_NAME, tool))

    def hook(self, trigger: Trigger, command: list[str]) -> Document:
        """One item of an event's list."""
        group = {"hooks": [self.handler(command)]}
        if trigger == "tool":
            return {"matcher": "|".join(map(self.tool_name, TOOLS)), **group}
        return group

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

    def folder(self, event: Event) -> str | None:
        """Where the server is at work."""
        return event.cwd

    def size(self, context: str) -> int:
        """In the unit of the host's limit on what a hook may add."""
        return len(context.encode())

    def with_context(self, event: Event, context: str) -> Document:
        return specific_output(event, additionalContext=context)

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return specific_output(event, updatedInput=arguments)


def specific_output(event: Event, **fields: object) -> Document:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def table(document: object, *keys: str) -> Document:
    """The object at these keys. It is empty if the document has none there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def applications_folder() -> Path:
    """Where desktop applications keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    return folder_from("XDG_CONFIG_HOME", "~/.config")
