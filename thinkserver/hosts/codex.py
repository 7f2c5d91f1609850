"""Codex. It names the conversation in each call, and runs our tools without asking."""

from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import ENTRY_NAME, Document, Event, Host, Trigger, folder_from


class Codex(Host):
    title = "Codex"
    next_step = "Restart it, and trust the hooks under /hooks: it runs none until you do."
    servers_key = "mcp_servers"
    events: Mapping[Trigger, str] = {"start": "SessionStart", "prompt": "UserPromptSubmit"}

    def entry_file(self) -> Path:
        return folder_from("CODEX_HOME", "~/.codex") / "config.toml"

    def hooks_file(self) -> Path:
        return self.entry_file().with_name("hooks.json")

    def adding_command(self, entry: Document) -> list[str]:
        return ["codex", "mcp", "add", ENTRY_NAME, "--", entry["command"], *entry["args"]]

    def removing_command(self) -> list[str]:
        return ["codex", "mcp", "remove", ENTRY_NAME]

    def conversation(self, event: Event) -> str | None:
        """A call's `threadId`. A sub-agent is a thread of its own."""
        return event.agent_id or event.session_id
