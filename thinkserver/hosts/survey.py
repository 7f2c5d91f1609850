"""What a host's settings already hold, of ours and of other thinking servers."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from thinkserver.hosts import settings_files
from thinkserver.hosts.handlers import (
    always_succeeds,
    handlers,
    hook_command,
    is_chained,
    is_ours,
    words,
)
from thinkserver.hosts.hook_lists import triggers_of
from thinkserver.hosts.host import Document, Here, Host, Trigger, listed, table, text_at
from thinkserver.hosts.launchers import after_program
from thinkserver.hosts.names import ENTRY_NAME, TEAM_ENTRY_NAME
from thinkserver.hosts.settings_files import SettingsError
from thinkserver.thinking.model.store_url import LOCAL, STORE_VARIABLE
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import project_around, working_directory

_THINKING_SERVER = re.compile(r"sequential[-_ ]?think|thinkserver|^think(ing)?$", re.IGNORECASE)


class Survey:
    """A file of the user's that cannot be read counts as empty, and is named in `unreadable`."""

    def __init__(self, host: Host, folder: Path | None = None) -> None:
        """What applies in `folder`, by default the working directory."""
        self._host = host
        self._folder = folder
        self._read = cache(self._read_anew)
        self._errors: dict[Path, SettingsError] = {}

    @property
    def unreadable(self) -> dict[Path, SettingsError]:
        paths = [self._host.entry_file(), *self._host.hooks_files()]
        return {it: self._errors[it] for it in paths if not self._read(it) and it in self._errors}

    @cached_property
    def here(self) -> Here:
        folder = self._folder or working_directory().resolve()
        project = project_around(folder)
        root = project.folder or folder
        folders = [it for it in (*reversed(folder.parents), folder) if it.is_relative_to(root)]
        return Here(folders, Path(checkout.inspect(project).main or root), self._read)

    def own_entry(self) -> Document:
        """The one that `setup` keeps."""
        entry = table(self._user_wide(), ENTRY_NAME)
        return entry if "command" in entry else {}

    def entry(self) -> Document:
        """The one of our name that applies here, or failing that any that starts thinkserver."""
        servers = self.servers()
        candidates = (table(servers, name) for name in (ENTRY_NAME, *servers))
        found = (each for each in candidates if after_program(words(each)) is not None)
        return next(found, self.own_entry())

    def servers(self) -> Document:
        return self._user_wide() | self._host.local_servers(self.here)

    def has_plugin(self, *, only_here: bool = False) -> bool:
        """Whether ours is enabled for the user, or with `only_here`, in this repository."""
        hooks = self._read(self._host.hooks_file())
        settings = self._host.settings_here(self.here) if only_here else hooks
        return any(map(_is_our_plugin, self._host.plugins(settings)))

    def hooks(self) -> list[Trigger]:
        """The triggers that have a hook of ours, in a form that `setup` would leave as it is."""
        found = {
            trigger
            for event, item, handler in self._our_hooks()
            for trigger in triggers_of(item, event, self._host)
            if self._is_current(trigger, handler)
        }
        return [trigger for trigger in self._host.events if trigger in found]

    def our_handlers(self) -> list[Any]:
        """With those in which the user has chained ours."""
        return [handler for _, _, handler in self._our_hooks()]

    def chained_lines(self) -> list[str]:
        return list(
            dict.fromkeys(" ".join(words(it)) for it in self.our_handlers() if is_chained(it))
        )

    def misplaced_hooks(self) -> list[Path]:
        """The files with hooks of ours that `setup` would move."""
        others = set(self._host.hooks_files()) - {self._host.hooks_file()}
        return [it for it in others if any(is_ours(h, self._host) for *_, h in self._hooks_in(it))]

    def stores_for_all(self) -> dict[str | None, str]:
        """The shared store that each user-wide entry names, and under None that of a hook."""
        found: dict[str | None, str] = {}
        for name, entry in self._user_wide().items():
            if after_program(words(entry)) is not None:
                found[name] = _store_in(words(entry), entry)
        for handler in self.our_handlers():
            if command := hook_command(handler):
                found[None] = found.get(None) or _store_in(command, handler)
        return {name: store for name, store in found.items() if store not in ("", LOCAL)}

    def switches(self) -> list[str]:
        """Each setting that turns the server, its tools or its hooks off here."""
        return list(self._host.switches(self.here, self.our_handlers()))

    def other_thinking_servers(self) -> list[str]:
        servers = self.servers()
        for folder in self.here.folders:  # several hosts read a project's own list from there
            servers = table(self._read(folder / ".mcp.json"), "mcpServers") | servers
        found = [
            f'the server "{name}"'
            for name, entry in servers.items()
            if name not in (ENTRY_NAME, TEAM_ENTRY_NAME)
            and any(map(_THINKING_SERVER.search, [name, *words(entry)]))
        ]
        plugins = self._host.plugins(self._host.settings_here(self.here))
        others = (it for it in plugins if _THINKING_SERVER.search(it) and not _is_our_plugin(it))
        return found + [f'the plugin "{name}"' for name in others]

    def _user_wide(self) -> Document:
        return self._host.servers(self._read(self._host.entry_file()))

    def _our_hooks(self) -> Iterator[tuple[str, Any, Any]]:
        for path in self._host.hooks_files():
            for event, item, handler in self._hooks_in(path):
                is_local = self._host.entry_name == ENTRY_NAME
                if is_ours(handler, self._host) or (is_local and is_chained(handler)):
                    yield event, item, handler

    def _hooks_in(self, path: Path) -> Iterator[tuple[str, Any, Any]]:
        for event, items in table(self._read(path), "hooks").items():
            yield from ((event, item, it) for item in listed(items) for it in handlers(item))

    def _is_current(self, trigger: Trigger, handler: Document) -> bool:
        served = self._host.served_handler(trigger)
        if "input" in handler:
            return served is not None and handler["input"] == served["input"]
        return is_chained(handler) or always_succeeds(handler) or ("args" in handler and not served)

    def _read_anew(self, path: Path) -> Document:
        try:
            return settings_files.read(path).document
        except SettingsError as error:
            self._errors[path] = error
            return {}


def flag_in(command: list[str], flag: str) -> str | None:
    """Its last value."""
    for word, following in reversed(list(pairwise([*command, ""]))):
        name, equals, value = word.partition("=")
        if name == flag:
            return (value if equals else following).strip()
    return None


def _store_in(command: list[str], runnable: object) -> str:
    """As a flag, as a variable before the program, or in `env`."""
    given = flag_in(command, "--store") or flag_in(command, STORE_VARIABLE)
    return given or text_at(runnable, "env", STORE_VARIABLE).strip()


def _is_our_plugin(name: str) -> bool:
    return name.partition("@")[0] == ENTRY_NAME
