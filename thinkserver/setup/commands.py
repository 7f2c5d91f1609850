"""Read the command in an entry or a hook. Its launcher is the words that start thinkserver."""

import os
import re
import shutil
from itertools import dropwhile, pairwise
from pathlib import Path

from thinkserver.hosts.host import listed, table
from thinkserver.setup import shell

RUNS_A_HOOK = re.compile(r"(thinkserver(?:\.exe)?['\"]?)\W{1,3}hook\b", re.IGNORECASE)

_OUR_PROGRAM = re.compile(r"(^|[\\/])thinkserver(\.exe)?$", re.IGNORECASE)
_LONGEST_LINE = 32_767
"""As on Windows. No line of ours is longer, and `shlex` would take minutes over megabytes."""


def words(runnable: object) -> list[str]:
    """The command and arguments of an entry or a handler."""
    fields = table(runnable)
    return [str(word) for word in (fields.get("command", ""), *listed(fields.get("args")))]


def hook_command(handler: object) -> list[str]:
    """The handler's words, if it runs `thinkserver hook` and nothing else."""
    line, *arguments = command = words(handler)
    if not arguments:
        command = shell.split(line) if len(line) <= _LONGEST_LINE else []
    return command if (after_program(command) or [])[:1] == ["hook"] else []


def after_program(command: list[str]) -> list[str] | None:
    """What thinkserver is given, if the command starts it, directly or through another program."""
    for index, word in enumerate(command):
        rest = command[index + 1 :] if _OUR_PROGRAM.search(word) else None
        follows_a_flag = index > 0 and command[index - 1].startswith("--")
        if rest is not None and (rest[:1] == ["hook"] or not follows_a_flag):
            return rest
    return None


def launcher_of(command: list[str]) -> list[str]:
    return command[: len(command) - len(after_program(command) or [])]


def flag_in(command: list[str], flag: str) -> str | None:
    """Its last value."""
    for word, following in reversed(list(pairwise([*command, ""]))):
        name, equals, value = word.partition("=")
        if name == flag:
            return (value if equals else following).strip()
    return None


def is_users_own(launcher: list[str]) -> bool:
    """`setup` writes only an absolute path, of our program or of Python."""
    is_direct = launcher[1:] in ([], ["-m", "thinkserver"]) and after_program(launcher) == []
    return not (is_direct and Path(launcher[0]).is_absolute())


def stays(launcher: list[str], ours: list[str]) -> bool:
    """The user's own stays while it leads somewhere. One of another install gives way to `ours`."""
    if not is_users_own(launcher):
        is_a_link = len(ours) == 1 and Path(launcher[0]).resolve() == Path(ours[0]).resolve()
        return launcher == ours or is_a_link
    command = runnable(launcher)
    if command is None:
        return True
    paths = [word for word in command[1:] if _OUR_PROGRAM.search(word) and Path(word).is_absolute()]
    return bool(command and shutil.which(command[0])) and all(map(os.path.exists, paths))


def runnable(command: list[str]) -> list[str] | None:
    """As a shell would run it, or None if the program's name has a variable of the host's."""
    command = list(dropwhile(re.compile(r"\w+=").match, command))
    command = list(map(os.path.expanduser, map(os.path.expandvars, command)))
    return None if any("$" in word for word in launcher_of(command)) else command
