"""Claude Code."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    HOOK_TIMEOUT_SECONDS,
    Action,
    Document,
    Event,
    Here,
    Host,
    Trigger,
    folder_from,
    listed,
    number_at,
    table,
    text_at,
)
from thinkserver.hosts.names import ENTRY_NAME, HOOK_TOOL, TEAM_ENTRY_NAME, TOOLS

_COMMON_FIELDS = ("hook_event_name", "session_id", "agent_id", "cwd", "transcript_path")
_SERVED_FIELDS: dict[Trigger, tuple[str, ...]] = {
    "renewal": ("source",),
    "prompt": ("prompt",),
    "tool": ("tool_name", "tool_input"),
    "work": ("tool_name", "tool_input", "tool_response.originalFile"),
    "failure": ("tool_name", "error"),
    "delegation": (),
}
"""A tool is sent only the fields that its hook names. At a launch, no server is connected yet."""
_FAILED_COMMAND = re.compile(r"Exit code \d+\n")
_LINES_IN_A_READ = 2000
_OUR_HOOK = r"thinkserver(\.exe)?[\W_]+(args\W+)?hook\b"
"""In a handler's JSON, whether it runs the command or calls the tool."""


def config_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def conversation_of(session_id: str, agent_id: str | None) -> str:
    """Sub-agents share their parent's session id, and each has a line of thought of its own."""
    return f"{session_id}/{agent_id}" if agent_id else session_id


class ClaudeCode(Host):
    title = "Claude Code"
    advice = "For one project, use .mcp.json at its root."
    entry_extras: Mapping[str, str] = {"type": "stdio"}
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "renewal": "SessionStart",
        "prompt": "UserPromptSubmit",
        "tool": "PreToolUse",
        "work": "PostToolUse",
        "failure": "PostToolUseFailure",
        "delegation": "SubagentStart",
    }
    matchers: Mapping[Trigger, str] = {
        "start": "startup|resume",
        "renewal": "compact|clear",
        "work": "Read|Edit|MultiEdit|Write",
        "failure": "Bash",
    }
    allow_list = ("permissions", "allow")
    project_file = ".mcp.json"

    def entry_file(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"

    def hooks_file(self) -> Path:
        return config_folder() / "settings.json"

    def adding_command(self, entry: Document) -> list[str]:
        return ["claude", "mcp", "add-json", "--scope", "user", ENTRY_NAME, json.dumps(entry)]

    def removing_command(self) -> list[str]:
        return ["claude", "mcp", "remove", "--scope", "user", ENTRY_NAME]

    def lock_of(self, path: Path) -> Path | None:
        return path.with_name(f"{path.name}.lock") if path == self.entry_file() else None

    def local_servers(self, here: Here) -> Document:
        return super().local_servers(here) | table(self._of_project(here), self.servers_key)

    def settings_here(self, here: Here) -> Document:
        layers = (table(here.read(it), "enabledPlugins") for it in self._settings_files(here))
        return {"enabledPlugins": {name: on for it in layers for name, on in it.items()}}

    def switches(self, here: Here, handlers: list[Document]) -> Iterator[str]:
        if self.server_name() in listed(self._of_project(here).get("disabledMcpServers")):
            yield f"`disabledMcpServers` in {self.entry_file()} turns the server off here"
        files = self._settings_files(here)
        is_off, where = here.setting(files, "disableAllHooks")
        if is_off:
            yield f"{where} turns all hooks off"
        if self.entry_name == ENTRY_NAME and TEAM_ENTRY_NAME in self.local_servers(here):
            return  # `setup --url` denies these tools, in favour of that server's
        server = f"mcp__{self.entry_name}"
        ours = (server, f"{server}__*", *map(self.tool_name, TOOLS))
        for path in files:
            rules, where = here.setting([path], "permissions", "deny")
            if denied := [rule for rule in listed(rules) if rule in ours]:
                yield f"{where} turns off {', '.join(denied)}"

    def server_name(self) -> str:
        return self.entry_name

    def as_plugin(self) -> "ClaudeCode | None":
        return _Plugin()

    def _of_project(self, here: Here) -> Document:
        return table(here.read(self.entry_file()), "projects", here.main.as_posix())

    def _settings_files(self, here: Here) -> list[Path]:
        """Each overrides those before it."""
        names = ("settings.json", "settings.local.json")
        local = [folder / ".claude" / name for folder in here.folders for name in names]
        return list(dict.fromkeys([config_folder() / "settings.json", *local]))

    def plugins(self, hooks_document: Document) -> list[str]:
        return [name for name, on in table(hooks_document, "enabledPlugins").items() if on]

    def handler(self, command: list[str]) -> Document:
        handler = super().handler(command)
        if sys.platform == "win32":  # its shell there may be Git Bash or PowerShell: use neither
            # Only the start runs a command, and no exit code of that hook refuses anything.
            handler |= {"command": command[0], "args": command[1:]}
        return handler

    def served_handler(self, trigger: Trigger) -> Document | None:
        if trigger not in _SERVED_FIELDS:
            return None
        event = self.template(_COMMON_FIELDS + _SERVED_FIELDS[trigger])
        return {
            "type": "mcp_tool",
            "server": ENTRY_NAME,
            "tool": HOOK_TOOL,
            "input": {"host": "claude-code", "event": event},
            "timeout": HOOK_TIMEOUT_SECONDS,
        }

    def template(self, fields: tuple[str, ...]) -> Document:
        """What Claude Code fills in, to make an event of these fields alone."""
        event: Document = {}
        for field in fields:
            outer, _, inner = field.partition(".")
            event[outer] = {inner: f"${{{field}}}"} if inner else f"${{{field}}}"
        return event

    def read_event(self, sent: Document) -> Event:
        """A tool gets an object as its JSON text."""
        event = super().read_event(sent)
        if event.hook_event_name != self.events["tool"] and _is_answered_twice(event):
            return Event()
        if event.tool_input and isinstance(event.tool_input, str):
            event.tool_input = json.loads(event.tool_input)
        return event

    def conversation(self, event: Event) -> str | None:
        return event.session_id and conversation_of(event.session_id, event.agent_id)

    def forked_from(self, event: Event) -> str | None:
        from thinkserver.hosts.claude_forks import parent_in

        if event.agent_id or not (event.session_id and event.transcript_path):
            return None
        return parent_in(Path(event.transcript_path), event.session_id)

    def first_folder(self, event: Event) -> str | None:
        """`cwd` follows the agent's `cd`."""
        return os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd

    def actions(self, event: Event) -> Iterator[Action]:
        sent, path = event.tool_input, text_at(event.tool_input, "file_path")
        if event.hook_event_name == self.events["failure"]:
            if event.tool_name == "Bash" and (code := _FAILED_COMMAND.match(event.error or "")):
                yield Action("failure", text=code.string[code.end() :])
        elif event.tool_name == "Read":
            offset, limit = number_at(sent, "offset"), number_at(sent, "limit")
            lines = (first := offset or 1), first + (limit or _LINES_IN_A_READ) - 1
            yield Action("read", path, lines if offset or limit else None)
        elif event.tool_name == "Write":
            former = text_at(event.tool_response, "originalFile")
            yield Action("edit", path, old=former, new=text_at(sent, "content"))
        elif event.tool_name in ("Edit", "MultiEdit"):
            edits = table(sent).get("edits") or [sent]
            old, new = (
                "\n".join(text_at(edit, key) for edit in edits)
                for key in ("old_string", "new_string")
            )
            yield Action("edit", path, old=old, new=new)

    def size(self, context: str) -> int:
        return len(context.encode("utf-16-le")) // 2  # characters, as JavaScript counts them


class _Plugin(ClaudeCode):
    entry_name = "plugin_thinkserver_think"

    def server_name(self) -> str:
        return "plugin:thinkserver:think"


def _is_answered_twice(event: Event) -> bool:
    """Whether this is the plugin, installed after `setup` had added a hook for the same event."""
    plugin = os.environ.get("CLAUDE_PLUGIN_ROOT")
    if not (plugin and Path(__file__).is_relative_to(Path(plugin).resolve())):
        return False
    try:
        hooks = table(json.loads((config_folder() / "settings.json").read_bytes()), "hooks")
    except (OSError, ValueError):
        return False
    return bool(re.search(_OUR_HOOK, json.dumps(hooks.get(event.hook_event_name))))
