"""Cursor. No hook of its follows a compaction or a resumption, or can speak to a sub-agent."""

import re
from collections.abc import Iterator
from pathlib import Path

from thinkserver.hosts.host import Action, Document, Event, Hook, Host, as_event, text_at
from thinkserver.hosts.names import TOOLS


def _read_event(sent: Document) -> Event:
    """A user's hooks run in ~/.cursor, so the folder is the workspace's first root."""
    root = next(iter(sent.get("workspace_roots") or ()), "")
    has_run = sent.get("failure_type") == "error" and not sent.get("is_interrupt")
    renamed = {
        "cwd": re.sub(r"^/(?=[A-Za-z]:)", "", root) or None,  # on Windows it comes as /c:/…
        "last_assistant_message": sent.get("text"),
        "session_id": sent.get("conversation_id") or sent.get("session_id"),
        "error": sent.get("error_message") if has_run else None,
    }
    return as_event(sent | renamed)


def _actions(event: Event) -> Iterator[Action]:
    path = text_at(event.tool_input, "file_path")
    if event.hook_event_name == "postToolUseFailure":
        if event.tool_name == "Shell" and event.error:
            yield Action("failure", text=event.error)
    elif event.tool_name == "Read":
        yield Action("read", path)
    elif event.tool_name == "Write":
        # Any edit comes as the whole new file, of which most lines are other decisions'.
        yield Action("edit", path)


CURSOR = Host(
    name="cursor",
    title="Cursor",
    advice="For one project, use .cursor/mcp.json.",
    entry_file=lambda: Path.home() / ".cursor/mcp.json",
    entry_extras={"type": "stdio"},
    project_files=(".cursor/mcp.json",),
    hooks_files=lambda: [Path.home() / ".cursor/hooks.json"],
    hooks=(
        Hook("start", "sessionStart"),
        Hook("prompt", "beforeSubmitPrompt"),
        Hook("tool", "preToolUse", f"^MCP:({'|'.join(TOOLS)})$"),  # with no server's name
        Hook("work", "postToolUse", "^(Read|Write)$"),
        Hook("failure", "postToolUseFailure", "^Shell$"),
        Hook("end", "afterAgentResponse"),
    ),
    hooks_preamble={"version": 1},
    groups_handlers=False,
    tool_separator=":",
    fresh_sources=(None,),
    read_event=_read_event,
    conversation=lambda event: event.session_id,
    actions=_actions,
    with_context=lambda event, context, notice: {"additional_context": context},
    with_arguments=lambda event, arguments: {"updated_input": arguments},
)
