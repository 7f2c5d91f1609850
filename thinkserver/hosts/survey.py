"""What a host's settings already hold, of ours and of other thinking servers."""

import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from thinkserver.hosts import settings_files, shell
from thinkserver.hosts.host import Document, Host, Trigger, table
from thinkserver.hosts.names import ENTRY_NAME, HOOK_TOOL, TEAM_ENTRY_NAME
from thinkserver.hosts.settings_files import SettingsError
from thinkserver.store_url import LOCAL, STORE_VARIABLE

_OUR_PROGRAM = re.compile(r"(^|[\\/])thinkserver(\.exe)?$", re.IGNORECASE)
_THINKING_SERVER = re.compile(r"sequential[-_ ]?think|thinkserver|^think(ing)?$", re.IGNORECASE)


class Survey:
    """A file that cannot be read counts as empty, and is named in `unreadable`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.unreadable: dict[Path, SettingsError] = {}
        self._entries = self._read(host.entry_file())
        self._hooks = self._read(host.hooks_file())

    def entry(self) -> Document:
        """The one that `setup` keeps, or failing that any that starts thinkserver."""
        servers = self._host.servers(self._entries)
        candidates = (table(servers, name) for name in (ENTRY_NAME, *servers))
        return next((each for each in candidates if after_program(words(each)) is not None), {})

    def own_environment(self) -> Document:
        return table(self._entries, self._host.servers_key, ENTRY_NAME, "env")

    def hooks(self) -> list[Trigger]:
        """The triggers that have a hook of ours, in the form that `setup` gives it today."""
        return [
            trigger
            for trigger, event in self._host.events.items()
            if any(self._is_current(trigger, handler) for handler in self._our_handlers(event))
        ]

    def our_handlers(self) -> list[Any]:
        events = dict.fromkeys(self._host.events.values())
        return [handler for event in events for handler in self._our_handlers(event)]

    def stores_for_all(self) -> dict[str | None, str]:
        """The shared store that each user-wide entry names, and under None that of a hook."""
        found: dict[str | None, str] = {}
        for name, entry in table(self._entries, self._host.servers_key).items():
            if after_program(words(entry)) is not None:
                found[name] = _store_in(words(entry), entry)
        for handler in self.our_handlers():
            if command := hook_command(handler):
                found[None] = found.get(None) or _store_in(command, handler)
        return {name: store for name, store in found.items() if store not in ("", LOCAL)}

    def hooks_are_disabled(self) -> bool:
        return bool(self._hooks.get("disableAllHooks"))

    def other_thinking_servers(self) -> list[str]:
        servers = self._host.servers(self._entries)
        with suppress(SettingsError):  # several hosts read a project's own list from there
            servers |= table(settings_files.read(Path(".mcp.json")).document, "mcpServers")
        found = [
            f'the server "{name}"'
            for name, entry in servers.items()
            if name not in (ENTRY_NAME, TEAM_ENTRY_NAME)
            and any(map(_THINKING_SERVER.search, [name, *words(entry)]))
        ]
        plugins = filter(_THINKING_SERVER.search, self._host.plugins(self._hooks))
        return found + [f'the plugin "{name}"' for name in plugins]

    def _our_handlers(self, event: str) -> list[Any]:
        items = _listed(table(self._hooks, "hooks").get(event))
        return [handler for item in items for handler in handlers(item) if is_ours(handler)]

    def _is_current(self, trigger: Trigger, handler: Document) -> bool:
        served = self._host.served_handler(trigger)
        return handler.get("input") == served["input"] if served else bool(hook_command(handler))

    def _read(self, path: Path) -> Document:
        try:
            return settings_files.read(path).document
        except SettingsError as error:
            self.unreadable[path] = error
            return {}


def words(runnable: object) -> list[str]:
    """The command and arguments of an entry or a handler."""
    fields = table(runnable)
    return [str(word) for word in (fields.get("command", ""), *_listed(fields.get("args")))]


def after_program(command: list[str]) -> list[str] | None:
    """What thinkserver is given, if the command starts it, directly or through another program."""
    for index, word in enumerate(command):
        is_a_flags_value = index > 0 and command[index - 1].startswith("--")
        if _OUR_PROGRAM.search(word) and not is_a_flags_value:
            return command[index + 1 :]
    return None


def handlers(item: object) -> list[Any]:
    """An item of an event's list is a handler, or a group of them."""
    return _listed(table(item).get("hooks", [item]))


def is_ours(handler: object) -> bool:
    server, tool = table(handler).get("server"), table(handler).get("tool")
    is_served = server in (ENTRY_NAME, TEAM_ENTRY_NAME) and tool == HOOK_TOOL
    return is_served or bool(hook_command(handler))


def hook_command(handler: object) -> list[str] | None:
    """The handler's command, if that is `thinkserver hook`."""
    command = words(handler)
    if len(command) == 1:
        command = shell.split(command[0])
    return command if (after_program(command) or [])[:1] == ["hook"] else None


def _store_in(command: list[str], runnable: object) -> str:
    """As a flag, as a variable before the program, or in `env`."""
    for word, following in reversed(list(pairwise([*command, ""]))):
        name, equals, value = word.partition("=")
        if name == "--store" or (equals and name == STORE_VARIABLE):
            return (value if equals else following).strip()
    return str(table(runnable, "env").get(STORE_VARIABLE) or "").strip()


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
