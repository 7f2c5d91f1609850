"""What `setup` remembers of each file that it has changed, until `--remove`.

It notes the hooks that it wrote, to tell its own matchers and timeouts from the user's. And removal
takes away whatever it leaves empty, so it notes what was there, and empty, before.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.setup import settings_files
from thinkserver.setup.settings_files import SettingsError

Place = tuple[str, ...]


class Written(msgspec.Struct, omit_defaults=True):
    timeout: int
    matcher: str = ""


class Note(msgspec.Struct, omit_defaults=True):
    hooks: dict[str, list[Written]] = {}
    """By event."""
    folder: str | None = None
    """The empty one that the file was made in, or below."""
    text: str | None = None
    """All of a file that had no settings."""
    values: list[tuple[Place, Any]] = []
    """The keys that were empty."""


def load() -> dict[str, Note]:
    """By the file's path."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(settings_files.document_at(_path()), dict[str, Note])
    return {}


def save(notes: dict[str, Note]) -> None:
    """Set-up does not depend on it."""
    kept = {path: note for path, note in notes.items() if note != Note()}
    with suppress(SettingsError, OSError):
        file = settings_files.read(_path())
        file.save(file.format(msgspec.to_builtins(kept)) if kept else None)


def _path() -> Path:
    return Path.home() / ".thinkserver-setup.json"
