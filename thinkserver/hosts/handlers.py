"""Tell our hooks from the user's, and read the command in one."""

import re
from typing import Any, NamedTuple

from thinkserver.hosts import shell
from thinkserver.hosts.host import Host, listed, table, text_at
from thinkserver.hosts.launchers import after_program, launcher_of
from thinkserver.hosts.names import ENTRY_NAME, HOOK_TOOL

_MENTION = re.compile(r"thinkserver(\.exe)?\W{1,4}hook\b", re.IGNORECASE)
_LONGEST_LINE = 32_767
"""As on Windows. No line of ours is longer, and `shlex` would take minutes over megabytes."""
_REDIRECTIONS = r"(\s*[\d&*]?>>?&?\s*[^\s;&|>]+)*"
_SUCCEEDS = r"(\|\||;)\s*(true|:|exit 0)\s*$"


class Call(NamedTuple):
    """`thinkserver hook` in a handler. One in the form with `args` has no texts."""

    launcher: list[str]
    arguments: list[str]
    launcher_text: str = ""
    """From the start of the line."""
    arguments_text: str = ""
    rest: str = ""
    is_alone: bool = True
    """Nothing else runs on its line."""


def words(runnable: object) -> list[str]:
    """The command and arguments of an entry or a handler."""
    fields = table(runnable)
    return [str(word) for word in (fields.get("command", ""), *listed(fields.get("args")))]


def handlers(item: object) -> list[Any]:
    """An item of an event's list is a handler, or a group of them."""
    return listed(table(item).get("hooks", [item]))


def is_ours(handler: object, host: Host) -> bool:
    """Whether it is `setup`'s to update and to remove."""
    if text_at(handler, "tool") == HOOK_TOOL:
        return text_at(handler, "server") == host.entry_name
    call = call_in(handler)
    return bool(call and call.is_alone) and host.entry_name == ENTRY_NAME


def is_chained(handler: object) -> bool:
    """Whether the user has made our command a part of one of their own."""
    call = call_in(handler)
    return not call.is_alone if call else bool(_MENTION.search(" ".join(words(handler))))


def always_succeeds(handler: object) -> bool:
    return bool(re.search(_SUCCEEDS, text_at(handler, "command")))


def hook_command(handler: object) -> list[str] | None:
    """The handler's command, if that is `thinkserver hook`."""
    call = call_in(handler)
    return call and call.launcher + call.arguments


def call_in(handler: object) -> Call | None:
    line, *arguments = command = words(handler)
    if arguments:
        return _call(command)
    for run in shell.split(line) if len(line) <= _LONGEST_LINE and _MENTION.search(line) else ():
        if call := _call([word.text for word in run]):
            middle, end = run[len(call.launcher) - 1].end, run[-1].end
            is_first = line[: run[0].begin].strip() in ("", "&")
            is_last = re.fullmatch(rf"{_REDIRECTIONS}\s*({_SUCCEEDS})?", line[end:])
            texts = line[:middle], line[middle:end], line[end:]
            return Call(call.launcher, call.arguments, *texts, is_first and bool(is_last))
    return None


def _call(command: list[str]) -> Call | None:
    arguments = after_program(command) or []
    return Call(launcher_of(command), arguments) if arguments[:1] == ["hook"] else None
