"""VS Code, which runs Copilot CLI's harness."""

from pathlib import Path

from thinkserver.hosts.copilot import Copilot
from thinkserver.hosts.host import applications_folder


class VSCode(Copilot):
    title = "VS Code"
    advice = "For one workspace, use .vscode/mcp.json."
    servers_key = "servers"

    def entry_file(self) -> Path:
        return applications_folder() / "Code/User/mcp.json"

    def hooks_file(self) -> Path:
        return Path.home() / ".copilot/hooks/thinkserver.json"
