"""The files that thoughts name. Only names are looked at, never a file's content.

A path from the work tree's root is settled as its thought is recorded. Anything else that looks
like a file takes git's list of files, so it waits until the session concludes or is read.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from thinkserver.thinking.model.store import Mention
from thinkserver.thinking.projects.locating import is_work_tree

MOST_IN_A_THOUGHT = 50
_LONGEST_PATH = 300

_AFTER_DOT = re.compile(r"\.[A-Za-z]")
_WORD = r"`([^`\n]{1,200})`|([\w./\\~@+-]+)"
_FILE_NAME = r"(?:.*/)?(?:(?:[^/]{2,}|[^/]?(?=\.\w\w|\.[ch]))\.[A-Za-z]\w{0,11}|[A-Z]\w+file)"


def named_in(text: str, folder: Path) -> dict[str, bool]:
    """Each word that may be a file, and whether it is settled."""
    if not ("/" in text or "file" in text or _AFTER_DOT.search(text)):
        return {}
    named = {}
    for word in islice(dict.fromkeys(_path_like(text)), MOST_IN_A_THOUGHT):
        path = _inside(word, folder)
        if path and os.path.isfile(folder / path):  # noqa: PTH113 - Path.is_file can raise
            named[path] = True
        elif path and re.fullmatch(_FILE_NAME, path):
            named[path] = False
    return named


def _path_like(text: str) -> Iterable[str]:
    for quoted, word in re.findall(_WORD, text):
        if quoted:  # as a whole too, since a path in backticks may have spaces and brackets
            yield from [quoted] * ("/" in quoted and not re.fullmatch(_WORD, quoted))
            yield from _path_like(quoted)
        elif len(word := word.rstrip(".-").lstrip("@")) <= _LONGEST_PATH and (
            "." in word or "/" in word or word.endswith("file")
        ):
            yield word


def _inside(word: str, folder: Path) -> str | None:
    """As a path from the root, if it does not lead out of the work tree."""
    path = Path(os.path.normpath(word.replace("\\", "/")))
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    outside = path.is_absolute() or not path.parts or path.parts[0] in ("..", "~", ".git")
    return None if outside else path.as_posix()


class WorkTree:
    """Asks git for the list of files at most once, and only if a name is unsettled."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @property
    def can_be_listed(self) -> bool:
        return self._by_name is not None

    def ending_in(self, name: str) -> list[str]:
        paths = (self._by_name or {}).get(name.rpartition("/")[2], ())
        return [path for path in paths if f"/{path}".endswith(f"/{name}")]

    def file_meant(self, mention: Mention) -> str | None:
        if mention.settled:
            return mention.path
        paths = self.ending_in(mention.path)
        return paths[0] if len(paths) == 1 else None

    def files_among(self, mentions: Iterable[Mention]) -> tuple[str, ...]:
        return tuple(sorted(set(filter(None, map(self.file_meant, mentions)))))

    @cached_property
    def _by_name(self) -> dict[str, list[str]] | None:
        if self.folder is None or not is_work_tree(self.folder):
            return None
        from thinkserver.thinking.projects import git

        if (paths := git.files(self.folder)) is None:
            return None
        by_name = defaultdict(list)
        for path in paths:
            by_name[path.rpartition("/")[2]].append(path)
        return by_name
