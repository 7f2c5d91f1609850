"""A command as one line for the shell that hosts run hooks in: sh, or PowerShell on Windows."""

import re
import shlex
import sys

SUCCEED = "; exit 0"
"""Ends a line in either shell. A host refuses the prompt on some other exit codes, such as those
for a missing program and an unknown command."""

_BARE = re.compile(r"--[a-z-]+|[a-z][a-z0-9:/.-]*")
_ONE_COMMAND = re.compile(r"""(?:'[^']*'|"[^"`]*"|[^;&|<>()`#'"\n])*""")
_QUOTE = "(['\u2018-\u201b])"
"""PowerShell takes typographic quotes for plain ones."""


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
    return " ".join("'" + re.sub(_QUOTE, r"\1\1", word) + "'" for word in words)


def split(line: str) -> list[str]:
    """The words of a line that is one command, with or without `SUCCEED`. Any other has none."""
    line = line.removeprefix("& ").removesuffix(SUCCEED)
    if not _ONE_COMMAND.fullmatch(line):
        return []
    if sys.platform == "win32":
        words = re.findall(r"""'((?:[^']|'')*)'|"([^"]*)"|(\S+)""", line)
        return [re.sub(rf"{_QUOTE}\1", r"\1", "".join(parts)) for parts in words]
    try:
        return shlex.split(line)
    except ValueError:
        return []
