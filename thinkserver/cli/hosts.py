"""The entry that each MCP host wants, and the file that it goes in."""

import json
import sys
from typing import NamedTuple

_NAME = "thinkserver"


class _Host(NamedTuple):
    file: str
    """`{apps}` is the folder where desktop applications keep their settings."""
    key: str = "mcpServers"
    extra: tuple[tuple[str, str], ...] = ()
    advice: str = ""


_STDIO = (("type", "stdio"),)
_HOSTS = {
    "claude-desktop": _Host(
        "{apps}/Claude/claude_desktop_config.json",
        advice="It has no workspace, so all its chats share one project; name it with --project.",
    ),
    "claude-code": _Host(
        "~/.claude.json", extra=_STDIO, advice="For one project, use .mcp.json at its root."
    ),
    "vscode": _Host(
        "{apps}/Code/User/mcp.json", "servers", _STDIO, "For one workspace, use .vscode/mcp.json."
    ),
    "cursor": _Host(
        "~/.cursor/mcp.json", extra=_STDIO, advice="For one project, use .cursor/mcp.json."
    ),
    "codex": _Host("~/.codex/config.toml", "mcp_servers"),
    "gemini": _Host(
        "~/.gemini/settings.json", advice="For one project, use .gemini/settings.json."
    ),
    "pi": _Host(
        "~/.pi/agent/mcp.json", extra=(("exposure", "direct"),), advice="It needs pi 0.99 or later."
    ),
}
_APPLICATION_FOLDERS = {"darwin": "~/Library/Application Support", "win32": "%APPDATA%"}


def entry(host_name: str, command: list[str]) -> str:
    host = _HOSTS[host_name]
    fields = {"command": command[0], "args": command[1:], **dict(host.extra)}
    if host.file.endswith(".toml"):
        # A JSON string is a TOML string, as long as no surrogate pair is escaped.
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()
        ]
        return "\n".join([f"[{host.key}.{_NAME}]", *lines]) + "\n"
    return json.dumps({host.key: {_NAME: fields}}, indent=2) + "\n"


def destination(host_name: str, platform: str = sys.platform) -> str:
    host = _HOSTS[host_name]
    path = host.file.format(apps=_APPLICATION_FOLDERS.get(platform, "~/.config"))
    if platform == "win32":
        path = path.replace("~", "%USERPROFILE%").replace("/", "\\")
    return f"Merge this into {path} and restart the host. {host.advice}".rstrip()
