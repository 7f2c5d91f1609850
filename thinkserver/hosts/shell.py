"""What a shell command does to files, as far as its text tells."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import groupby, islice

from thinkserver.hosts.host import Action
from thinkserver.thinking.text.patterns import deferred

_READERS = ("cat", "nl", "head", "tail", "sed")
_PRINTED_RANGE = deferred(r"(\d{1,9}),(\d{1,9})p")
_NO_PATH = deferred(r"[-+].*|[\d,]+p?")
_DISCARDING = deferred(r"[\d&]?> ?(?:/dev/null|&\d)")
_FIRST_CD = deferred(r"""\s*cd +("[^"]*"|'[^']*'|[^\s;&]+) *(?:&&|;|\n)""")
_WRITING = r">|<<|\s(?:-\w{0,3}i|-w\b|--(?:in-place|write|fix))|\b(?:tee|cp|mv|patch)\b|fmt|format"
_MOVING = (
    r"\bgit(?: +-[cC] +\S+| +--\S+){0,5} +(?:pull|checkout|switch|merge|rebase|reset|restore|stash"
    r"|cherry-pick|revert|am|clone|worktree|submodule)(?![\w-])|\bgh +pr +checkout\b"
)
_DIFFING = r"\b(?:git|gh|glab|jj)\b[^|;&\n]{0,200} diff\b"
_WORD = r"""(?=(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'))|([\w./@+-]+)"""
_LONGEST_READ = 2000
"""A longer command is a script."""
_MOST_NAMED = 200


def reads(command: str, printed: str = "") -> Iterator[Action]:
    """As in `git diff`, `cat a b`, `sed -n '1,80p' a` and `nl -ba a | sed -n '1,80p'`."""
    if "\n@@ -" in printed and re.search(_DIFFING, command):
        yield Action("diff", text=printed)
    if len(command) > _LONGEST_READ:
        return
    folder, command = _after_cd(_DISCARDING.sub("", command))
    lexer = shlex.shlex(command.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return
    # It writes, or its paths start at a place that the event's folder may or may not be by now.
    if {">", ">>", "<<", "cd"} & set(words) or (folder and not os.path.isabs(folder)):  # noqa: PTH117
        return
    for _, pipeline in groupby(words, lambda word: word in (";", "&&", "||")):
        program, *rest = pipeline
        asked = next(filter(None, map(_PRINTED_RANGE.fullmatch, rest)), None)
        lines = (int(asked[1]), int(asked[2])) if asked else None
        if program in _READERS and (program != "sed" or asked):
            for word in rest[: rest.index("|")] if "|" in rest else rest:
                if not _NO_PATH.fullmatch(word):
                    yield Action("read", f"{folder}/{word}" if folder else word, lines)


def may_write(command: str) -> list[str]:
    """If it looks like one that writes, each of its first words that may be a file's name."""
    folder, command = _after_cd(_DISCARDING.sub("", command))
    if not re.search(_WRITING, command):
        return []
    words = dict.fromkeys(
        "".join(it.groups("")) for it in islice(re.finditer(_WORD, command), _MOST_NAMED)
    )
    return [os.path.join(folder, word) for word in words]  # noqa: PTH118


def moves_the_tree(command: str) -> bool:
    """Then what changes is other people's work, or earlier work."""
    return bool(re.search(_MOVING, command))


def _after_cd(command: str) -> tuple[str, str]:
    found = _FIRST_CD.match(command)
    return (found[1].strip("\"'"), command[found.end() :]) if found else ("", command)
