"""Claude Code."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from thinkserver.hosts import host
from thinkserver.hosts.host import Action, Document, Event, Hook, Host, table, text_at

_FAILED_COMMAND = re.compile(r"Exit code \d+\n")
_OUR_HOOK = r"thinkserver(\.exe)?[\W_]+(args\W+)?hook\b"
"""In a handler's JSON, whether it runs the command or calls the tool."""
_ASKED_BY = re.compile(rb'"requestSessionId":"([\w-]{1,64})"')
_READ_BYTES = 1024 * 1024
"""At each end of a transcript. They run to hundreds of megabytes."""

_parents: dict[str, str | None] = {}


def config_folder() -> Path:
    return host.folder_from("CLAUDE_CONFIG_DIR", "~/.claude")


def template(*fields: str) -> Document:
    """Claude Code fills it in, so that the server is sent these fields of an event alone."""
    event: Document = {}
    for field in ("hook_event_name", "session_id", "agent_id", "cwd", *fields):
        outer, _, inner = field.partition(".")
        event[outer] = {inner: f"${{{field}}}"} if inner else f"${{{field}}}"
    return event


def _sends(*fields: str) -> Document:
    return template("transcript_path", *fields)


def _read_event(sent: Document) -> Event:
    """A tool gets an object as its JSON text."""
    event = host.as_event(sent)
    if event.hook_event_name != "PreToolUse" and _is_answered_twice(event):
        return Event()
    if event.tool_input and isinstance(event.tool_input, str):
        event.tool_input = json.loads(event.tool_input)
    return event


def _is_answered_twice(event: Event) -> bool:
    """Whether this is the plugin, installed after `setup` had added a hook for the same event."""
    plugin = os.environ.get("CLAUDE_PLUGIN_ROOT")
    if not (plugin and Path(__file__).is_relative_to(Path(plugin).resolve())):
        return False
    try:
        hooks = table(json.loads((config_folder() / "settings.json").read_bytes()), "hooks")
    except (OSError, ValueError):
        return False
    return bool(re.search(_OUR_HOOK, json.dumps(hooks.get(event.hook_event_name))))


def _actions(event: Event) -> Iterator[Action]:
    sent, path = table(event.tool_input), text_at(event.tool_input, "file_path")
    if event.hook_event_name == "PostToolUseFailure":
        if event.tool_name == "Bash" and (code := _FAILED_COMMAND.match(event.error or "")):
            yield Action("failure", text=code.string[code.end() :])
    elif event.tool_name == "Read":
        first, count = host.positive(sent.get("offset")), host.positive(sent.get("limit"))
        yield host.read_of(path, first, (first or 1) + count - 1 if count else 0)
    elif event.tool_name == "Write":
        former = text_at(event.tool_response, "originalFile")
        yield Action("edit", path, old=former, new=text_at(sent, "content"))
    elif event.tool_name in ("Edit", "MultiEdit"):
        edits = sent.get("edits") or [sent]
        old = "\n".join(text_at(edit, "old_string") for edit in edits)
        new = "\n".join(text_at(edit, "new_string") for edit in edits)
        yield Action("edit", path, old=old, new=new)


def _forked_from(event: Event) -> str | None:
    """No event names a fork's parent. But once its first prompt has been taken, its transcript
    begins with its ancestors' turns, the nearest last, and each says which session asked for it."""
    own = event.session_id
    if event.agent_id or not (own and event.transcript_path):
        return None
    if own not in _parents and (named := _ASKED_BY.findall(_ends(Path(event.transcript_path)))):
        _parents[own] = next((it for it in map(bytes.decode, reversed(named)) if it != own), None)
    return _parents.get(own)


def _ends(transcript: Path) -> bytes:
    with suppress(OSError):
        if transcript.is_file():
            with transcript.open("rb") as file:
                beginning = file.read(_READ_BYTES)
                file.seek(max(len(beginning), os.fstat(file.fileno()).st_size - _READ_BYTES))
                return beginning + file.read(_READ_BYTES)
    return b""


_CALL = "tool_name", "tool_input"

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
        Hook("work", "PostToolUse", "Read|Edit|MultiEdit", _sends(*_CALL)),
        # After an edit this field is the whole file. After a write, only one of at most 10 MB.
        Hook("work", "PostToolUse", "Write", _sends(*_CALL, "tool_response.originalFile")),
        Hook("failure", "PostToolUseFailure", "Bash", _sends("tool_name", "error")),
        Hook("delegation", "SubagentStart", "", _sends()),
    ),
    read_event=_read_event,
    forked_from=_forked_from,
    first_folder=lambda event: os.environ.get("CLAUDE_PROJECT_DIR") or event.cwd,
    actions=_actions,
    size=lambda context: len(context.encode("utf-16-le")) // 2,  # as JavaScript counts characters
)

PLUGIN = replace(CLAUDE_CODE, entry_name="plugin:thinkserver:think")
