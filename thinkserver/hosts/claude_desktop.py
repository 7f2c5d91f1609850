"""Claude Desktop, which has no hooks."""

import sys
from pathlib import Path

from thinkserver.hosts.host import Host, applications_folder, folder_from


class ClaudeDesktop(Host):
    title = "Claude Desktop"
    advice = "It has no workspace, so all its chats share one project; name it with --project."

    def entry_file(self) -> Path:
        folder = applications_folder()
        if sys.platform == "win32":  # an MSIX install sees a private copy of that folder
            packages = folder_from("LOCALAPPDATA", "~/AppData/Local") / "Packages"
            private = packages.glob("Claude_*/LocalCache/Roaming/Claude")
            folder = min((each.parent for each in private), default=folder)
        return folder / "Claude/claude_desktop_config.json"
