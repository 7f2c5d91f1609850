"""Read a host's settings, and write them back without losing anything of the user's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thinkserver.hosts.host import Document
from thinkserver.hosts.names import ENTRY_NAME
from thinkserver.setup import json_text, replacing, toml_text

_BOM = "\ufeff"


class SettingsError(Exception):
    """Says why a file cannot be read or changed, as a clause that follows its name."""


class SettingsFile:
    """A file as it was when this was made. One that does not exist is empty."""

    _parse = staticmethod(json_text.parse)
    _edited = staticmethod(json_text.edited)

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._content = replacing.content_of(path)
            self.text = None if self._content is None else self._content.decode()
            self.document = self._parse((self.text or "").removeprefix(_BOM))
        except OSError as error:
            raise SettingsError(f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"cannot be parsed: {error}") from None

    @classmethod
    def format(cls, document: Document) -> str:
        """As a file of its own."""
        return cls._edited("", {}, document, "\n")

    def text_for(self, document: Document) -> str | None:
        """What the file would hold, or None if nothing at all. Raises if it cannot be changed."""
        target = self.path.resolve()
        places = (replacing.nearest(target), replacing.nearest(target.parent))
        if not all(os.access(each, os.W_OK) for each in places):
            raise SettingsError("is read-only")
        before = (self.text or "").removeprefix(_BOM)
        text = self._edited(before, self.document, document, "\r\n" if "\r\n" in before else "\n")
        if before and not self._means(text, document):
            raise SettingsError("is written in a form that cannot be edited safely")
        if text.strip() in ("", "{}") and not self.path.is_symlink():
            return None
        return _BOM + text if (self.text or "").startswith(_BOM) else text

    def save(self, text: str | None) -> bool:
        """Whole, or not at all if the file has changed since it was read."""
        # Half a surrogate pair goes in as its escape.
        content = None if text is None else text.encode(errors="backslashreplace")
        return replacing.replace_unless_changed(self.path, self._content, content)

    def _means(self, text: str, document: Document) -> bool:
        with suppress(ValueError):
            return self._parse(text) == document
        return False


class _TomlFile(SettingsFile):
    _parse = staticmethod(toml_text.parse)
    _edited = staticmethod(toml_text.edited)

    def _means(self, text: str, document: Document) -> bool:
        """A table with nothing left in it need not have had a line of its own."""
        with suppress(ValueError):
            empty = {key: value for key, value in document.items() if value == {}}
            return empty | self._parse(text) == document
        return False


class _OwnFile(SettingsFile):
    """One that bears our name is taken as lines, which Python 3.10 can read though it is TOML."""

    @staticmethod
    def _parse(text: str) -> Document:
        return {"lines": text.splitlines()} if text else {}

    @staticmethod
    def _edited(text: str, old: Document, new: Document, newline: str) -> str:
        return "".join(line + newline for line in new.get("lines", ()))


def kind_of(path: Path) -> type[SettingsFile]:
    if path.suffix != ".toml":
        return SettingsFile
    return _OwnFile if path.stem == ENTRY_NAME else _TomlFile


def read(path: Path) -> SettingsFile:
    """Raises `SettingsError`."""
    return kind_of(path)(path)


def document_at(path: Path) -> Document:
    """It is empty if the file cannot be read."""
    with suppress(SettingsError):
        return read(path).document
    return {}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path} {error}") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be changed: {error.strerror}") from None
