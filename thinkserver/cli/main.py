"""The entry point: parse, run, and turn whatever ends the run into an exit code."""

import os
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from types import SimpleNamespace
from typing import TYPE_CHECKING, NoReturn, cast

from thinkserver.cli import settings
from thinkserver.cli.settings import UsageError
from thinkserver.hosts.names import HOSTS
from thinkserver.thinking.model.errors import ThinkingError

if TYPE_CHECKING:
    from argparse import Namespace

_KILLED_BY_SIGPIPE = 141
_PLAIN_FLAGS = {"--storage-dir": "storage_dir", "--toolsets": "toolsets", "--project": "project"}


def main(argv: list[str] | None = None) -> int:
    _open_missing_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # on Windows a pipe would get the locale's code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _exit_on_signal)
    given = sys.argv[1:] if argv is None else argv
    code = _exit_code(given)
    if given[:1] != ["hook"]:
        return code
    # To a host, a hook's other exit codes mean that the prompt or the tool call is to be refused.
    if argv is None:
        os._exit(0)  # all is flushed and closed, and the host would wait for Python to tidy up
    return 0


def _exit_code(argv: list[str]) -> int:
    try:
        return _run(_parse(argv))
    except UsageError as error:
        return _complain(error, 2)
    except BrokenPipeError:
        return _KILLED_BY_SIGPIPE
    except ThinkingError as error:
        return _complain(error)
    except MemoryError:
        return _complain("there is not enough memory for this, and nothing was changed")
    except OSError as error:
        return _complain(f"{error.filename}: {error.strerror}" if error.filename else error)


def _complain(cause: object, code: int = 1) -> int:
    from thinkserver.cli.console import say

    say(f"thinkserver: {cause}")
    return code


def _parse(argv: list[str]) -> "Namespace":
    """What `setup` usually writes needs no argparse, which would add a tenth to a host's wait."""
    is_hook = len(argv) > 1 and argv[0] == "hook" and argv[1] in HOSTS
    flags = argv[2:] if is_hook else argv
    names, values = [_PLAIN_FLAGS.get(it, "") for it in flags[::2]], flags[1::2]
    if all(names) and len(names) == len(values) and not any(it.startswith("-") for it in values):
        given = {"command": "hook", "host": argv[1]} if is_hook else {"command": None}
        return cast("Namespace", SimpleNamespace(**given, **dict(zip(names, values, strict=True))))
    from thinkserver.cli.arguments import parse

    return parse(argv)


def _run(parsed: "Namespace") -> int:
    if hasattr(parsed, "no_token") and not hasattr(parsed, "http"):
        raise UsageError("--no-token goes with --http")
    resolved = settings.resolve(settings.with_hosts_toolsets(parsed))
    if parsed.command is None:
        from thinkserver.cli.serve import serve

        return serve(resolved, getattr(parsed, "http", None), no_token=hasattr(parsed, "no_token"))
    if hasattr(parsed, "http"):
        raise UsageError(f"--http does not go with {parsed.command}")
    for warning in resolved.warnings:
        _complain(warning)
    return run(parsed, resolved)


def run(parsed: "Namespace", resolved: settings.Settings) -> int:
    module, function = "hook", "run_hook"
    if parsed.command != "hook":
        from thinkserver.cli.arguments import code_for

        module, function = code_for(parsed)
    command = getattr(import_module(f"thinkserver.cli.commands.{module}"), function)
    return int(command(parsed, resolved))


def _exit_on_signal(number: int, _: object) -> NoReturn:
    """Unwinding rolls back an open transaction, whose thought was not acknowledged."""
    raise SystemExit(128 + number)


def _open_missing_streams() -> None:
    """Otherwise the next file opened would take a closed stream's number, and get its output."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, os.O_RDWR)
    sys.stderr = sys.stderr or os.fdopen(2, "w", closefd=False)
