"""GitHub Copilot CLI, whose harness VS Code shares. No hook of its follows a compaction.

Hooks whose names begin with a capital are sent events in much the same form as Claude Code's.
VS Code's deprecated Local harness runs them too, so what it sends is understood as well.
"""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from thinkserver.hosts import codex, host, shell
from thinkserver.hosts.host import Action, Document, Event, Hook, Host, table, text_at
from thinkserver.lenient import json_text

_LOOKS_FOR_LAST_WORDS = 15
_FAILED_COMMAND = r"<[^<>]* with exit code -?[1-9]\d*>\s*\Z"


def _read_event(sent: Document) -> Event:
    event = host.as_event(sent)
    event.tool_response = text_at(sent, "tool_result", "text_result_for_llm")
    if "agentName" in sent:  # the one event that comes without its name
        event.hook_event_name = "SubagentStart"
    if parent := text_at(sent, "parent_agent_id"):
        # A sub-agent has a session of its own, and its prompt is not the user's words.
        event.session_id, event.prompt = parent, None
    if event.hook_event_name == "Stop":
        if parent:
            return Event()
        event.last_assistant_message = _last_words(event.transcript_path)
    if event.tool_name:  # as the Local harness names ours
        event.tool_name = event.tool_name.replace("mcp_thinkserver_", "thinkserver-")
    return event


def _last_words(transcript: str | None) -> str:
    """The event lacks them, and may come a moment before they have been written."""
    for _ in range(_LOOKS_FOR_LAST_WORDS if transcript else 0):
        since = host.ends_of(transcript).rpartition(b'{"type":"assistant.turn_start"')[2]
        with suppress(msgspec.DecodeError):
            if found := re.findall(rb'(?m)^\{"type":"assistant.message",.*', since):
                return text_at(json_text.decode(found[-1]), "data", "content")
        time.sleep(0.02)
    return ""


def _actions(event: Event) -> Iterator[Action]:
    """`Edit` is any of three tools, of which one can also read and create."""
    sent, path = event.tool_input, text_at(event.tool_input, "path")
    if event.tool_name == "Bash":
        if code := re.search(_FAILED_COMMAND, event.tool_response):
            yield Action("failure", text=code.string[: code.start()])
        yield from shell.reads(text_at(sent, "command"), event.tool_response)
    elif event.tool_name not in ("Read", "Edit", "Write"):
        return
    elif isinstance(sent, str):
        yield from codex.edits(sent)
    elif event.tool_name == "Read" or text_at(sent, "command") == "view":
        match table(sent).get("view_range"):
            case [int(first), int(last)] if first > 0:
                yield host.read_of(path, first, last if last >= first else 0)
            case _:
                yield Action("read", path)
    else:
        new = text_at(sent, "new_str") or text_at(sent, "file_text")
        yield Action("edit", path, old=text_at(sent, "old_str"), new=new)


def _with_context(event: Event, context: str, notice: str) -> Document:
    """Each of the two harnesses reads one of these forms, and drops the other."""
    return {"additionalContext": context} | host.context_output(event, context, notice)


def _file(name: str) -> Path:
    return host.folder_from("COPILOT_HOME", "~/.copilot") / name


COPILOT = Host(
    name="copilot",
    title="Copilot CLI",
    advice="For one project, use .mcp.json at its root.",
    entry_file=lambda: _file("mcp-config.json"),
    entry_extras={"type": "stdio"},
    other_files=lambda: [_file("settings.json")],
    hooks_files=lambda: [_file("hooks/thinkserver.json")],
    hooks=(
        Hook("start", "SessionStart"),
        Hook("prompt", "UserPromptSubmit"),
        Hook("tool", "PreToolUse"),
        Hook("work", "PostToolUse", "Read|Edit|Write|Bash"),
        Hook("end", "Stop"),
        Hook("delegation", "SubagentStart"),
    ),
    groups_handlers=False,
    tool_prefix="",
    tool_separator="-",
    fresh_sources=("new", "startup"),
    tells_of_compaction=False,
    read_event=_read_event,
    actions=_actions,
    with_context=_with_context,
)
