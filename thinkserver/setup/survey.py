"""What a host's settings already hold, of ours and of other thinking servers."""

import re
from functools import cache, cached_property
from pathlib import Path

from thinkserver.hosts.host import Document, Host, listed, table, text_at
from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.setup import settings_files
from thinkserver.setup.commands import after_program, flag_in, words
from thinkserver.setup.hook_lists import all_handlers, is_chained, is_ours
from thinkserver.thinking.model.store_url import LOCAL, STORE_VARIABLE
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import project_around, working_directory

TEAM_ENTRY_NAME = "thinkserver-team"
"""A server at a URL. Under the other name, user-wide hooks would send it the text of each edit."""
SET_UP_FOR = "setUpFor"
"""Copilot CLI and VS Code read the same files, so their file of hooks says which were set up."""

_THINKING_SERVER = re.compile(r"sequential[-_ ]?think|thinkserver|^think(ing)?$", re.IGNORECASE)


class Survey:
    """As they apply in `folder`, by default this one. A file that cannot be read is empty."""

    def __init__(self, host: Host, folder: Path | None = None) -> None:
        self.host, self._folder, self.read = host, folder, cache(settings_files.document_at)

    @cached_property
    def folders(self) -> list[Path]:
        """From the work tree's root down."""
        folder = self._folder or working_directory().resolve()
        root = project_around(folder).folder or folder
        return [it for it in (*reversed(folder.parents), folder) if it.is_relative_to(root)]

    @cached_property
    def main_folder(self) -> Path:
        """The root of the repository's main work tree."""
        return Path(checkout.inspect(project_around(self.folders[0])).main or self.folders[0])

    @cached_property
    def user_wide(self) -> list[tuple[Path, Document]]:
        paths = [self.host.entry_file(), *self.host.hooks_files(), *self.host.other_files()]
        return [(path, self.read(path)) for path in dict.fromkeys(paths)]

    @cached_property
    def layers(self) -> list[tuple[Path, Document]]:
        """All the settings, each with its file. Each overrides those before it."""
        paths = [folder / name for folder in self.folders for name in self.host.project_files]
        local = [(path, self.read(path)) for path in paths if path not in dict(self.user_wide)]
        file, document = self.user_wide[0]
        of_project = table(document, "projects", self.main_folder.as_posix())
        return [*self.user_wide, *local, (file, of_project)]

    def servers(self, *, user_wide: bool = False) -> Document:
        """By name. VS Code's own lists have another key."""
        return self._merged(self.host.servers_key, "servers", user_wide=user_wide)

    def own_entry(self) -> Document:
        """The one that `setup` keeps."""
        entry = table(self.read(self.host.entry_file()), self.host.servers_key, ENTRY_NAME)
        return entry if "command" in entry else {}

    def entry(self) -> Document:
        """The one that `setup` keeps, or failing that any that starts thinkserver here."""
        others = (it for it in self.servers().values() if after_program(words(it)) is not None)
        return self.own_entry() or next(others, {})

    def leak(self) -> str | None:
        """Says so if a user-wide entry names a shared store."""
        for name, entry in self.servers(user_wide=True).items():
            store = flag_in(words(entry), "--store") or text_at(entry, "env", STORE_VARIABLE)
            if store.strip() not in ("", LOCAL) and after_program(words(entry)) is not None:
                return (
                    f'the server "{name}" sends every repository to a shared store. Take that out'
                    " of its entry, and run `setup --store` in each repository that belongs there"
                )
        return None

    def has_plugin(self, *, user_wide: bool = False) -> bool:
        enabled = self._merged("enabledPlugins", user_wide=user_wide)
        ours = (on and name.startswith(f"{ENTRY_NAME}@") for name, on in enabled.items())
        return self.host.name == "claude-code" and any(ours)

    def handlers(self) -> list[Document]:
        """Ours, with those in which the user has chained ours."""
        found = (it for path in self.host.hooks_files() for it in all_handlers(self.read(path)))
        return [it for it in found if is_ours(it, self.host) or is_chained(it)]

    def hooks_file(self) -> Path:
        """Ours stay where they are, and otherwise go where the user's are."""

        def rank(path: Path) -> tuple[bool, bool]:
            found = all_handlers(self.read(path))
            return any(it in found for it in self.handlers()), bool(found)

        return max(self.host.hooks_files(), key=rank)

    def set_up_for(self) -> set[str]:
        return {str(it) for _, each in self.user_wide for it in listed(each.get(SET_UP_FOR))}

    def other_thinking_servers(self) -> list[str]:
        servers = self.servers()
        for folder in self.folders:  # several hosts read a project's own list from there
            servers = table(self.read(folder / ".mcp.json"), "mcpServers") | servers
        found = [
            f'the server "{name}"'
            for name, entry in servers.items()
            if name not in (ENTRY_NAME, TEAM_ENTRY_NAME)
            and any(map(_THINKING_SERVER.search, [name, *words(entry)]))
        ]
        plugins = (name for name, is_on in self._merged("enabledPlugins").items() if is_on)
        others = filter(_THINKING_SERVER.search, plugins)
        return found + [
            f'the plugin "{name}"' for name in others if not name.startswith(ENTRY_NAME)
        ]

    def _merged(self, *keys: str, user_wide: bool = False) -> Document:
        layers = self.user_wide if user_wide else self.layers
        tables = (table(document, key) for _, document in layers for key in keys)
        return {name: value for each in tables for name, value in each.items()}
