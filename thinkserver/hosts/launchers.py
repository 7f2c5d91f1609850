"""The words of a command that start thinkserver, before those that it is given."""

import os
import re
import shutil
from itertools import dropwhile
from pathlib import Path

_OUR_PROGRAM = re.compile(r"(^|[\\/])thinkserver(\.exe)?$", re.IGNORECASE)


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


def is_users_own(launcher: list[str]) -> bool:
    """`setup` writes only an absolute path, of our program or of Python."""
    is_direct = launcher[1:] in ([], ["-m", "thinkserver"]) and after_program(launcher) == []
    return not (is_direct and Path(launcher[0]).is_absolute())


def is_in_a_container(command: list[str]) -> bool:
    """Then the paths that it is given are not this machine's."""
    return Path(command[0]).stem in ("docker", "podman")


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
    words = list(map(expanded, dropwhile(re.compile(r"\w+=").match, command)))
    return None if any("$" in word for word in launcher_of(words)) else words


def expanded(word: str) -> str:
    return os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111 - it need not be a path
