"""The files that thoughts name. Only names are looked at, never a file's content.

A path from the work tree's root is resolved as its thought is recorded. Anything else that looks
like a file takes git's list of files, so it waits until the session concludes or is read.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from thinkserver.thinking.model.scope import Scope
from thinkserver.thinking.model.store import Mention
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.projects import git
from thinkserver.thinking.projects.locating import from_root, is_work_tree

MOST_FILES_IN_A_THOUGHT = 50
MOST_UNRESOLVED_IN_A_THOUGHT = 500
"""Counted apart, since most such words, like `os.path`, turn out to be no file."""
_LONGEST_PATH = 300

_AFTER_DOT = re.compile(r"\.[A-Za-z]")
_DRIVE = r"(?:\b[A-Za-z]:(?=[/\\]))?" if sys.platform == "win32" else ""
_PLAIN = rf"{_DRIVE}[\w./\\~@+-]+"
# Web frameworks name files after routes: `[id]`, `[[...slug]]`, `(group)`, `$param`.
_ROUTE_PART = r"\$|\[\[[\w.=-]{1,60}\]\]|\[[\w.=-]{1,60}\]|\([\w.$-]{1,60}\)"
_WORD = rf"(?:{_PLAIN}|{_ROUTE_PART})+"
_FILE_NAME = r"(?:.*/)?(?:(?:[^/]{2,}|[^/]?(?=\.\w\w|\.[ch]))\.[A-Za-z]\w{0,11}|[A-Z]\w+file)"


def of_thoughts(thoughts: Iterable[Thought], scope: Scope) -> dict[str, bool]:
    files: dict[str, bool] = {}
    if (folder := scope.project.folder) or scope.logged_in:
        for thought in thoughts:
            files |= named_in(thought.unredacted().text, folder)
    return files


def named_in(text: str, folder: Path | None) -> dict[str, bool]:
    """Each word that may be a file, and whether it is resolved. With no folder, clones do that."""
    if not ("/" in text or "file" in text or _AFTER_DOT.search(text)):
        return {}
    files: dict[str, bool] = {}
    unresolved: dict[str, bool] = {}
    for word in dict.fromkeys(_path_like(text)):
        path = from_root(word.replace("\\", "/"), folder)
        if not path or path.partition("/")[0] in ("~", ".git"):
            continue
        if folder and os.path.isfile(f"{folder}/{path}"):  # noqa: PTH113 - is_file can raise
            files[path] = True
            if len(files) == MOST_FILES_IN_A_THOUGHT:
                break
        elif len(unresolved) < MOST_UNRESOLVED_IN_A_THOUGHT and re.fullmatch(_FILE_NAME, path):
            unresolved[path] = False
    return files | unresolved


def still_named(found: Iterable[Mention], texts: Sequence[str]) -> list[Mention]:
    """After text was masked or erased. An unresolved name is a mere word, and may be of that."""
    text = "\n".join(texts).replace("\\", "/")
    return [mention for mention in found if mention.resolved or mention.path in text]


def _path_like(text: str) -> Iterable[str]:
    for quoted, word in re.findall(rf"`([^`\n]{{1,200}})`|({_WORD})", text):
        if quoted:  # as a whole too, since a path in backticks may have spaces
            # Not `fullmatch`, which would try every way to cut a long name into pieces.
            if ("/" in quoted or os.sep in quoted) and re.findall(_WORD, quoted) != [quoted]:
                yield quoted
            yield from _path_like(quoted)
        elif "." in word or "/" in word or "file" in word:
            for reading in _readings(word):
                name = reading.rstrip(".-").lstrip("@")
                if len(name) <= _LONGEST_PATH and re.search(r"[./]|file\Z", name):
                    yield name


def _readings(word: str) -> list[str]:
    """Brackets may be a route's, or stand around a name, as in `open(a.py)` and `a/b.py[0]`."""
    plain: list[str] = re.findall(_PLAIN, word)
    if plain == [word] or not (whole := re.match(r".*\.\w+", word[: _LONGEST_PATH + 1])):
        return plain
    if re.search(r"[/\\][\[($]|\.\$", whole[0]):  # its pieces would name other files
        return [whole[0]]
    return [whole[0], *plain] if "/" in word or word[0] in "[$" else plain


class WorkTree:
    """Asks git for the list of files at most once, and only if a name is unresolved."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @property
    def can_be_listed(self) -> bool:
        return self._by_name is not None

    def ending_in(self, name: str) -> list[str]:
        paths = (self._by_name or {}).get(name.rpartition("/")[2], ())
        return [path for path in paths if f"/{path}".endswith(f"/{name}")]

    def file_meant(self, mention: Mention) -> str | None:
        if mention.resolved:
            return mention.path
        paths = self.ending_in(mention.path)
        return paths[0] if len(paths) == 1 else None

    def files_among(self, mentions: Iterable[Mention]) -> tuple[str, ...]:
        return tuple(sorted(set(filter(None, map(self.file_meant, mentions)))))

    @cached_property
    def _by_name(self) -> dict[str, list[str]] | None:
        if self.folder is None or not is_work_tree(self.folder):
            return None
        if (paths := git.files(self.folder)) is None:
            return None
        by_name = defaultdict(list)
        for path in paths:
            by_name[path.rpartition("/")[2]].append(path)
        return by_name
