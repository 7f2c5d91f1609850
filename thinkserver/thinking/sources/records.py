"""A work tree's decision records (ADRs): where they are, and which replaces which."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.transfer.files import read_at_most

if TYPE_CHECKING:
    from thinkserver.thinking.sources.record_text import Record

MAX_RECORD_BYTES = 1024 * 1024
MAX_RECORD_LINES = 10_000
MAX_ENTRIES = 5000
"""Of any kind, in a folder and below it. More than that is not a folder of records."""

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".txt")
_PARENTS = ("doc", "docs", "documentation", "architecture", "design", "dev", "source", ".github")
_FOLDER = r"\.?adrs?|(?:(?:architectur(?:e|al)|design)[-_])?decision(?:s|[-_]records|[-_]log)"
_SKIPPED_FOLDER = r"\..*|templates?|node_modules"
_INDEX = r"_?(?:readme|index|toc|summary|sidebar|contributing|changelog|license|agents|claude)"
# "0007-template-engine" is a record, while "0000-template" and "adr-template-short" are not.
_TEMPLATE = r"[^1-9]*(?<![a-z])templates?(?![a-z])[^1-9]*|(?:adr|[\d_-])*template"
_LINK_OR_DATE = r"\[[^\[\]]*\]\((?=[^()]*\.\w)[^()]*\)|https?:\S+|\d{4}-\d\d-\d\d"
_NUMBERS = r"(?:adr[ #_-]{0,2}|record |decision |\b(?=0\d)|(?:^|,|\band\b)\W{0,6})0*(\d+)"


def find_folders(root: Path) -> list[str]:
    """The folders with records that a tool's settings name, or that have a usual name."""
    found = set()
    for folder in (*_configured(root), *_usual(root, "", depth=3)):
        with suppress(InvalidInputError):
            if files_in(root, folder):
                found.add(_inside(root, folder).relative_to(root.resolve()))
    return sorted(it.as_posix() for it in found if found.isdisjoint(it.parents))


def files_in(root: Path, folder: str) -> list[str]:
    """The files in a folder and below it that may be records. Links to folders are not followed."""
    found: list[Path] = []
    entries = 0

    def unreadable(error: OSError) -> None:
        if not entries:
            raise error
        found.append(Path(error.filename))  # so that `read` names it

    try:
        for place, folders, files in os.walk(_inside(root, folder), onerror=unreadable):
            if (entries := entries + len(folders) + len(files)) > MAX_ENTRIES:
                raise InvalidInputError(f"It has more than {MAX_ENTRIES:,} files")
            folders[:] = [it for it in folders if not re.fullmatch(_SKIPPED_FOLDER, it.lower())]
            names = (it for it in files if it.lower().endswith(_SUFFIXES) and it[0] != ".")
            found += [Path(place, name) for name in names]
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidInputError(f"The folder {folder} cannot be read: {_cause(error)}") from None
    real_root = root.resolve()
    return sorted(it.relative_to(real_root).as_posix() for it in found)


def read(root: Path, paths: Sequence[str]) -> tuple[list["Record"], dict[str, str]]:
    """The records, and why each file was passed over that is neither a template nor an index."""
    # Its patterns take milliseconds to compile, and most starts have nothing to read.
    from thinkserver.thinking.sources.record_text import Record

    found: list[Record] = []
    passed_over: dict[str, str] = {}
    for path in paths:
        name = _name(path)
        if re.fullmatch(_INDEX, name) or re.fullmatch(_TEMPLATE, name):
            continue
        try:
            path.encode()
            record = Record(path, _text(root, path))
        except UnicodeEncodeError:
            passed_over[os.fsencode(path).decode(errors="replace")] = "Its name is not UTF-8"
        except (OSError, ValueError, RuntimeError) as error:
            passed_over[path] = _cause(error)
        else:
            if record.is_template:
                continue
            if doubt := record.doubt:
                passed_over[path] = doubt
            else:
                found.append(record)
    link(found)
    return found, passed_over


def link(records: list["Record"]) -> None:
    """Give each its successors among them, whichever side says so.

    A superseded record becomes accepted if it has a successor that is no draft, or else retired.
    """
    by_path = {record.path: record for record in records}
    names = _Names(by_path)
    for record in records:
        record.superseded_by |= names.find(record.replacements(by=True), record.path)
        # A mere proposal, or one that was turned down, has replaced nothing.
        if record.status in ("accepted", "superseded"):
            for earlier in names.find(record.replacements(by=False), record.path):
                by_path[earlier].superseded_by.add(record.path)
    for record in records:
        if record.status == "superseded":
            is_replaced = any(by_path[it].status != "proposed" for it in record.superseded_by)
            record.status = "accepted" if is_replaced else "retired"


class _Names:
    """Finds the records that a phrase names, by a link, a file's name or a number."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths: dict[tuple[str | None, str], list[str]] = {}
        for path in paths:
            name = _name(path)
            # From the file's name, since a heading is often copied with its number.
            number = re.match(r"\D{0,30}?0*(\d+)(?!\d|-\d\d-)", name)
            for key in {name, number[1] if number else name}:
                for folder in (_folder(path), None):
                    self._paths.setdefault((folder, key), []).append(path)

    def find(self, phrases: Iterable[str], origin: str) -> set[str]:
        found: set[str | None] = set()
        here = _folder(origin)
        for phrase in phrases:
            for word in re.findall(r"[^\s()\[\]<>,`*\"'|]+", phrase):
                target = posixpath.join(posixpath.dirname(origin), unquote(word).partition("#")[0])
                target = posixpath.normpath(target.replace("\\", "/").rstrip("."))
                if re.search(r"[^\W\d][-_./]\w|\d[-_]\D", word):  # as a file's name has
                    found.add(self._one(_folder(target), _name(target)))
            # A link's words and address may hold any number: "[Move to Python 3](0007-...)".
            bare = re.sub(_LINK_OR_DATE, "", phrase).lower()
            found.update(self._one(here, it) for it in re.findall(_NUMBERS, bare))
        return {path for path in found if path and path != origin}

    def _one(self, folder: str, key: str) -> str | None:
        """A name that several records share names none of them."""
        paths = self._paths.get((folder, key)) or self._paths.get((None, key), [])
        return paths[0] if len(paths) == 1 else None


def _own_path(path: str) -> str:
    """A record with pictures may be the README of a numbered folder."""
    folder, name = posixpath.split(path.lower())
    numbered = re.match(r"(?:adr[-_]?)?\d+(?:$|[-_][a-z])", posixpath.basename(folder))
    return folder if numbered and name.startswith(("readme.", "index.")) else path.lower()


def _name(path: str) -> str:
    name = posixpath.basename(_own_path(path))
    return posixpath.splitext(name)[0] if name.endswith((*_SUFFIXES, ".html")) else name


def _folder(path: str) -> str:
    return posixpath.dirname(_own_path(path))


def _configured(root: Path) -> Iterator[str]:
    """By adr-tools, log4brains, and the adr of npm."""
    for name, pattern in (
        (".adr-dir", r"\A\s*(.+)"),
        (".log4brains.yml", r"adrFolder: *['\"]?([^'\"#\n]+)"),
        (".adr.json", r'"path": *"([^"]+)'),
    ):
        with suppress(OSError, ValueError, RuntimeError):
            for folder in re.findall(pattern, _text(root, name))[:100]:
                yield folder.strip().replace("\\", "/")


def _usual(root: Path, folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(root / folder) as listing:
        for entry in listing:
            if re.fullmatch(_FOLDER, entry.name.lower()):
                yield folder + entry.name
            elif depth and entry.name.lower() in _PARENTS and entry.is_dir(follow_symlinks=False):
                yield from _usual(root, f"{folder}{entry.name}/", depth - 1)


def _inside(root: Path, path: str) -> Path:
    real = (root / path).resolve()
    if not real.is_relative_to(root.resolve()) or ".git" in real.relative_to(root.resolve()).parts:
        raise InvalidInputError("It lies outside the work tree")
    return real


def _text(root: Path, path: str) -> str:
    real = _inside(root, path)
    if real.exists() and not (real.is_file() or real.is_dir()):  # a pipe would never answer
        raise InvalidInputError("It is not a regular file")
    with real.open("rb") as file:
        data = read_at_most(file, MAX_RECORD_BYTES)
    if data.count(b"\n") > MAX_RECORD_LINES:
        raise InvalidInputError(f"It has more than {MAX_RECORD_LINES:,} lines")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    raise InvalidInputError("It is not UTF-8 text")


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
