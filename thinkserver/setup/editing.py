"""Make a plan's edits in the files, or if one of them cannot be made, none.

Each file has a note until `--remove`. It names the hooks that `setup` wrote, to tell its matchers
and timeouts from the user's. And removal takes away what it leaves empty, unless it was found so.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from thinkserver.hosts.host import Document
from thinkserver.setup import replacing, settings_files
from thinkserver.setup.settings_files import SettingsError, SettingsFile

_ATTEMPTS = 20

Place = tuple[str, ...]


class Note(msgspec.Struct, omit_defaults=True):
    hooks: dict[str, dict[str, int]] = {}
    """The timeout of each, by its event and matcher."""
    folder: str | None = None
    """The empty one that the file was made in, or below."""
    text: str | None = None
    """All of a file that had no settings."""
    values: list[tuple[Place, Any]] = []
    """The keys that were empty."""


class Draft:
    """A document that is being edited, with its note. Those that it began as are not touched."""

    def __init__(self, document: Document, note: Note) -> None:
        self.document, self.note = document, msgspec.structs.replace(note)

    def get(self, place: Place, empty: Any) -> Any:
        value: Any = self.document
        for depth, key in enumerate(place, 1):
            expected = empty if depth == len(place) else {}
            if not isinstance(value := value.get(key) or expected, type(expected)):
                raise SettingsError(f"has an unexpected value at {'.'.join(place)}")
        return value

    def put(self, place: Place, value: Any) -> None:
        """An empty value takes its key with it, and so on outwards, unless it was found empty."""
        found_empty = dict(self.note.values)
        while place:
            outer, key = dict(self.get(place[:-1], {})), place[-1]
            if key in outer and value and not outer[key]:
                found_empty[place] = outer[key]
            outer[key] = value or found_empty.get(place)
            if not value and place not in found_empty:
                del outer[key]
            place, value = place[:-1], outer
        self.document, self.note.values = value, list(found_empty.items())


Edit = tuple[Path, Callable[[Draft], None]]
"""It brings its part of a file to the wanted state, from whatever state that is in."""


class Change(NamedTuple):
    path: Path
    before: Document
    after: Document


class Plan:
    def __init__(self, edits: list[Edit], *, removes: bool = False) -> None:
        """One that `removes` all of ours leaves no note."""
        self._edits, self._removes = edits, removes
        self._notes_file = Path.home() / ".thinkserver-setup.json"
        self._notes: dict[str, Note] = {}
        with suppress(msgspec.ValidationError):
            noted = settings_files.document_at(self._notes_file)
            self._notes = msgspec.convert(noted, dict[str, Note])
        self.paths = list(dict.fromkeys(path for path, _ in edits))

    def changes(self) -> list[Change]:
        """What the files still need. Raises `SettingsError` unless all of it can be done."""
        changes = []
        for path in self.paths:
            with settings_files.naming(path):
                file = SettingsFile(path)
                if (after := self.edited(path, file.document).document) != file.document:
                    file.text_for(after)
                    changes.append(Change(path, file.document, after))
        return changes

    def edited(self, path: Path, document: Document) -> Draft:
        draft = Draft(document, self._notes.get(str(path), Note()))
        for edit in (edit for its_path, edit in self._edits if its_path == path):
            edit(draft)
        return draft

    def apply(self) -> None:
        for path in (it for it in self.paths if not it.exists()):
            folder = replacing.nearest(path)
            is_at_risk = folder != Path.home() and not any(folder.iterdir())
            self._notes[str(path)] = Note(folder=str(folder) if is_at_risk else None)
        try:
            for path in self.paths:
                with settings_files.naming(path):
                    self._apply(path)
            if self._removes:
                self._notes |= {str(path): Note() for path in self.paths}
        finally:
            kept = {it: note for it, note in msgspec.to_builtins(self._notes).items() if note}
            with suppress(SettingsError, OSError):  # set-up does not depend on it
                file = SettingsFile(self._notes_file)
                file.save(settings_files.formatted(file.path, kept) if kept else None)

    def _apply(self, path: Path) -> None:
        with replacing.holding_lock_of(path):
            for _ in range(_ATTEMPTS):
                file = SettingsFile(path)  # anew, since a running host writes at any time
                draft = self.edited(path, file.document)
                if draft.document == file.document or _save(file, draft):
                    self._notes[str(path)] = draft.note
                    break
            else:
                raise SettingsError("keeps changing. Close its program, and run this again")
        if file.text is not None and not path.exists():
            stay = {Path(it.folder) for it in self._notes.values() if it.folder} | {Path.home()}
            with suppress(OSError):  # at the first that has something in it
                for folder in takewhile(lambda it: it not in stay, path.parents):
                    folder.rmdir()


def _save(file: SettingsFile, draft: Draft) -> bool:
    if file.document in ({}, {"version": 1}):  # the second is Cursor's file with no hooks
        draft.note.text = file.text
    text = file.text_for(draft.document)
    is_bare = (text or "").strip() in ("", "{}")
    return file.save(draft.note.text if is_bare and draft.note.text is not None else text)
