"""GitHub Copilot CLI, whose harness VS Code shares. No hook of its follows a compaction.

Hooks whose names begin with a capital are sent events in much the same form as Claude Code's.
VS Code's deprecated Local harness runs them too, so what it sends is understood as well.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from thinkserver.hosts.host import (
    Action,
    Document,
    Event,
    Here,
    Host,
    Trigger,
    folder_from,
    listed,
    table,
    text_at,
)
from thinkserver.hosts.names import TOOLS

_FAILED_COMMAND = re.compile(r"<[^<>]* with exit code -?[1-9]\d*>\s*\Z")
_LINES_TO_THE_END = 2000


class Copilot(Host):
    title = "Copilot CLI"
    advice = "For one project, use .mcp.json at its root."
    entry_extras: Mapping[str, str] = {"type": "stdio"}
    events: Mapping[Trigger, str] = {
        "start": "SessionStart",
        "prompt": "UserPromptSubmit",
        "tool": "PreToolUse",
        "work": "PostToolUse",
        "delegation": "SubagentStart",
    }
    matchers: Mapping[Trigger, str] = {"work": "Read|Edit|Write|Bash"}
    groups_handlers = False
    tool_separator = "-"
    fresh_sources = ("new", "startup")
    tells_of_compaction = False

    def entry_file(self) -> Path:
        return _folder() / "mcp-config.json"

    def hooks_file(self) -> Path:
        return _folder() / "hooks/thinkserver.json"

    def switches(self, here: Here, handlers: list[Document]) -> Iterator[str]:
        settings = _folder() / "settings.json"
        names, where = here.setting([settings], "disabledMcpServers")
        if self.entry_name in listed(names):
            yield f"{where} turns the server off"
        for path in (settings, self.hooks_file()):
            is_off, where = here.setting([path], "disableAllHooks")
            if is_off:
                yield f"{where} turns the hooks off"

    def tool_name(self, tool: str) -> str:
        return self.entry_name + self.tool_separator + tool

    def read_event(self, sent: Document) -> Event:
        event = super().read_event(sent)
        event.tool_response = text_at(sent, "tool_result", "text_result_for_llm")
        if "agentName" in sent:  # the one event that comes without its name
            event.hook_event_name = self.events["delegation"]
        if parent := text_at(sent, "parent_agent_id"):
            # A sub-agent has a session of its own, and its prompt is not the user's words.
            event.session_id, event.prompt = parent, None
        in_local_harness = {f"mcp_{self.entry_name}_{it}": self.tool_name(it) for it in TOOLS}
        event.tool_name = in_local_harness.get(event.tool_name or "", event.tool_name)
        return event

    def conversation(self, event: Event) -> str | None:
        session, agent = event.session_id, event.agent_id
        return f"{session}/{agent}" if session and agent else session

    def actions(self, event: Event) -> Iterator[Action]:
        """`Edit` is any of three tools, of which one can also read and create."""
        sent, path = event.tool_input, text_at(event.tool_input, "path")
        if event.tool_name == "Bash":
            if code := _FAILED_COMMAND.search(event.tool_response):
                yield Action("failure", text=code.string[: code.start()])
        elif event.tool_name not in ("Read", "Edit", "Write"):
            return
        elif isinstance(sent, str):
            from thinkserver.hosts import codex_tools

            yield from codex_tools.edits(sent)
        elif event.tool_name == "Read" or text_at(sent, "command") == "view":
            yield Action("read", path, _lines(table(sent).get("view_range")))
        else:
            new = text_at(sent, "new_str") or text_at(sent, "file_text")
            yield Action("edit", path, old=text_at(sent, "old_str"), new=new)

    def with_context(self, event: Event, context: str, notice: str) -> Document:
        """Each of the two harnesses reads one of these forms, and drops the other."""
        return {"additionalContext": context} | super().with_context(event, context, notice)


def _folder() -> Path:
    return folder_from("COPILOT_HOME", "~/.copilot")


def _lines(view_range: object) -> tuple[int, int] | None:
    match view_range:
        case [int(first), int(last)] if first > 0:
            return first, last if last >= first else first + _LINES_TO_THE_END - 1
    return None
