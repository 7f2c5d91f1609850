"""pi, which has extensions in place of hooks."""

from collections.abc import Mapping
from pathlib import Path

from thinkserver.hosts.host import Host, folder_from


class Pi(Host):
    title = "pi"
    advice = "It needs pi 0.99 or later."
    entry_extras: Mapping[str, str] = {"exposure": "direct"}

    def entry_file(self) -> Path:
        return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent") / "mcp.json"
