"""What `setup` keeps of the entry that is there: its flags, and the user's way of starting it."""

from argparse import Namespace
from itertools import pairwise
from typing import NamedTuple

from thinkserver.cli import arguments, launching
from thinkserver.cli.arguments import UsageError
from thinkserver.hosts import launchers
from thinkserver.hosts.handlers import words
from thinkserver.hosts.host import Document
from thinkserver.thinking.model.store_url import LOCAL


class Kept(NamedTuple):
    launcher: list[str]
    flags: dict[str, list[str]]
    """The words of each, by its name."""

    def under(self, given: Namespace) -> Namespace:
        return Namespace(**_parsed(self.with_flags([])) | vars(given))

    def with_flags(self, given: list[str]) -> list[str]:
        """A flag that is given anew keeps its place."""
        return [word for flag in (self.flags | _by_name(given)).values() for word in flag]


def kept_of(entry: Document, given: Namespace) -> Kept:
    ours = launching.executable()
    if not entry:
        return Kept(ours, {})
    command = words(entry)
    launcher = _launcher(command)
    flags = _by_name(command[len(launcher) :])
    values = _parsed([word for flag in flags.values() for word in flag])
    gone = {"store"} & vars(given).keys()
    if values.get("store", LOCAL) != LOCAL:  # it goes, with the project that it was for
        gone = values.keys() - vars(launching.without_choice(Namespace(**values))).keys()
    if hasattr(given, "storage_dir"):
        gone.add("memory")
    if "memory" in flags.keys() - gone and getattr(given, "store", LOCAL) != LOCAL:
        raise UsageError("--store does not go with the entry's --memory. Run --remove first.")
    kept = {name: flag for name, flag in flags.items() if name not in gone}
    return Kept(launcher if launchers.stays(launcher, ours) else ours, kept)


def _launcher(command: list[str]) -> list[str]:
    """A script of another name is taken to hand on the flags at its end."""
    if launchers.after_program(command) is not None:
        return launchers.launcher_of(command)
    return next((command[:at] for at in range(1, len(command)) if _parsed(command[at:])), command)


def _by_name(flags: list[str]) -> dict[str, list[str]]:
    starts = [at for at, word in enumerate(flags) if word.startswith("--")]
    each = (flags[start:end] for start, end in pairwise([*starts, len(flags)]))
    return {name: flag for flag in each for name in _parsed(flag)}


def _parsed(flags: list[str]) -> dict[str, object]:
    """Empty if a server would not start with them."""
    if {"-h", "--help", "--version"} & set(flags):
        return {}
    try:
        parsed = vars(arguments.parse(flags))
    except UsageError:
        return {}
    return {} if parsed.pop("command") else parsed
