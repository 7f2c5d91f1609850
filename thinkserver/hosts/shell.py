"""A command as one line for the shell that hosts run hooks in: sh, or PowerShell on Windows."""

import re
import shlex
import sys
from itertools import groupby
from typing import NamedTuple

SUCCEED = "; exit 0"
"""Ends a line in either shell. A host refuses the prompt on some other exit codes, such as those
for a missing program and an unknown command."""

_SIGN = r"\d>|[;&|<>()`#\n]"
_WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>()`]+)+"""
_BARE = re.compile(r"--[a-z-]+|[a-z][a-z0-9:/.-]*")
_POWERSHELL_WORD = r"""(?:'[^']*')+|"[^"]*"|[^\s'";&|<>()]+"""


class Word(NamedTuple):
    text: str
    begin: int
    end: int


def join(command: list[str]) -> str:
    if sys.platform != "win32":
        return quoted(command)
    if not _BARE.fullmatch(command[0]):
        return f"& {quoted(command)}"
    # Advice is pasted into cmd too, which takes neither the sign nor the quotes.
    return " ".join(word if _BARE.fullmatch(word) else quoted([word]) for word in command)


def quoted(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # PowerShell takes typographic quotes for plain ones.
    return " ".join("'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'" for word in words)


def split(line: str) -> list[list[Word]]:
    """The simple commands of a line: the runs of words between the shell's signs."""
    word = _POWERSHELL_WORD if sys.platform == "win32" else _WORD
    tokens = re.finditer(rf"(?P<sign>{_SIGN})|{word}", line)
    runs = (run for is_sign, run in groupby(tokens, lambda it: bool(it["sign"])) if not is_sign)
    return [[Word(_unquoted(it[0]), *it.span()) for it in run] for run in runs]


def _unquoted(word: str) -> str:
    if sys.platform != "win32":
        return "".join(shlex.split(word))
    if word.startswith("'"):
        return re.sub("(['\u2018-\u201b])\\1", r"\1", word[1:-1])
    return word.strip('"')
