"""Read a host's settings, and write them back without losing anything of the user's."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.atomic_write import write_atomically
from thinkserver.hosts.host import Document, table
from thinkserver.hosts.names import ENTRY_NAME

_STRING = r'"(?:\\.|[^"\\])*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_BOM = "\ufeff"


class SettingsError(Exception):
    """Says why a file cannot be read or changed, as a clause that follows its name."""


class SettingsFile:
    """A file as it was when this was made. One that does not exist is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            text = path.read_bytes().decode() if path.exists() else ""
            self._bom = _BOM if text.startswith(_BOM) else ""
            self._newline = "\r\n" if "\r\n" in text else "\n"
            self._text = text.removeprefix(_BOM).replace("\r\n", "\n")
            self.document = self._parse() if self._text.strip() else {}
        except OSError as error:
            raise SettingsError(f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise SettingsError(f"cannot be parsed: {error}") from None

    @staticmethod
    def format(document: Document) -> str:
        """As a file of its own."""
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def _parse(self) -> Document:
        bare = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(_blank_comment, self._text))
        document = json.loads(bare, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict):
            raise ValueError("it is not a JSON object")
        return document

    def _edited(self, document: Document) -> str:
        if _COMMENT.sub(r"\1", self._text) != self._text:
            raise SettingsError("has comments, which an edit would lose")
        indent = re.search(r"^[ \t]+(?=\S)", self._text, re.MULTILINE)
        text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False)
        return text + ("\n" if self._text.endswith("\n") or not self._text else "")

    def content_for(self, document: Document) -> bytes:
        """What the file would hold, in its present style. Raises if it cannot be changed."""
        target = self.path.resolve()
        nearest = next(folder for folder in target.parents if folder.exists())
        if not all(os.access(each, os.W_OK) for each in (target, nearest) if each.exists()):
            raise SettingsError("is read-only")
        text = self._bom + self._edited(document).replace("\n", self._newline)
        return text.encode(errors="backslashreplace")  # half a surrogate pair, as it was written

    def save(self, document: Document) -> None:
        """Whole or not at all. A link stays a link, and a file left with nothing in it goes."""
        content, target = self.content_for(document), self.path.resolve()
        if not self.path.is_symlink() and content.strip() in (b"", b"{}"):
            target.unlink()
            return
        write_atomically(target, content, keep_mode=True)


class _TomlFile(SettingsFile):
    """Codex's. Only the lines of our entry are touched, so comments elsewhere are safe."""

    _SERVERS = "mcp_servers"
    _HEADER = rf"""^[ \t]*\[ *{_SERVERS}\.["']?{ENTRY_NAME}["']?"""
    # To the last line before the next table that is neither blank nor a comment.
    _BODY = r".*(?:(?:\n[ \t]*(?:#.*)?(?=\n))*\n[ \t]*[^\s\[#].*)*\n?"

    @staticmethod
    def format(document: Document) -> str:
        fields = table(document, _TomlFile._SERVERS, ENTRY_NAME)
        lines = [_assignment(key, value) for key, value in fields.items()]
        return "\n".join([f"[{_TomlFile._SERVERS}.{ENTRY_NAME}]", *lines]) + "\n"

    def _parse(self) -> Document:
        try:
            document: Document = msgspec.toml.decode(self._text)
        except ImportError:
            raise ValueError("Python 3.10 needs the package tomli to read TOML") from None
        return document

    def _edited(self, document: Document) -> str:
        old, new = (table(each, self._SERVERS, ENTRY_NAME) for each in (self.document, document))
        if not old:
            text = self._text + ("\n" if self._text else "") + self.format(document)
        elif not new:
            text = re.sub(rf"(?m)(?:^\n)?{self._HEADER}[ .\]]{self._BODY}", "", self._text)
        else:
            changed = {key: value for key, value in new.items() if old.get(key) != value}
            own_table = rf"(?m){self._HEADER} *\]{self._BODY}"
            text = re.sub(own_table, lambda found: _assigned(found[0], changed), self._text)
        # Patterns cannot follow every way to write TOML, so the parser has the last word.
        try:
            if {self._SERVERS: {}} | msgspec.toml.decode(text) == {self._SERVERS: {}} | document:
                return text
        except msgspec.DecodeError:
            pass
        except ImportError:  # then the file was empty, or it could not have been read
            return text
        raise SettingsError("lists its servers in a form that cannot be edited safely")


def kind_of(path: Path) -> type[SettingsFile]:
    return _TomlFile if path.suffix == ".toml" else SettingsFile


def read(path: Path) -> SettingsFile:
    """Raises `SettingsError`."""
    return kind_of(path)(path)


def _blank_comment(found: re.Match[str]) -> str:
    """Keeps the lines, so that an error names the right one."""
    return found[1] or "\n" * found[0].count("\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"it has the key {key!r} twice")
        document[key] = value
    return document


def _assignment(key: str, value: object) -> str:
    # A JSON string is a TOML string, as long as no surrogate pair is escaped.
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _assigned(toml_table: str, values: Document) -> str:
    """The table with these values in place of its own. A comment after a value stays."""
    string = rf"{_STRING}|'[^']*'"
    for key, value in values.items():
        old = re.search(
            rf"""(?m)^[ \t]*{key} *= *(?:{string}|\[(?:{string}|[^\]"'#])*\])""", toml_table
        )
        line = _assignment(key, value)
        if old:
            toml_table = toml_table[: old.start()] + line + toml_table[old.end() :]
        else:
            toml_table = f"{toml_table.rstrip()}\n{line}\n"
    return toml_table
