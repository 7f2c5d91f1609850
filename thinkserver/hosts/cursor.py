"""Cursor. No hook of its follows a compaction or a resumption, or can speak to a sub-agent."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import Action, Document, Event, Host, Trigger, text_at
from thinkserver.hosts.names import TOOLS


class Cursor(Host):
    title = "Cursor"
    advice = "For one project, use .cursor/mcp.json."
    entry_extras: Mapping[str, str] = {"type": "stdio"}
    events: Mapping[Trigger, str] = {
        "start": "sessionStart",
        "prompt": "beforeSubmitPrompt",
        "tool": "preToolUse",
        "work": "postToolUse",
        "failure": "postToolUseFailure",
    }
    matchers: Mapping[Trigger, str] = {
        "tool": f"^MCP:({'|'.join(TOOLS)})$",  # the server's name is no part of it
        "work": "^(Read|Write)$",
        "failure": "^Shell$",
    }
    groups_handlers = False
    project_file = ".cursor/mcp.json"
    hooks_preamble: Mapping[str, object] = {"version": 1}
    tool_separator = ":"
    fresh_sources = (None,)

    def entry_file(self) -> Path:
        return Path.home() / ".cursor/mcp.json"

    def hooks_file(self) -> Path:
        return self.entry_file().with_name("hooks.json")

    def read_event(self, sent: Document) -> Event:
        """A user's hooks run in ~/.cursor, so the folder is the workspace's first root."""
        root = next(iter(sent.get("workspace_roots") or ()), "")
        folder = re.sub(r"^/(?=[A-Za-z]:)", "", root)  # on Windows it comes as /c:/…
        has_run = sent.get("failure_type") == "error" and not sent.get("is_interrupt")
        renamed = {
            "cwd": folder,
            "session_id": sent.get("conversation_id") or sent.get("session_id"),
            "error": has_run and sent.get("error_message"),
        }
        return super().read_event(sent | {key: it or None for key, it in renamed.items()})

    def actions(self, event: Event) -> Iterator[Action]:
        path = text_at(event.tool_input, "file_path")
        if event.hook_event_name == self.events["failure"]:
            if event.tool_name == "Shell" and event.error:
                yield Action("failure", text=event.error)
        elif event.tool_name == "Read":
            yield Action("read", path)
        elif event.tool_name == "Write":
            # Any edit comes as the whole new file, of which most lines are other decisions'.
            yield Action("edit", path)

    def with_context(self, event: Event, context: str, notice: str) -> Document:
        return {"additional_context": context}

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return {"updated_input": arguments}
