"""Every host that thinkserver can be set up in. Those with no hooks of their own are all here."""

import sys
from pathlib import Path

from msgspec.structs import replace

from thinkserver.hosts.claude_code import CLAUDE_CODE
from thinkserver.hosts.codex import CODEX
from thinkserver.hosts.copilot import COPILOT
from thinkserver.hosts.cursor import CURSOR
from thinkserver.hosts.gemini import GEMINI
from thinkserver.hosts.host import Host, applications_folder, folder_from


def _claude_desktops_file() -> Path:
    folder = applications_folder()
    if sys.platform == "win32":  # an MSIX install sees a private copy of that folder
        packages = folder_from("LOCALAPPDATA", "~/AppData/Local") / "Packages"
        private = packages.glob("Claude_*/LocalCache/Roaming/Claude")
        folder = min((each.parent for each in private), default=folder)
    return folder / "Claude/claude_desktop_config.json"


VS_CODES_OWN_LIST = replace(
    COPILOT,
    advice="For one workspace, use .vscode/mcp.json.",
    entry_file=lambda: applications_folder() / "Code/User/mcp.json",
    servers_key="servers",
)
"""The editor still forwards it to the harness, and a workspace's list has this form."""

HOSTS = {
    "claude-desktop": Host(
        name="claude-desktop",
        title="Claude Desktop",
        advice="It has no workspace, so all its chats share one project; name it with --project.",
        entry_file=_claude_desktops_file,
    ),
    "claude-code": CLAUDE_CODE,
    "vscode": replace(
        COPILOT,
        title="VS Code",
        other_files=lambda: [*COPILOT.other_files(), VS_CODES_OWN_LIST.entry_file()],
        project_files=(".vscode/mcp.json",),
    ),
    "cursor": CURSOR,
    "codex": CODEX,
    "copilot": COPILOT,
    "gemini": GEMINI,
    "pi": Host(
        name="pi",
        title="pi",
        advice="It needs pi 0.99 or later.",
        entry_file=lambda: folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent") / "mcp.json",
        entry_extras={"exposure": "direct"},
    ),
}
