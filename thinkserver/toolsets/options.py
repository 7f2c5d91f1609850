"""The choices that shape the toolsets."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

import msgspec

from thinkserver.hosts.names import TOOLS
from thinkserver.thinking import DEFAULT_WINDOW
from thinkserver.thinking.model.project import Project
from thinkserver.thinking.model.store_url import check_store_url
from thinkserver.thinking.projects.off_switch import OffSwitch

TOOL_NAMES = {
    "core": TOOLS,
    "reference": ("sequentialthinking",),
    "planning": ("sequentialthinking_tools", "get_thinking_history", "clear_thinking_history"),
    "stages": (
        "process_thought",
        "get_thinking_history",
        "get_thinking_status",
        "generate_summary",
        "clear_history",
        "export_session",
        "import_session",
        "sequential_think",
    ),
}
"""In order of precedence: of two tools with one name, the earlier set's is served."""
FILE_TOOLS = ("export_session", "import_session")

GuardMode = Literal["redact", "warn", "off"]
GUARD_MODES = get_args(GuardMode)
DEFAULT_MAX_BYTES = 51_200
DEFAULT_MAX_LINES = 2000


class Options(msgspec.Struct, frozen=True, kw_only=True):
    toolsets: tuple[str, ...]
    project: Project
    project_as_given: str | None = None
    """A stored project of this very name is the one meant, even if it reads as a path."""
    asks_host_for_project: bool = False
    """`project` is only where the process started, so a local host's word counts for more."""
    follows_agent: bool = False
    """No project was given, so a local agent that moves to another work tree takes it along."""
    storage_dir: Path | None = None
    store: str | None = None
    """The URL of a shared store, which takes the place of `storage_dir`. It may hold a password."""
    follows_choice: bool = False
    """A repository has the shared store that was chosen for it, as `storage_dir` remembers."""
    choices_dir: Path | None = None
    """It remembers that instead, where a repository could have brought `storage_dir` along."""
    turns_dir: Path | None = None
    """Where the turns that are being captured wait. None where none are."""
    off: bool = False
    """For this run, and in every repository."""
    off_switch: OffSwitch | None = None
    """None where one person's word does not count: in an app, or with logins."""
    window: int = DEFAULT_WINDOW
    guard: GuardMode = "redact"
    files_root: Path | None = None
    serves_file_tools: bool = True
    max_bytes: int = DEFAULT_MAX_BYTES
    max_lines: int = DEFAULT_MAX_LINES
    sources: dict[str, str] = {}
    """Where each setting came from, by the names of these fields."""

    def __post_init__(self) -> None:
        if self.guard not in GUARD_MODES:
            raise ValueError(f"guard must be one of {', '.join(GUARD_MODES)}")
        if self.window < 1:
            raise ValueError("max_history_size must be at least 1")
        if self.store is not None:
            check_store_url(self.store)

    def __repr__(self) -> str:
        shown = (name for name in self.__struct_fields__ if name != "store")
        return f"Options({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


def choose_toolsets(names: str | Iterable[str]) -> tuple[str, ...]:
    """From a list of names or a comma-separated one, either of which may say `all`."""
    listed = names.split(",") if isinstance(names, str) else names
    wanted = {name.strip().lower() for name in listed} - {""}
    if unknown := wanted - {*TOOL_NAMES, "all"}:
        choices = ", ".join(TOOL_NAMES)
        raise ValueError(f"unknown toolset {min(unknown)!r}; choose from {choices} or all")
    return tuple(name for name in TOOL_NAMES if wanted & {name, "all"})
