"""VS Code, which runs Copilot CLI's harness and reads its files.

The editor's own list of servers is deprecated, and still forwarded to that harness. An entry that
is there already stays there, since its `${input:…}`, `envFile` and the like work nowhere else.
"""

import os
from pathlib import Path

from thinkserver.hosts.copilot import Copilot
from thinkserver.hosts.host import Document, Here, applications_folder, table
from thinkserver.hosts.names import ENTRY_NAME


class EditorsOwnList(Copilot):
    title = "VS Code"
    advice = "For one workspace, use .vscode/mcp.json."
    servers_key = "servers"
    project_file = ".vscode/mcp.json"

    def entry_file(self) -> Path:
        return applications_folder() / "Code/User/mcp.json"

    def hooks_file(self) -> Path:
        return Path.home() / ".copilot/hooks/thinkserver.json"


class VSCode(Copilot):
    title = "VS Code"

    @property
    def servers_key(self) -> str:  # type: ignore[override]
        return _in_use().servers_key

    def entry_file(self) -> Path:
        return _in_use().entry_file()

    def hooks_file(self) -> Path:
        return _in_use().hooks_file()

    def local_servers(self, here: Here) -> Document:
        return EditorsOwnList().local_servers(here)


def _in_use() -> Copilot:
    editor = EditorsOwnList()
    if not os.path.lexists(editor.entry_file()):  # most users are spared the reading of settings
        return Copilot()
    from thinkserver.hosts.settings_files import document_at

    has_entry = table(document_at(editor.entry_file()), editor.servers_key, ENTRY_NAME)
    return editor if has_entry else Copilot()
