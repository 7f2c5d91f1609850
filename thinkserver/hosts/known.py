"""Every host that thinkserver can be set up in."""

from thinkserver.hosts.claude_code import ClaudeCode
from thinkserver.hosts.claude_desktop import ClaudeDesktop
from thinkserver.hosts.codex import Codex
from thinkserver.hosts.copilot import Copilot
from thinkserver.hosts.cursor import Cursor
from thinkserver.hosts.gemini import Gemini
from thinkserver.hosts.host import Host
from thinkserver.hosts.pi import Pi
from thinkserver.hosts.vscode import EditorsOwnList, VSCode

HOSTS: dict[str, Host] = {
    "claude-desktop": ClaudeDesktop(),
    "claude-code": ClaudeCode(),
    "vscode": VSCode(),
    "cursor": Cursor(),
    "codex": Codex(),
    "copilot": Copilot(),
    "gemini": Gemini(),
    "pi": Pi(),
}

FOR_PASTING = HOSTS | {"vscode": EditorsOwnList()}
"""What `config` prints may go into .vscode/mcp.json, which has the editor's own form."""
