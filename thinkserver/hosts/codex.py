"""Codex. It names the conversation in each call, and runs our tools without asking."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from thinkserver.hosts.host import Action, Document, Event, Host, Trigger, folder_from, text_at
from thinkserver.hosts.names import ENTRY_NAME


class Codex(Host):
    title = "Codex"
    next_step = "Restart it, and trust the hooks under /hooks: it runs none until you do."
    servers_key = "mcp_servers"
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "UserPromptSubmit",
        "work": "PostToolUse",
        "delegation": "SubagentStart",
    }
    matchers: Mapping[Trigger, str] = {"work": "apply_patch|Bash"}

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

    def actions(self, event: Event) -> Iterable[Action]:
        """No event has a command's exit code, so none counts as a failure."""
        from thinkserver.hosts import codex_tools

        command = text_at(event.tool_input, "command")
        if event.tool_name == "apply_patch" and str(event.tool_response).startswith("Exit code: 0"):
            return codex_tools.edits(command)
        return codex_tools.reads(command) if event.tool_name == "Bash" else ()
