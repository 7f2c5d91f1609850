"""Cursor. Its documented hooks add context as a chat starts, and not on a prompt."""

import re
from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import Document, Event, Host, Trigger


class Cursor(Host):
    title = "Cursor"
    advice = "For one project, use .cursor/mcp.json."
    entry_extras: Mapping[str, str] = {"type": "stdio"}
    events: Mapping[Trigger, str] = {"start": "sessionStart"}
    hooks_preamble: Mapping[str, object] = {"version": 1}
    fresh_sources = (None,)

    def entry_file(self) -> Path:
        return Path.home() / ".cursor/mcp.json"

    def hooks_file(self) -> Path:
        return self.entry_file().with_name("hooks.json")

    def hook(self, trigger: Trigger, command: list[str]) -> Document:
        return self.handler(command)

    def read_event(self, sent: Document) -> Event:
        """A user's hooks run in ~/.cursor, so the folder is the workspace's first root."""
        root = next(iter(sent.get("workspace_roots") or ()), "")
        folder = re.sub(r"^/(?=[A-Za-z]:)", "", root)  # on Windows it comes as /c:/…
        return super().read_event(sent | {"cwd": folder or None})

    def with_context(self, event: Event, context: str, notice: str) -> Document:
        return {"additional_context": context}
