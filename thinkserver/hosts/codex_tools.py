"""What Codex did to files. It edits with a patch, and reads only through the shell."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from thinkserver.hosts.host import Action

_HEADER = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+))?")
_READERS = ("cat", "nl", "head", "tail", "sed")
_PRINTED_RANGE = re.compile(r"(\d{1,9}),(\d{1,9})p")
_NO_PATH = re.compile(r"[-+].*|[\d,]+p?")
_LONGEST_READ = 2000
"""A longer command is a script."""


def edits(patch: str) -> Iterator[Action]:
    _, *parts = _HEADER.split(patch)
    for path, moved_to, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        old, new = (
            "\n".join(line[1:] for line in body.split("\n") if line.startswith((" ", sign)))
            for sign in "-+"
        )
        yield Action("edit", (moved_to or path).strip(), old=old, new=new)


def reads(command: str) -> Iterator[Action]:
    """As in `cat a b`, `sed -n '1,80p' a` and `nl -ba a | sed -n '1,80p'`."""
    if len(command) > _LONGEST_READ:
        return
    lexer = shlex.shlex(command.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return
    if {">", ">>", "<<", "cd"} & set(words):  # it writes, or its paths start elsewhere
        return
    for _, pipeline in groupby(words, lambda word: word in (";", "&&", "||")):
        program, *rest = pipeline
        printed = next(filter(None, map(_PRINTED_RANGE.fullmatch, rest)), None)
        lines = (int(printed[1]), int(printed[2])) if printed else None
        if program in _READERS and (program != "sed" or printed):
            for word in rest[: rest.index("|")] if "|" in rest else rest:
                if not _NO_PATH.fullmatch(word):
                    yield Action("read", word, lines)
