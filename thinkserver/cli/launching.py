"""The command line that starts this install's server from anywhere."""

import sys
import sysconfig
from argparse import Namespace
from pathlib import Path

from thinkserver.cli.settings import Settings

_NOT_SERVER_FLAGS = ("command", "host")


def executable() -> list[str]:
    """An absolute path, because a desktop application does not have the shell's PATH."""
    name = "thinkserver.exe" if sys.platform == "win32" else "thinkserver"
    for script in (Path(sys.argv[0]).absolute(), Path(sysconfig.get_path("scripts"), name)):
        if script.name == name and script.is_file():
            return [str(script)]
    return [sys.executable, "-m", "thinkserver"]


def server_flags(arguments: Namespace, settings: Settings) -> list[str]:
    """The flags that were given, with paths made absolute: a host starts in its own folder."""
    flags = []
    for name, value in vars(arguments).items():
        if name in _NOT_SERVER_FLAGS:
            continue
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            flags.append(flag)
        elif str(value).startswith("${"):  # a variable for the host to fill in
            flags += [flag, value]
        elif name == "project":
            flags += [flag, settings.options.project]
        elif name.endswith(("_dir", "_root", "_file", "_config")):
            flags += [flag, str(Path(value).expanduser().absolute())]
        else:
            flags += [flag, str(value)]
    return flags
