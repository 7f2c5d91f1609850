"""Gemini CLI. No hook of its follows a compression of the context."""

import re
from collections.abc import Iterator
from pathlib import Path

from thinkserver.hosts import host, shell
from thinkserver.hosts.host import Action, Document, Event, Hook, Host, table, text_at

_ATTACHMENTS = "\n--- Content from referenced files ---"
_FAILED_COMMAND = r"(?m)^Exit Code: [1-9]\d*$"


def _read_event(sent: Document) -> Event:
    """The content of each `@file` comes as a part of the user's words."""
    event = host.as_event(sent)
    event.prompt = (event.prompt or "").partition(_ATTACHMENTS)[0]
    event.last_assistant_message = text_at(sent, "prompt_response")
    return event


def _actions(event: Event) -> Iterator[Action]:
    sent, result = table(event.tool_input), event.tool_response
    path = text_at(sent, "file_path")
    if event.tool_name == "run_shell_command":
        if code := re.search(_FAILED_COMMAND, text_at(result, "llmContent")):
            yield Action("failure", text=code.string[: code.start()].split("Output: ", 1)[-1])
        yield from shell.reads(text_at(sent, "command"), text_at(result, "llmContent"))
    elif table(result, "error"):
        return
    elif event.tool_name == "read_file":
        first, last = host.positive(sent.get("start_line")), host.positive(sent.get("end_line"))
        yield host.read_of(path, first, last)
    elif event.tool_name == "write_file":
        former = text_at(result, "returnDisplay", "originalContent")
        yield Action("edit", path, old=former, new=text_at(sent, "content"))
    elif event.tool_name == "replace":
        yield Action("edit", path, old=text_at(sent, "old_string"), new=text_at(sent, "new_string"))


def _file(name: str) -> Path:
    return host.folder_from("GEMINI_CLI_HOME", "~") / ".gemini" / name


def policy_file() -> Path:
    """One of our own, which lets our tools run without asking."""
    return _file("policies/thinkserver.toml")


GEMINI = Host(
    name="gemini",
    title="Gemini CLI",
    advice="For one project, use .gemini/settings.json.",
    entry_file=lambda: _file("settings.json"),
    other_files=lambda: [_file("mcp-server-enablement.json")],
    project_files=(".gemini/settings.json",),
    hooks_files=lambda: [_file("settings.json")],
    hooks=(
        Hook("start", "SessionStart"),
        Hook("prompt", "BeforeAgent"),
        Hook("tool", "BeforeTool"),
        Hook("work", "AfterTool", "^(read_file|replace|write_file|run_shell_command)$"),
        Hook("end", "AfterAgent"),
    ),
    ticks_in_a_second=1000,
    tool_prefix="mcp_",
    tool_separator="_",
    fresh_sources=("startup",),
    tells_of_compaction=False,
    drops_context_at_clear=True,
    read_event=_read_event,
    actions=_actions,
    with_arguments=lambda event, arguments: host.specific_output(event, tool_input=arguments),
)
