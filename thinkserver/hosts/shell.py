"""A command as one line for the shell that hosts run hooks in: sh, or PowerShell on Windows."""

import re
import shlex
import sys

_POWERSHELL_WORD = r"'((?:[^']|'')*)'|\"([^\"]*)\"|(\S+)"


def join(command: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(command)
    return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in command)


def split(line: str) -> list[str]:
    """The words of a simple command. A line with an unclosed quote has none."""
    if sys.platform == "win32":
        words = re.findall(_POWERSHELL_WORD, line.removeprefix("& "))
        return [single.replace("''", "'") or double or bare for single, double, bare in words]
    try:
        return shlex.split(line)
    except ValueError:
        return []
