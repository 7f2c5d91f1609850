"""The folders, files and keys that were there, and empty, before `setup` put something in them.

Removal takes away whatever it leaves empty, except these. They are noted in a file of our own,
which exists only as long as there are any.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.hosts import replacing, settings_files
from thinkserver.hosts.settings_files import SettingsError

Place = tuple[str, ...]


class _Note(msgspec.Struct, omit_defaults=True):
    folder: str | None = None
    """The empty one that the file was made in, or below."""
    text: str | None = None
    """All of a file that had no settings."""
    values: list[tuple[Place, Any]] = []


class FoundEmpty:
    def __init__(self) -> None:
        self._path = Path.home() / ".thinkserver-setup.json"
        self._notes: dict[str, _Note] = {}
        with suppress(msgspec.ValidationError):
            self._notes = msgspec.convert(settings_files.document_at(self._path), dict[str, _Note])

    def text_of(self, path: Path) -> str | None:
        return self._note(path).text

    def values_in(self, path: Path) -> dict[Place, Any]:
        return dict(self._note(path).values)

    def note_folder_of(self, path: Path) -> None:
        """Before the file is made."""
        if not path.exists():
            folder = replacing.nearest(path)
            is_at_risk = folder != Path.home() and not any(folder.iterdir())
            self._notes[str(path)] = _Note(str(folder) if is_at_risk else None)

    def note(self, path: Path, text: str | None, values: dict[Place, Any]) -> None:
        note = self._notes[str(path)] = self._note(path)
        note.text = note.text if text is None else text
        note.values = list((dict(note.values) | values).items())

    def remove_folders_above(self, path: Path) -> None:
        stay = {Path(it.folder) for it in self._notes.values() if it.folder} | {Path.home()}
        with suppress(OSError):  # at the first that has something in it
            for folder in path.parents:
                if folder in stay:
                    break
                if folder.exists():
                    folder.rmdir()

    def forget(self, path: Path) -> None:
        self._notes.pop(str(path), None)

    def save(self) -> None:
        """Set-up does not depend on it."""
        notes = {path: note for path, note in self._notes.items() if note != _Note()}
        with suppress(SettingsError, OSError):
            file = settings_files.read(self._path)
            file.save(file.format(msgspec.to_builtins(notes)) if notes else None)

    def _note(self, path: Path) -> _Note:
        return self._notes.get(str(path)) or _Note()
