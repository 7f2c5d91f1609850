"""Bring a host's settings to a wanted state: our entry, our hooks and the rules for our tools.

Adding, updating and removing are one operation, since removal wants nothing. Our entry is known
by its name, a hook by what it runs, and a rule by its tool. Everything else is left as it is.
"""

import copy
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from thinkserver.hosts import settings_files, survey
from thinkserver.hosts.host import Document, Host, Trigger, table
from thinkserver.hosts.names import ENTRY_NAME, TOOLS
from thinkserver.hosts.settings_files import SettingsError
from thinkserver.store_url import STORE_VARIABLE

_COMMAND_TIMEOUT_SECONDS = 60


class Wanted(NamedTuple):
    server: list[str]
    """The command of the entry."""
    hooks: dict[Trigger, list[str]]
    """The command for each trigger."""
    allowed_tools: tuple[str, ...]


NOTHING = Wanted([], {}, ())


class SettingsEdit(NamedTuple):
    path: Path
    before: Document
    after: Document
    command: list[str] | None
    """The host's own command, if that will make the change."""


class Setup:
    def __init__(self, host: Host, wanted: Wanted) -> None:
        self._host = host
        self._wanted = wanted
        self.paths = list(dict.fromkeys([host.entry_file(), host.hooks_file()]))

    def changes(self) -> list[SettingsEdit]:
        """What the files still need. Raises `SettingsError` unless all of it can be done."""
        changes = []
        for path in self.paths:
            with _naming(path):
                file = settings_files.read(path)
                before, after = file.document, self._edited(path, file.document)
                if after != before:
                    file.content_for(after)
                    changes.append(
                        SettingsEdit(path, before, after, self._own_command(before, after))
                    )
        return changes

    def apply(self, changes: list[SettingsEdit]) -> None:
        for change in changes:
            with _naming(change.path):
                if change.command:
                    change.path.parent.mkdir(parents=True, exist_ok=True)
                    _run(change.command)
                else:  # read anew: a running host may have written while the user was being asked
                    file = settings_files.read(change.path)
                    file.save(self._edited(change.path, file.document))

    def to_paste(self, path: Path) -> str:
        document = self._edited(path, {})
        return settings_files.kind_of(path).format(document) if document else ""

    def _edited(self, path: Path, before: Document) -> Document:
        document = copy.deepcopy(before)
        if path == self._host.entry_file():
            self._set_entry(document)
        if path == self._host.hooks_file():
            self._set_hooks(document)
            self._set_rules(document)
        return document

    def _set_entry(self, document: Document) -> None:
        place = (self._host.servers_key, ENTRY_NAME)
        entry = _get(document, place, {})
        if entry and "command" not in entry:
            if self._wanted.server:
                raise SettingsError(f"has a remote server named {ENTRY_NAME}")
        elif self._wanted.server:
            entry = entry | self._host.entry(self._wanted.server)
            if STORE_VARIABLE in table(entry, "env"):  # it would hold for every repository
                del entry["env"][STORE_VARIABLE]
                entry = {key: value for key, value in entry.items() if (key, value) != ("env", {})}
            _put(document, place, entry)
        elif entry:
            _put(document, place, None)

    def _set_hooks(self, document: Document) -> None:
        host, preamble = self._host, self._host.hooks_preamble
        for event in dict.fromkeys(host.events.values()):
            wanted = self._wanted.hooks.items()
            hooks = [host.hook(it, command) for it, command in wanted if host.events[it] == event]
            before = _get(document, ("hooks", event), [])
            after = _with_hooks(before, hooks)
            if after != before:
                document.update({key: preamble[key] for key in preamble if key not in document})
                _put(document, ("hooks", event), after)
                if document == preamble:
                    document.clear()

    def _set_rules(self, document: Document) -> None:
        if place := self._host.allow_list:
            self._set_list(document, place, self._host)

    def _set_list(self, document: Document, place: tuple[str, str], naming: Host) -> None:
        ours = [naming.tool_name(tool) for tool in TOOLS]
        wanted = [naming.tool_name(tool) for tool in self._wanted.allowed_tools]
        before = _get(document, place, [])
        after = [rule for rule in before if rule in wanted or rule not in ours]
        after += [rule for rule in wanted if rule not in before]
        if after != before:
            _put(document, place, after)

    def _own_command(self, before: Document, after: Document) -> list[str] | None:
        """Hosts can add and remove an entry. To change one they would drop its other keys."""
        old, new = (table(each, self._host.servers_key, ENTRY_NAME) for each in (before, after))
        if bool(old) == bool(new):
            return None
        command = self._host.adding_command(new) if new else self._host.removing_command()
        program = command and shutil.which(command[0])
        # Windows runs a batch file through cmd, which would read the arguments as its own syntax.
        if not command or not program or program.lower().endswith((".cmd", ".bat")):
            return None
        return [program, *command[1:]]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path} {error}") from None


def _with_hooks(items: list[Any], hooks: list[Document]) -> list[Any]:
    """Ours keep their place, because Codex remembers by position which hooks are trusted."""
    result, pending = [], hooks
    for item in items:
        handlers = survey.handlers(item)
        theirs = [handler for handler in handlers if not survey.is_ours(handler)]
        if len(theirs) == len(handlers):
            result.append(item)
        elif theirs:
            result.append(item | {"hooks": theirs})
        else:
            result, pending = result + pending, []
    return result + pending


def _get(document: Document, place: tuple[str, str], empty: Any) -> Any:
    outer = document.get(place[0]) or {}
    value = (outer.get(place[1]) or empty) if isinstance(outer, dict) else None
    if not isinstance(value, type(empty)):
        raise SettingsError(f"has an unexpected value at {'.'.join(place)}")
    return value


def _put(document: Document, place: tuple[str, str], value: object) -> None:
    """An empty value takes its key with it, and the object around it if that is then empty."""
    outer = document[place[0]] = (document.get(place[0]) or {}) | {place[1]: value}
    if not value:
        del outer[place[1]]
    if not outer:
        del document[place[0]]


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
