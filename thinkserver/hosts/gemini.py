"""Gemini CLI. No hook of its follows a compression of the context."""

import re
from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    HOOK_TIMEOUT_SECONDS,
    Document,
    Event,
    Host,
    Trigger,
    folder_from,
    specific_output,
)


class Gemini(Host):
    title = "Gemini CLI"
    advice = "For one project, use .gemini/settings.json."
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "BeforeAgent",
        "tool": "BeforeTool",
    }
    allow_list = ("tools", "allowed")
    tool_separator = "_"
    tells_of_compaction = False

    def entry_file(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"

    def handler(self, command: list[str]) -> Document:
        return super().handler(command) | {"timeout": HOOK_TIMEOUT_SECONDS * 1000}

    def read_event(self, sent: Document) -> Event:
        """With --prompt, what the start hook said comes back as a part of the user's words."""
        event = super().read_event(sent)
        event.prompt = re.sub(r"(?s)^<hook_context>.*?</hook_context>", "", event.prompt or "")
        return event

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return specific_output(event, tool_input=arguments)
