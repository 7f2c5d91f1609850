"""Copilot CLI and VS Code read the same files, so the file of hooks says which were set up."""

from thinkserver.hosts.copilot import Copilot
from thinkserver.hosts.host import Host, listed
from thinkserver.hosts.known import HOSTS
from thinkserver.hosts.names import SET_UP_FOR
from thinkserver.hosts.settings_files import document_at
from thinkserver.hosts.survey import Survey


def set_up_for(host: Host) -> list[str]:
    """The names under which its files were set up. Hooks that name none are VS Code's."""
    if not isinstance(host, Copilot):
        return []
    named = listed(document_at(host.hooks_file()).get(SET_UP_FOR))
    known = [name for name in HOSTS if name in named]
    return known or ["vscode"] * bool(Survey(host).our_handlers())


def joined_by(name: str) -> list[str]:
    host = HOSTS[name]
    return sorted({name, *set_up_for(host)}) if isinstance(host, Copilot) else []
