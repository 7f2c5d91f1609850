"""The table that describes a host. Its defaults are the forms that most hosts share.

Every hook loads this module and those of the hosts, so they describe and do not act.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.thinking.projects.locating import may_exist

if TYPE_CHECKING:
    from thinkserver.thinking.recall.moment import Kind

HOOK_TIMEOUT_SECONDS = 10
RESTART = "Restart it to load the change."

_LINES_IN_A_READ = 2000
_READ_BYTES = 1024 * 1024

Document = dict[str, Any]
Trigger = Literal[
    "start", "renewal", "prompt", "tool", "before", "work", "failure", "batch", "end", "delegation"
]
"""When a hook runs: as a conversation starts or returns, as a running host renews its context,
on a prompt, before one of our tools, before one of the host's own or after it, after one has
failed, after several, as a turn ends, or as a sub-agent starts."""
Speech = Literal["offer", "plan", "choice", "declined", "answer"]
"""A plan that awaits its verdict or has been approved, the person's answer to a question, their
words with a call that they declined, and the agent's last words of a turn."""


class Hook(NamedTuple):
    """`setup` writes one for each row, and brings those that it wrote before into line."""

    trigger: Trigger
    event: str
    matcher: str = ""
    """For the trigger "tool", the default is the names of ours."""
    template: Document | None = None
    """The event as the host sends it to the running server, if that answers, and no new process."""
    timeout: int = HOOK_TIMEOUT_SECONDS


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
    tool_calls: Any = None
    error: str | None = None
    last_assistant_message: str | None = None
    transcript_path: str | None = None
    root: str | None = None
    """The agent's work tree. Only the hooks for a server at a URL send it."""

    def __post_init__(self) -> None:
        if self.cwd and not may_exist(self.cwd):
            self.cwd = None


class Action(NamedTuple):
    """What happened, as a `Moment` has it, except that the path is still the host's."""

    kind: "Kind | Speech | Literal['shell']"
    path: str = ""
    lines: tuple[int, int] | None = None
    text: str = ""
    old: str = ""
    new: str = ""
    asked: str = ""
    """The question of a choice."""


def as_event(sent: Document) -> Event:
    return msgspec.convert(sent, Event)


def conversation_of(session_id: str, agent_id: str | None) -> str:
    """Sub-agents share their parent's session id, and each has a line of thought of its own."""
    return f"{session_id}/{agent_id}" if agent_id else session_id


def specific_output(event: Event, **fields: object) -> Document:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def context_output(event: Event, context: str, notice: str) -> Document:
    """The `notice` is for the user."""
    output = specific_output(event, additionalContext=context)
    return output | {"systemMessage": notice} if notice else output


class Host(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    """What its hooks call it."""
    title: str
    advice: str = ""
    """For someone who pastes the entry."""
    next_step: str = RESTART

    entry_file: Callable[[], Path]
    entry_name: str = ENTRY_NAME
    servers_key: str = "mcpServers"
    entry_extras: Document = {}
    other_files: Callable[[], list[Path]] = list
    """Those of the user's settings that are only read."""
    project_files: tuple[str, ...] = ()
    """A folder's own settings. Each overrides those before it."""

    hooks: tuple[Hook, ...] = ()
    hooks_files: Callable[[], list[Path]] = list
    """Ours go into the first, unless another has the user's."""
    hooks_preamble: Document = {}
    """What a file of hooks must hold beside them."""
    groups_handlers: bool = True
    """Otherwise an item of an event's list is the handler itself."""
    ticks_in_a_second: int = 1
    tool_prefix: str = "mcp__"
    tool_separator: str = "__"

    fresh_sources: tuple[str | None, ...] = ("startup", "clear")
    """The `source` of a start with an empty context."""
    tells_of_compaction: bool = True
    drops_context_at_clear: bool = False
    read_event: Callable[[Document], Event] = as_event
    conversation: Callable[[Event], str | None] = lambda event: (
        event.session_id and conversation_of(event.session_id, event.agent_id)
    )
    forked_from: Callable[[Event], str | None] = lambda event: None
    first_folder: Callable[[Event], str | None] = lambda event: event.cwd
    """Where the host started the server."""
    actions: Callable[[Event], Iterable[Action]] = lambda event: ()
    """What one of the host's own tools has done."""
    size: Callable[[str], int] = lambda context: len(context.encode())
    """In the unit of the host's limit on what a hook may add."""
    with_context: Callable[[Event, str, str], Document] = context_output
    with_arguments: Callable[[Event, Document], Document] = lambda event, arguments: (
        specific_output(event, updatedInput=arguments)
    )

    @property
    def events(self) -> dict[Trigger, str]:
        return {hook.trigger: hook.event for hook in self.hooks}

    def entry(self, command: list[str]) -> Document:
        return {"command": command[0], "args": command[1:], **self.entry_extras}

    def tool_name(self, tool: str) -> str:
        return self.tool_prefix + self.entry_name.replace(":", "_") + self.tool_separator + tool


def table(document: object, *keys: str) -> Document:
    """The object at these keys. It is empty if the document has none there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def text_at(document: object, *keys: str) -> str:
    """It is empty if the document has no text there."""
    value = table(document, *keys[:-1]).get(keys[-1])
    return value if isinstance(value, str) else ""


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def positive(value: object) -> int:
    """Or 0."""
    return max(value, 0) if isinstance(value, int) else 0


def read_of(path: str, first: int, last: int) -> Action:
    """0 stands for an end that the agent left open."""
    if not (first or last):
        return Action("read", path)
    return Action("read", path, (first or 1, last or (first + _LINES_IN_A_READ - 1)))


def edit_of(path: str, hunks: object) -> Action:
    """From a patch. Each text has only the lines that changed, and ends in a line break."""
    lines = [str(line) for hunk in listed(hunks) for line in listed(table(hunk).get("lines"))]
    old, new = ("".join(f"{it[1:]}\n" for it in lines if it[:1] == sign) for sign in "-+")
    return Action("edit", path, old=old, new=new)


def ends_of(transcript: str | None) -> bytes:
    """They run to hundreds of megabytes."""
    with suppress(OSError):
        if Path(transcript or "").is_file():
            with Path(transcript or "").open("rb") as file:
                beginning = file.read(_READ_BYTES)
                file.seek(max(len(beginning), os.fstat(file.fileno()).st_size - _READ_BYTES))
                return beginning + file.read(_READ_BYTES)
    return b""


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def applications_folder() -> Path:
    """Where desktop applications keep their settings."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    return folder_from("XDG_CONFIG_HOME", "~/.config")
