"""Gemini CLI. No hook of its follows a compression of the context."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    HOOK_TIMEOUT_SECONDS,
    Action,
    Document,
    Event,
    Host,
    Trigger,
    folder_from,
    number_at,
    specific_output,
    table,
    text_at,
)

_ATTACHMENTS = "\n--- Content from referenced files ---"
_FAILED_COMMAND = re.compile(r"(?m)^Exit Code: [1-9]\d*$")
_LINES_IN_A_READ = 2000


class Gemini(Host):
    title = "Gemini CLI"
    advice = "For one project, use .gemini/settings.json."
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "BeforeAgent",
        "tool": "BeforeTool",
        "work": "AfterTool",
    }
    matchers: Mapping[Trigger, str] = {"work": "^(read_file|replace|write_file|run_shell_command)$"}
    allow_list = ("tools", "allowed")
    tool_separator = "_"
    tells_of_compaction = False

    def entry_file(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini/settings.json"

    def handler(self, command: list[str]) -> Document:
        return super().handler(command) | {"timeout": HOOK_TIMEOUT_SECONDS * 1000}

    def read_event(self, sent: Document) -> Event:
        """The content of each `@file` comes as a part of the user's words."""
        event = super().read_event(sent)
        event.prompt = (event.prompt or "").partition(_ATTACHMENTS)[0]
        return event

    def actions(self, event: Event) -> Iterator[Action]:
        sent, result = event.tool_input, event.tool_response
        path = text_at(sent, "file_path")
        if event.tool_name == "run_shell_command":
            if code := _FAILED_COMMAND.search(text_at(result, "llmContent")):
                yield Action("failure", text=code.string[: code.start()].split("Output: ", 1)[-1])
        elif table(result, "error"):
            return
        elif event.tool_name == "read_file":
            start, end = number_at(sent, "start_line"), number_at(sent, "end_line")
            lines = (first := start or 1), end or first + _LINES_IN_A_READ - 1
            yield Action("read", path, lines if start or end else None)
        elif event.tool_name == "write_file":
            former = text_at(result, "returnDisplay", "originalContent")
            yield Action("edit", path, old=former, new=text_at(sent, "content"))
        elif event.tool_name == "replace":
            old, new = text_at(sent, "old_string"), text_at(sent, "new_string")
            yield Action("edit", path, old=old, new=new)

    def with_arguments(self, event: Event, arguments: Document) -> Document:
        return specific_output(event, tool_input=arguments)
