"""Claude Code, set up in one repository for a server at a URL.

The hooks call that server's hook tool over the host's own connection, so they need no credential.
Claude Code sends only the fields that a hook names, and these name no file's content.
"""

from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.claude_code import ClaudeCode
from thinkserver.hosts.host import Document, Trigger
from thinkserver.hosts.names import HOOK_TOOL, TEAM_ENTRY_NAME, TOOLS
from thinkserver.hosts.setting_up import Draft, Setup, Wanted, set_rules

_COMMON_FIELDS = ("hook_event_name", "session_id", "agent_id", "cwd")
_FIELDS: dict[Trigger, tuple[str, ...]] = {
    "renewal": ("source",),
    "prompt": ("prompt",),
    "tool": ("tool_name", "tool_input"),  # only of the server's own tools
    "work": ("tool_name", "tool_input.file_path"),
    "delegation": (),
}
_WORK_TIMEOUT_SECONDS, _TIMEOUT_SECONDS = 2, 5


class RemoteClaudeCode(ClaudeCode):
    entry_name = TEAM_ENTRY_NAME
    next_step = "Restart it, and log in under /mcp if the server asks."
    events: Mapping[Trigger, str] = {trigger: ClaudeCode.events[trigger] for trigger in _FIELDS}

    def __init__(self, root: Path) -> None:
        self._root = root

    def hooks_file(self) -> Path:
        return self._root / ".claude" / "settings.local.json"

    def served_handler(self, trigger: Trigger) -> Document:
        event = self.template(_COMMON_FIELDS + _FIELDS[trigger]) | {"root": str(self._root)}
        return {
            "type": "mcp_tool",
            "server": self.entry_name,
            "tool": HOOK_TOOL,
            "input": {"host": "claude-code", "event": event},
            "timeout": _WORK_TIMEOUT_SECONDS if trigger == "work" else _TIMEOUT_SECONDS,
        }


class RemoteSetup(Setup):
    def __init__(self, host: RemoteClaudeCode, main_folder: Path, entry: Document | None) -> None:
        """With no `entry`, it removes. Work trees share the entries of their `main_folder`."""
        hooks: dict[Trigger, list[str]] = {trigger: [] for trigger in host.events if entry}
        super().__init__(host, Wanted([], hooks, TOOLS if entry else ()))
        self._place = "projects", main_folder.as_posix(), host.servers_key, TEAM_ENTRY_NAME
        self._entry = entry

    def _set_entry(self, draft: Draft) -> None:
        had = draft.get(self._place, {})
        if self._entry:
            # What was added for one server, such as a token, must not go to another.
            kept = had if had.get("url") == self._entry["url"] else {}
            draft.put(self._place, kept | self._entry)
        elif had:
            draft.put(self._place, None)

    def _set_rules(self, draft: Draft) -> None:
        """A user-wide server's tools are denied here, so that the agent has one place to think."""
        tools = self._wanted.allowed_tools
        set_rules(draft, ("permissions", "allow"), self._host, tools)
        set_rules(draft, ("permissions", "deny"), ClaudeCode(), tools)
