"""Bring a host's settings to a wanted state: our entry, our hooks and the rules for our tools.

Adding, updating and removing are one operation, since removal wants nothing. Our entry is known
by its name, a hook by what it runs, and a rule by its tool. Everything else is left as it is.
"""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from thinkserver.hosts import replacing, settings_files
from thinkserver.hosts.found_empty import FoundEmpty, Place
from thinkserver.hosts.handlers import handlers, is_ours
from thinkserver.hosts.hook_lists import HookLists
from thinkserver.hosts.host import Document, Host, Trigger, listed, table
from thinkserver.hosts.names import ENTRY_NAME, SET_UP_FOR, TOOLS
from thinkserver.hosts.settings_files import SettingsError, SettingsFile
from thinkserver.thinking.model.store_url import STORE_VARIABLE
from thinkserver.thinking.projects import programs

_COMMAND_TIMEOUT_SECONDS = 60
_ATTEMPTS = 20


class Wanted(NamedTuple):
    server: list[str]
    """The command of the entry."""
    hooks: dict[Trigger, list[str]]
    """The command for each trigger."""
    allowed_tools: tuple[str, ...]
    of_plugin: bool = False
    """Whether those are the plugin's tools."""
    set_up_for: Sequence[str] = ()


NOTHING = Wanted([], {}, ())


class SettingsEdit(NamedTuple):
    path: Path
    before: Document
    after: Document
    command: list[str] | None
    """The host's own command, if that will add or remove the entry."""


class Draft:
    """A document that is being edited. The one that it began as is not touched."""

    def __init__(self, document: Document, found_empty: dict[Place, Any]) -> None:
        self.document = document
        self.found_empty = found_empty

    def get(self, place: Place, empty: Any) -> Any:
        value: Any = self.document
        for depth, key in enumerate(place, 1):
            expected = empty if depth == len(place) else {}
            if not isinstance(value := value.get(key) or expected, type(expected)):
                raise SettingsError(f"has an unexpected value at {'.'.join(place)}")
        return value

    def put(self, place: Place, value: Any) -> None:
        """An empty value takes its key with it, and so on outwards, unless it was found empty."""
        while place:
            outer, key = dict(self.get(place[:-1], {})), place[-1]
            if key in outer and value and not outer[key]:
                self.found_empty[place] = outer[key]
            outer[key] = value or self.found_empty.get(place)
            if not value and place not in self.found_empty:
                del outer[key]
            place, value = place[:-1], outer
        self.document = value


class Setup:
    def __init__(self, host: Host, wanted: Wanted) -> None:
        self._host = host
        self._wanted = wanted
        self._found_empty = FoundEmpty()
        self._hooks_file = host.hooks_file()
        others = (path for path in host.hooks_files() if path != self._hooks_file)
        self._other_hooks_files = {path: settings_files.document_at(path) for path in others}
        paths = [host.entry_file(), self._hooks_file, *self._other_hooks_files, host.policy_file()]
        self.paths = [path for path in dict.fromkeys(paths) if path]

    def changes(self) -> list[SettingsEdit]:
        """What the files still need. Raises `SettingsError` unless all of it can be done."""
        changes = []
        for path in self.paths:
            with _naming(path):
                file = settings_files.read(path)
                before, after = file.document, self._edited(path, file.document).document
                if after != before:
                    file.text_for(after)
                    command = self._own_command(path, before, after)
                    changes.append(SettingsEdit(path, before, after, command))
        return changes

    def apply(self, changes: list[SettingsEdit]) -> None:
        found = self._found_empty
        for change in changes:
            found.note_folder_of(change.path)
        try:
            for change in changes:
                with _naming(change.path):
                    self._apply(change)
        finally:
            for change in changes:
                if not change.path.exists():
                    found.remove_folders_above(change.path)
            found.save()
        if not (self._wanted.server or self._wanted.allowed_tools):
            for path in set(self.paths) - ({self._hooks_file} if self._wanted.hooks else set()):
                found.forget(path)
            found.save()

    def to_paste(self, path: Path) -> str:
        document = self._edited(path, {}).document
        return settings_files.kind_of(path).format(document) if document else ""

    def _apply(self, change: SettingsEdit) -> None:
        path = change.path
        if change.command:
            file = settings_files.read(path)
            self._note_what_is_empty(file, self._edited(path, file.document))
            replacing.make_folder(path.parent)
            with replacing.keeping_mode(path):
                _run(change.command)
        with replacing.holding(self._host.lock_of(path)):
            for _ in range(_ATTEMPTS):
                file = settings_files.read(path)  # anew, since a running host writes at any time
                draft = self._edited(path, file.document)
                if change.command and not self._wanted.server:  # it leaves an empty list of servers
                    draft.put((self._host.servers_key, ENTRY_NAME), None)
                if not change.command:
                    self._note_what_is_empty(file, draft)
                if self._save(file, draft.document):
                    return
        raise SettingsError(f"keeps changing. Close {self._host.title}, and run this again")

    def _note_what_is_empty(self, file: SettingsFile, draft: Draft) -> None:
        text = file.text if self._is_blank(file.document) else None
        self._found_empty.note(file.path, text, draft.found_empty)

    def _save(self, file: SettingsFile, document: Document) -> bool:
        if document == file.document and document:
            return True
        text, original = file.text_for(document), self._found_empty.text_of(file.path)
        is_bare = (text or "").strip() in ("", "{}")
        return file.save(original if is_bare and original is not None else text)

    def _is_blank(self, document: Document) -> bool:
        return document in ({}, self._host.hooks_preamble)

    def _edited(self, path: Path, before: Document) -> Draft:
        draft = Draft(before, self._found_empty.values_in(path))
        if path == self._host.entry_file():
            self._set_entry(draft)
        if path == self._hooks_file:
            self._set_hooks(draft, self._wanted.hooks)
            self._set_rules(draft)
            self._set_readers(draft)
        if path in self._other_hooks_files:
            self._set_hooks(draft, {})
        if path == self._host.policy_file():
            self._set_policy(draft)
        return draft

    def _set_entry(self, draft: Draft) -> None:
        place = (self._host.servers_key, ENTRY_NAME)
        entry = draft.get(place, {})
        if entry and "command" not in entry:
            if self._wanted.server:
                raise SettingsError(f"has a remote server named {ENTRY_NAME}")
        elif self._wanted.server:
            fresh = self._host.entry(self._wanted.server)
            command = {key: fresh[key] for key in ("command", "args") if fresh[key] or key in entry}
            draft.put(place, _with_extras(entry or fresh, self._host.entry_extras) | command)
            if STORE_VARIABLE in table(entry, "env"):  # it would hold for every repository
                draft.put((*place, "env", STORE_VARIABLE), None)
        elif entry:
            draft.put(place, None)

    def _set_hooks(self, draft: Draft, wanted: dict[Trigger, list[str]]) -> None:
        host, lists, before = self._host, HookLists(self._host, wanted), draft.document
        for event in dict.fromkeys(host.events.values()):
            draft.get(("hooks", event), [])  # raises if ours could not go there
        for event in dict.fromkeys([*host.events.values(), *table(before, "hooks")]):
            items = listed(table(before, "hooks").get(event))
            edited = lists.edited(event, items + (self._ours_elsewhere(event) if wanted else []))
            if edited != items:
                draft.put(("hooks", event), edited)
        if draft.document != before and wanted:
            draft.document = {**host.hooks_preamble, **draft.document}
        elif draft.document != before and self._is_blank(draft.document):
            draft.document = {}
        # A hook that is turned off by its command must not come on with a new one.
        if (place := host.disabled_hooks) and (names := draft.get(place, [])):
            draft.put(place, [lists.rewritten.get(str(name), name) for name in names])

    def _ours_elsewhere(self, event: str) -> list[Document]:
        """They move with what the user has changed in them."""
        documents = self._other_hooks_files.values()
        items = (item for it in documents for item in listed(table(it, "hooks").get(event)))
        return [
            item | {"hooks": ours}
            for item in items
            if (ours := [it for it in handlers(item) if is_ours(it, self._host)])
        ]

    def _set_rules(self, draft: Draft) -> None:
        host, tools = self._host, self._wanted.allowed_tools
        if place := host.allow_list:
            plugin, is_plugins = host.as_plugin(), self._wanted.of_plugin
            set_rules(draft, place, host, () if is_plugins or host.policy_file() else tools)
            if plugin:
                set_rules(draft, place, plugin, tools if is_plugins else ())

    def _set_readers(self, draft: Draft) -> None:
        """Copilot reports a file without `hooks` as invalid, even where none are wanted."""
        if names := list(self._wanted.set_up_for):
            draft.document = {"hooks": {}, **draft.document, SET_UP_FOR: names}
        elif SET_UP_FOR in draft.document:
            kept = (it for it in draft.document.items() if it != ("hooks", {}))
            draft.document = {key: value for key, value in kept if key != SET_UP_FOR}

    def _set_policy(self, draft: Draft) -> None:
        """Once the user has edited the file, it is theirs."""
        choices = (it for count in range(len(TOOLS)) for it in combinations(TOOLS, count + 1))
        tools = self._wanted.allowed_tools
        if draft.get(("lines",), []) in ([], *map(self._host.policy, choices)):
            draft.put(("lines",), self._host.policy(tools) if tools else None)

    def _own_command(self, path: Path, before: Document, after: Document) -> list[str] | None:
        """Hosts can add and remove an entry. To change one they would drop its other keys."""
        old, new = (table(each, self._host.servers_key, ENTRY_NAME) for each in (before, after))
        # Run by root, the command would leave files that are root's.
        if bool(old) == bool(new) or not replacing.is_own(path):
            return None
        command = self._host.adding_command(new) if new else self._host.removing_command()
        if not command or not (program := programs.find(command[0])):
            return None
        return [str(program), *command[1:]]


def set_rules(draft: Draft, place: Place, naming: Host, tools: tuple[str, ...]) -> None:
    """Of our tools, the list is to name just these."""
    ours, wanted = ([naming.tool_name(tool) for tool in each] for each in (TOOLS, tools))
    before = draft.get(place, [])
    after = [rule for rule in before if rule in wanted or rule not in ours]
    after += [rule for rule in wanted if rule not in before]
    if after != before:
        draft.put(place, after)


def _with_extras(entry: Document, extras: Mapping[str, Any]) -> Document:
    """The user's values stay, and a list of theirs gets what it lacks."""
    merged = dict(entry)
    for key, ours in extras.items():
        if (theirs := merged.setdefault(key, ours)) != ours and isinstance(theirs, list):
            merged[key] = theirs + [it for it in listed(ours) if it not in theirs]
    return merged


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path} {error}") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be changed: {error.strerror}") from None


def _run(command: list[str]) -> None:
    name = " ".join([Path(command[0]).name, *command[1:3]])
    try:
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_COMMAND_TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise SettingsError(f"was left to `{name}`, which did not finish") from None
    except subprocess.CalledProcessError as error:
        said = " ".join((error.stderr or error.stdout).split())
        raise SettingsError(f"was left to `{name}`, which failed: {said}") from None


def differences(before: Any, after: Any, place: str = "") -> Iterator[tuple[str, str, Any]]:
    """Each value that goes ("-") or comes ("+"), with its place in the document."""
    if before == after:
        return
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        before, after = before or {}, after or {}
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(before or after, list) and not place.endswith(".args"):
        yield from (("-", place, item) for item in before or () if item not in (after or ()))
        yield from (("+", place, item) for item in after or () if item not in (before or ()))
    else:
        sides = (("-", before), ("+", after))
        yield from ((sign, place, value) for sign, value in sides if value is not None)
