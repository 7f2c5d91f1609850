"""Codex. It names the conversation in each call, edits with a patch, and reads by shell."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from thinkserver.hosts import shell
from thinkserver.hosts.host import Action, Event, Hook, Host, folder_from, text_at
from thinkserver.thinking.text.patterns import deferred

_HEADER = deferred(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+))?")


def edits(patch: str) -> Iterator[Action]:
    _, *parts = _HEADER.split(patch)
    for path, moved_to, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        old, new = (
            "\n".join(line[1:] for line in body.split("\n") if line.startswith((" ", sign)))
            for sign in "-+"
        )
        yield Action("edit", (moved_to or path).strip(), old=old, new=new)


def _actions(event: Event) -> Iterable[Action]:
    """No event has a command's exit code, so none counts as a failure."""
    command = text_at(event.tool_input, "command")
    if event.tool_name == "apply_patch" and str(event.tool_response).startswith("Exit code: 0"):
        return edits(command)
    return shell.reads(command, str(event.tool_response)) if event.tool_name == "Bash" else ()


def _file(name: str) -> Path:
    return folder_from("CODEX_HOME", "~/.codex") / name


CODEX = Host(
    name="codex",
    title="Codex",
    next_step="Restart it, and trust the hooks under /hooks: it runs none until you do.",
    entry_file=lambda: _file("config.toml"),
    servers_key="mcp_servers",
    # Its servers get only a few variables, and those that are named here.
    entry_extras={"env_vars": ["THINKSERVER_OFF"]},
    project_files=(".codex/config.toml",),
    hooks_files=lambda: [_file("hooks.json"), _file("config.toml")],  # it warns if both have some
    hooks=(
        Hook("start", "SessionStart"),
        Hook("prompt", "UserPromptSubmit"),
        Hook("work", "PostToolUse", "apply_patch|Bash"),
        Hook("end", "Stop"),
        Hook("delegation", "SubagentStart"),
    ),
    conversation=lambda event: event.agent_id or event.session_id,  # a call's `threadId`
    actions=_actions,
)
