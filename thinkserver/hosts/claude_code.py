"""Claude Code."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import ENTRY_NAME, Document, Event, Host, Trigger, folder_from, table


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
        "prompt": "UserPromptSubmit",
        "tool": "PreToolUse",
    }
    allow_list = ("permissions", "allow")

    def entry_file(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json"

    def hooks_file(self) -> Path:
        return config_folder() / "settings.json"

    def adding_command(self, entry: Document) -> list[str]:
        return ["claude", "mcp", "add-json", "--scope", "user", ENTRY_NAME, json.dumps(entry)]

    def removing_command(self) -> list[str]:
        return ["claude", "mcp", "remove", "--scope", "user", ENTRY_NAME]

    def servers(self, entry_document: Document) -> Document:
        local = table(entry_document, "projects", Path.cwd().as_posix(), self.servers_key)
        return super().servers(entry_document) | local

    def plugins(self, hooks_document: Document) -> list[str]:
        return [name for name, on in table(hooks_document, "enabledPlugins").items() if on]

    def handler(self, command: list[str]) -> Document:
        handler = super().handler(command)
        if sys.platform == "win32":  # its shell there may be Git Bash or PowerShell: use neither
            handler |= {"command": command[0], "args": command[1:]}
        return handler

    def conversation(self, event: Event) -> str | None:
        return event.session_id and conversation_of(event.session_id, event.agent_id)

    def folder(self, event: Event) -> str | None:
        """`cwd` follows the agent's `cd`, while the server stays where Claude Code started."""
        started_in = os.environ.get("CLAUDE_PROJECT_DIR")
        if started_in and event.cwd and Path(event.cwd).is_relative_to(started_in):
            return started_in
        return event.cwd

    def size(self, context: str) -> int:
        return len(context.encode("utf-16-le")) // 2  # characters, as JavaScript counts them
