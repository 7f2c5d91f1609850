"""What a host must say about itself. The defaults are the forms that most hosts share.

Every hook loads this module and those of the hosts, so they describe and do not act.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from thinkserver.hosts import shell
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.thinking.projects.locating import may_exist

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

    def __post_init__(self) -> None:
        if self.cwd and not may_exist(self.cwd):
            self.cwd = None


class Action(NamedTuple):
    """What happened, as a `Moment` has it, except that the path is still the host's."""

    kind: "Kind"
    path: str = ""
    lines: tuple[int, int] | None = None
    text: str = ""
    old: str = ""
    new: str = ""


class Here(NamedTuple):
    """The repository in which a command runs."""

    folders: list[Path]
    """From its root down to the working directory."""
    main: Path
    """The root of its main work tree."""
    read: Callable[[Path], Document]
    """A file of settings, which is empty if it cannot be read."""

    def setting(self, paths: list[Path], *keys: str) -> tuple[Any, str]:
        """Its value in the last of these files that has one, and words that say where."""
        for path in reversed(paths):
            if keys[-1] in (values := table(self.read(path), *keys[:-1])):
                return values[keys[-1]], f"`{'.'.join(keys)}` in {path}"
        return None, ""


class Host(ABC):
    title: str
    advice = ""
    """For someone who pastes the entry."""
    next_step = "Restart it to load the change."

    # The entry

    entry_name = ENTRY_NAME
    servers_key = "mcpServers"
    entry_extras: Mapping[str, Any] = {}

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
        """The user-wide entries, by name."""
        return table(entry_document, self.servers_key)

    def lock_of(self, path: Path) -> Path | None:
        """The folder that the host makes while it changes that file, if it does."""
        return None

    # What else applies in a repository

    project_file: str | None = None
    """Where a folder has entries of its own."""

    def project_files(self, here: Here) -> list[Path]:
        return [folder / self.project_file for folder in here.folders if self.project_file]

    def local_servers(self, here: Here) -> Document:
        documents = map(here.read, self.project_files(here))
        return {name: entry for it in documents for name, entry in self.servers(it).items()}

    def settings_here(self, here: Here) -> Document:
        """As far as `plugins` reads them."""
        return here.read(self.hooks_file())

    def switches(self, here: Here, handlers: list[Document]) -> Iterator[str]:
        """Each setting that turns off the server, its tools or one of our `handlers`."""
        files = [self.entry_file(), *self.project_files(here)]
        for key, off in (("enabled", False), ("disabled", True)):
            value, where = here.setting(files, self.servers_key, self.entry_name, key)
            if value is off:
                yield f"{where} turns the server off"

    def plugins(self, hooks_document: Document) -> list[str]:
        """The enabled plugins, each of which may bring a server."""
        return []

    def as_plugin(self) -> "Host | None":
        """The host as it names the tools of our plugin, if there is one for it."""
        return None

    # Setting up the hooks

    events: Mapping[Trigger, str] = {}
    """The host's name for each trigger that it supports."""
    matchers: Mapping[Trigger, str] = {}
    groups_handlers = True
    """Otherwise an item of an event's list is the handler itself."""
    hooks_preamble: Mapping[str, object] = {}
    """What a file of hooks must hold beside them."""
    allow_list: tuple[str, str] | None = None
    """Where the file of hooks lists the tools that run without asking, if ours need that.
    Ours are taken out of it where the host has a `policy_file`."""
    disabled_hooks: tuple[str, str] | None = None
    """Where that file lists, by their commands, the hooks that are turned off."""
    tool_separator = "__"

    def hooks_file(self) -> Path:
        return self.entry_file()

    def hooks_files(self) -> list[Path]:
        """Each that may be the `hooks_file`. Ours are taken out of the others."""
        return [self.hooks_file()]

    def policy_file(self) -> Path | None:
        """One of our own, whose `policy` lets our tools run without asking."""
        return None

    def policy(self, tools: tuple[str, ...]) -> list[str]:
        return []

    def tool_name(self, tool: str) -> str:
        return self.tool_separator.join(("mcp", self.entry_name, tool))

    def hook(self, trigger: Trigger, command: list[str]) -> Document:
        """One item of an event's list."""
        ours = "|".join(map(self.tool_name, TOOLS))
        matcher = self.matchers.get(trigger, ours if trigger == "tool" else None)
        handler = self.served_handler(trigger) or self.handler(command)
        item = {"hooks": [handler]} if self.groups_handlers else handler
        return {"matcher": matcher, **item} if matcher else item

    def served_handler(self, trigger: Trigger) -> Document | None:
        """If the running server can answer this trigger, which spares a process."""
        return None

    def handler(self, command: list[str]) -> Document:
        line = shell.join(command) + shell.SUCCEED
        return {"type": "command", "command": line, "timeout": HOOK_TIMEOUT_SECONDS}

    # Answering the hooks

    fresh_sources: tuple[str | None, ...] = ("startup", "clear")
    """The `source` of a start with an empty context."""

    tells_of_compaction = True
    drops_context_at_clear = False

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


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def filters_out(
    here: Here,
    files: list[Path],
    place: tuple[str, ...],
    only: str,
    never: str,
    names: Iterable[str],
) -> Iterator[str]:
    """For a list of the `only` names that are on, and one of those that `never` are."""
    for key in (only, never):
        value, where = here.setting(files, *place, key)
        off = [name for name in names if listed(value) and (name in value) == (key == never)]
        if off:
            yield f"{where} turns off {', '.join(off)}"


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
