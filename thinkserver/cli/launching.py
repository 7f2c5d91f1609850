"""The command line that starts this install's server from anywhere."""

import os
import re
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from thinkserver.cli.settings import Settings
from thinkserver.thinking.model.store_url import STORE_VARIABLE, without_password

_NOT_SERVER_FLAGS = ("command", "host", "yes", "remove")


def executable() -> list[str]:
    """An absolute path, because a desktop application does not have the shell's PATH."""
    name = "thinkserver.exe" if sys.platform == "win32" else "thinkserver"
    started = Path(sys.argv[0]).absolute()  # on Windows a launcher takes ".exe" off it
    own_folder = [started.parent] if started.stem == "thinkserver" else []
    for folder in (*own_folder, Path(sysconfig.get_path("scripts"))):
        if (script := folder / name).is_file():
            return [str(script)]
    return [sys.executable, "-m", "thinkserver"]


def without_choice(arguments: Namespace) -> Namespace:
    """An entry serves every repository, so it names neither a store nor whom that is for."""
    given = dict(vars(arguments))
    if given.pop("store", None) is not None and not given.get("project", "").startswith("${"):
        given.pop("project", None)
    return Namespace(**given)


def server_flags(arguments: Namespace, settings: Settings) -> list[str]:
    """The flags that were given, with paths made absolute: a host starts in its own folder."""
    flags = []
    for name, value in vars(without_choice(arguments)).items():
        if name in _NOT_SERVER_FLAGS:
            continue
        flag = _flag(name)
        if value is True:
            flags.append(flag)
        elif str(value).startswith("${"):  # a variable for the host to fill in
            flags += [flag, value]
        elif name == "project":
            flags += [flag, settings.options.project.name]
        elif name.endswith(("_dir", "_root", "_file", "_config")):
            flags += [flag, str(Path(value).expanduser().absolute())]
        else:
            flags += [flag, str(value)]
    return flags


def cautions(arguments: Namespace, settings: Settings, *former_stores: str) -> Iterator[str]:
    """Why a host that runs this command might not get what the user sees here."""
    if re.search(r"[\\/]archive-v\d+[\\/]", executable()[0]):
        yield "This path is in uv's cache, which may be cleared. Use `uv tool install` first."
    stores = (getattr(arguments, "store", ""), os.environ.get(STORE_VARIABLE, ""), *former_stores)
    if any(store != without_password(store) for store in stores):
        yield (
            "The store's password is left out. Put it in ~/.pgpass"
            r" (%APPDATA%\postgresql\pgpass.conf on Windows), where the server and hooks find it."
        )
    if os.environ.get(STORE_VARIABLE, "").strip():
        yield (
            f"{STORE_VARIABLE} is set, and a host that inherits it uses that store for every"
            " repository. Unset it, and choose for each one with `setup --store`."
        )
    for name, offer in settings.chosen.items():
        if name not in ("store", "off") and offer.name.startswith(("THINKSERVER_", "MCP_")):
            yield f"A host may not pass {offer.name} on. Give {_flag(name)} to be sure of it."


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
