"""Read a host's settings, and write them back without losing anything of the user's."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thinkserver.hosts.host import Document
from thinkserver.setup import json_text, replacing, toml_text
from thinkserver.thinking.model.errors import ThinkingError

_BOM = "\ufeff"


class SettingsError(ThinkingError):
    """Says why a file cannot be read or changed, as a clause that follows its name."""


class SettingsFile:
    """A file as it was when this was made. One that does not exist is empty."""

    def __init__(self, path: Path) -> None:
        """Raises `SettingsError`."""
        self.path = path
        self._parse, self._edited = _format_of(path)
        try:
            self._content = replacing.content_of(path)
            self.text = None if self._content is None else self._content.decode()
            self.document = self._parse((self.text or "").removeprefix(_BOM))
        except OSError as error:
            raise SettingsError(f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"cannot be parsed: {error}") from None

    def text_for(self, document: Document) -> str | None:
        """What the file would hold, or None if nothing at all. Raises if it cannot be changed."""
        target = self.path.resolve()
        if not all(os.access(replacing.nearest(it), os.W_OK) for it in (target, target.parent)):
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
        """In TOML, a table with nothing left in it need not have had a line of its own."""
        with suppress(ValueError):
            empty = {key: value for key, value in document.items() if value == {}}
            return empty | self._parse(text) == document
        return False


def _format_of(path: Path) -> tuple[Callable[[str], Document], Callable[..., str]]:
    if path.name == "thinkserver.toml":  # it is all ours, and as lines Python 3.10 can read it
        return (
            lambda text: {"lines": text.splitlines()} if text else {},
            lambda text, old, new, newline: "".join(it + newline for it in new.get("lines", ())),
        )
    module = toml_text if path.suffix == ".toml" else json_text
    return module.parse, module.edited


def formatted(path: Path, document: Document) -> str:
    """As a file of its own."""
    return _format_of(path)[1]("", {}, document, "\n")


def document_at(path: Path) -> Document:
    """It is empty if the file cannot be read."""
    with suppress(SettingsError):
        return SettingsFile(path).document
    return {}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path} {error}") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be changed: {error.strerror}") from None
