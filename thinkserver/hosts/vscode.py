"""VS Code. Of its hooks, only the start of a new chat can add context."""

from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import Document, Event, Host, Trigger, applications_folder


class VSCode(Host):
    title = "VS Code"
    advice = "For one workspace, use .vscode/mcp.json."
    servers_key = "servers"
    entry_extras: Mapping[str, str] = {"type": "stdio"}
    events: Mapping[Trigger, str] = {"start": "SessionStart"}
    fresh_sources = ("new",)

    def entry_file(self) -> Path:
        return applications_folder() / "Code/User/mcp.json"

    def hooks_file(self) -> Path:
        return Path.home() / ".copilot/hooks/thinkserver.json"

    def hook(self, trigger: Trigger, command: list[str]) -> Document:
        return self.handler(command)

    def read_event(self, sent: Document) -> Event:
        """Its manual has spelled the event's name both ways."""
        return super().read_event({"hook_event_name": sent.get("hookEventName", "")} | sent)
