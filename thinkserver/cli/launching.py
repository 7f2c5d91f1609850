"""The command lines that start this install's server and hooks from anywhere."""

import os
import re
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from thinkserver.cli.arguments import parse
from thinkserver.cli.settings import Settings, UsageError, resolve, with_hosts_toolsets
from thinkserver.hosts.host import Document, Host, table
from thinkserver.hosts.names import TOOLS
from thinkserver.setup import commands
from thinkserver.setup.user_wide import Wanted
from thinkserver.thinking.model.store_url import LOCAL, STORE_VARIABLE, without_password
from thinkserver.toolsets.options import TOOL_NAMES

NOT_SERVER_FLAGS = ("command", "host", "yes", "remove", "url")


def executable() -> list[str]:
    """An absolute path, because a desktop application does not have the shell's PATH."""
    name = "thinkserver.exe" if sys.platform == "win32" else "thinkserver"
    started = Path(sys.argv[0]).absolute()  # on Windows a launcher takes ".exe" off it
    own_folder = [started.parent] if started.stem == "thinkserver" else []
    for folder in (*own_folder, Path(sysconfig.get_path("scripts"))):
        if (script := folder / name).is_file():
            return [str(script)]
    return [sys.executable, "-m", "thinkserver"]


def _without_choice(arguments: Namespace) -> Namespace:
    """An entry serves every repository, so it names neither a store nor whom that is for."""
    given = dict(vars(arguments))
    if given.pop("store", None) is not None and not given.get("project", "").startswith("${"):
        given.pop("project", None)
    return Namespace(**given)


def server_flags(arguments: Namespace, settings: Settings) -> list[str]:
    """The flags that were given, with paths made absolute: a host starts in its own folder."""
    flags = []
    for name, value in vars(_without_choice(arguments)).items():
        if name in NOT_SERVER_FLAGS:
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


def cautions(arguments: Namespace, settings: Settings) -> Iterator[str]:
    """Why a host that runs this command might not get what the user sees here."""
    if re.search(r"[\\/]archive-v\d+[\\/]", executable()[0]):
        yield "This path is in uv's cache, which may be cleared. Use `uv tool install` first."
    stores = (getattr(arguments, "store", ""), os.environ.get(STORE_VARIABLE, ""))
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


def wanted(host: Host, entry: Document, given: Namespace) -> Wanted:
    """What goes with the flags that are `given`, and the others that the `entry` already has."""
    command, environment = commands.words(entry), _environment(entry)
    launcher, kept = _launcher(command), _kept(entry, given)
    if not (entry and commands.stays(launcher, executable())):
        launcher = executable()
    given = _without_choice(given if "toolsets" in kept else with_hosts_toolsets(given))
    server = resolve(Namespace(**_parsed(_joined(kept)) | vars(given)), environment)
    flags = _joined(kept | _by_name(server_flags(given, server)))
    hook = [*executable(), "hook", host.name, *flags]
    # A hook does not get the entry's `env`, so it is told in flags what that says of the store.
    for name in ("storage_dir", "project", "memory", "no_capture"):
        if (offer := server.chosen.get(name)) and offer.source == "env" and offer.value:
            value = True if offer.value is True else environment[offer.name]
            hook += server_flags(Namespace(**{name: value}), server)
    # Hooks speak of `core`'s tools, and a command cannot read what a server keeps in memory.
    hooks = list(host.hooks) if "core" in server.options.toolsets else []
    if server.options.turns_dir is None:
        hooks = [it for it in hooks if it.trigger not in ("before", "batch", "end")]
    if server.chosen["memory"].value:
        hooks = [it for it in hooks if it.template or it.trigger == "tool"]
    served = {tool for toolset in server.options.toolsets for tool in TOOL_NAMES[toolset]}
    return Wanted(launcher + flags, hook, hooks, tuple(it for it in TOOLS if it in served))


def settings_under(entry: Document, given: Namespace) -> Settings:
    """Those of the entry's server, if this shell started it with the flags that are `given`."""
    flags = _parsed(_joined(_kept(entry, given))) | vars(given)
    return resolve(Namespace(**flags), os.environ | _environment(entry))


def _environment(entry: Document) -> dict[str, str]:
    return {name: str(value) for name, value in table(entry, "env").items()}


def _kept(entry: Document, given: Namespace) -> dict[str, list[str]]:
    command = commands.words(entry)
    kept = _by_name(command[len(_launcher(command)) :])
    for name, overruled in ("store", "store"), ("storage_dir", "memory"):
        if hasattr(given, name):
            kept.pop(overruled, None)
    if "memory" in kept and getattr(given, "store", LOCAL) != LOCAL:
        raise UsageError("--store does not go with the entry's --memory. Run --remove first.")
    return kept


def _launcher(command: list[str]) -> list[str]:
    """A script of another name is taken to hand on the flags at its end."""
    if commands.after_program(command) is not None:
        return commands.launcher_of(command)
    return next((command[:at] for at in range(1, len(command)) if _parsed(command[at:])), command)


def _by_name(flags: list[str]) -> dict[str, list[str]]:
    """The words of each."""
    starts = [at for at, word in enumerate(flags) if word.startswith("--")]
    each = (flags[start:end] for start, end in pairwise([*starts, len(flags)]))
    return {name: flag for flag in each for name in _parsed(flag)}


def _joined(flags: dict[str, list[str]]) -> list[str]:
    return [word for flag in flags.values() for word in flag]


def _parsed(flags: list[str]) -> dict[str, object]:
    """Empty if a server would not start with them."""
    with suppress(UsageError):
        if not {"-h", "--help", "--version"} & set(flags):
            parsed = vars(parse(flags))
            return {} if parsed.pop("command") else parsed
    return {}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
