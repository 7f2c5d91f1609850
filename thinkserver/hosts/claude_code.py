"""Claude Code."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from thinkserver.hosts import host, shell
from thinkserver.hosts.host import Action, Document, Event, Hook, Host, listed, table, text_at
from thinkserver.lenient import json_text

_FAILED_COMMAND = r"Exit code \d+\n"
_OUR_HOOK = r"thinkserver(\.exe)?[\W_]+(args\W+)?hook\b"
"""In a handler as Python prints it, whether it runs the command or calls the tool."""
_ASKED_BY = rb'"requestSessionId":"([\w-]{1,64})"'
_ANSWERED = b'"type":"assistant"'
_DECLINED = "the user said:\n"
_parents: dict[str, str | None] = {}


def config_folder() -> Path:
    return host.folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def template(*fields: str) -> Document:
    """Claude Code fills it in, so that the server is sent these fields of an event alone."""
    event: Document = {}
    for field in ("hook_event_name", "session_id", "agent_id", "cwd", *fields):
        outer, _, inner = field.partition(".")
        event[outer] = table(event, outer) | {inner: f"${{{field}}}"} if inner else f"${{{field}}}"
    return event


def _sends(*fields: str) -> Document:
    return template("transcript_path", *fields)


def _read_event(sent: Document) -> Event:
    """A tool gets an object as its JSON text."""
    event = host.as_event(sent)
    is_ours = (event.tool_name or "").startswith("mcp__")
    if not is_ours and _is_answered_twice(event):
        return Event()
    event.tool_input = _decoded(event.tool_input)
    return event


def _decoded(value: object) -> object:
    return json_text.decode(value.encode()) if value and isinstance(value, str) else value


def _is_answered_twice(event: Event) -> bool:
    """Whether this is the plugin, installed after `setup` had added a hook for the same event."""
    plugin = os.environ.get("CLAUDE_PLUGIN_ROOT")
    if not (plugin and Path(__file__).is_relative_to(Path(plugin).resolve())):
        return False
    try:
        hooks = table(json_text.decode((config_folder() / "settings.json").read_bytes()), "hooks")
    except (OSError, msgspec.DecodeError):
        return False
    return bool(re.search(_OUR_HOOK, str(hooks.get(event.hook_event_name))))


def _actions(event: Event) -> Iterator[Action]:
    sent = table(event.tool_input)
    match event.hook_event_name, event.tool_name:
        case "PostToolBatch", _ if _DECLINED.strip() in str(event.tool_calls):
            for call in listed(_decoded(event.tool_calls)):
                yield from declined(text_at(call, "tool_response"))
        case "PreToolUse", "ExitPlanMode":
            yield Action("offer", text=text_at(sent, "plan"))
        case _, "Bash":
            yield from _of_command(event, text_at(sent, "command"))
        case "PostToolUse", tool:
            yield from _of_tool(tool, sent, event.tool_response)


def declined(result: str) -> Iterator[Action]:
    before, found, words = result.partition(_DECLINED)
    if found and before.startswith(("The user doesn't", "The user does not")) and len(before) < 400:
        yield Action("declined", text=words)


def _of_command(event: Event, command: str) -> Iterator[Action]:
    reported = table(_decoded(table(event.tool_response).get("bashEditDiff")))
    for file in () if shell.moves_the_tree(command) else listed(reported.get("files")):
        yield host.edit_of(text_at(file, "filePath"), table(file).get("hunks"))
    yield Action("shell", text=command)
    if event.hook_event_name == "PostToolUse":
        yield from shell.reads(command, text_at(event.tool_response, "stdout"))
    elif code := re.match(_FAILED_COMMAND, event.error or ""):
        yield Action("failure", text=code.string[code.end() :])


def _of_tool(tool: str | None, sent: Document, result: object) -> Iterator[Action]:
    path = text_at(sent, "file_path")
    if tool == "Read":
        first, count = host.positive(sent.get("offset")), host.positive(sent.get("limit"))
        yield host.read_of(path, first, (first or 1) + count - 1 if count else 0)
    elif tool == "Write":
        yield Action(
            "edit", path, old=text_at(result, "originalFile"), new=text_at(sent, "content")
        )
    elif tool in ("Edit", "MultiEdit"):
        edits = listed(sent.get("edits")) or [sent]
        old = "\n".join(text_at(edit, "old_string") for edit in edits)
        new = "\n".join(text_at(edit, "new_string") for edit in edits)
        yield Action("edit", path, old=old, new=new)
    elif tool == "NotebookEdit":
        old, new = text_at(result, "old_source"), text_at(sent, "new_source")
        yield Action("edit", text_at(sent, "notebook_path"), old=f"{old}\n", new=f"{new}\n")
    elif tool == "ExitPlanMode":
        yield Action("plan", text=text_at(result, "plan") or text_at(sent, "plan"))
    elif tool == "AskUserQuestion":
        for question, answer in (table(sent, "answers") or table(result, "answers")).items():
            yield Action("choice", text=str(answer), asked=question)


def _forked_from(event: Event) -> str | None:
    """No event names a fork's parent. But once its first prompt has been taken, its transcript
    begins with its ancestors' turns, the nearest last, and each says which session asked for it."""
    own = event.session_id
    if event.agent_id or not (own and event.transcript_path):
        return None
    if own not in _parents:
        turns = host.ends_of(event.transcript_path)
        named = map(bytes.decode, reversed(re.findall(_ASKED_BY, turns)))
        if (parent := next((it for it in named if it != own), None)) or _ANSWERED in turns:
            _parents[own] = parent
    return _parents.get(own)


_CALL = "tool_name", "tool_input"
_RESULTS = [f"tool_response.{it}" for it in ("stdout", "bashEditDiff", "old_source", "plan")]

CLAUDE_CODE = Host(
    name="claude-code",
    title="Claude Code",
    advice="For one project, use .mcp.json at its root.",
    entry_file=lambda: host.folder_from("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
    entry_extras={"type": "stdio"},
    project_files=(".mcp.json", ".claude/settings.json", ".claude/settings.local.json"),
    hooks_files=lambda: [config_folder() / "settings.json"],
    hooks=(
        Hook("start", "SessionStart", "startup|resume"),  # no server is connected yet
        Hook("renewal", "SessionStart", "compact|clear", _sends("source")),
        Hook("prompt", "UserPromptSubmit", "", _sends("prompt")),
        Hook("tool", "PreToolUse", "", _sends(*_CALL)),
        Hook("before", "PreToolUse", "Bash|ExitPlanMode", _sends(*_CALL)),
        Hook("work", "PostToolUse", "Read|Edit|MultiEdit|AskUserQuestion", _sends(*_CALL)),
        # After an edit this field is the whole file. After a write, only one of at most 10 MB.
        Hook("work", "PostToolUse", "Write", _sends(*_CALL, "tool_response.originalFile")),
        Hook("work", "PostToolUse", "Bash|NotebookEdit|ExitPlanMode", _sends(*_CALL, *_RESULTS)),
        Hook("failure", "PostToolUseFailure", "Bash", _sends(*_CALL, "error")),
        Hook("batch", "PostToolBatch", "", _sends("tool_calls")),
        Hook("end", "Stop", "", _sends("last_assistant_message")),
        Hook("delegation", "SubagentStart", "", _sends()),
    ),
    read_event=_read_event,
    forked_from=_forked_from,
    first_folder=lambda event: os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd,
    actions=_actions,
    size=lambda context: len(context.encode("utf-16-le")) // 2,  # as JavaScript counts characters
)

PLUGIN = replace(CLAUDE_CODE, entry_name="plugin:thinkserver:think")
