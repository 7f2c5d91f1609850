"""`hook`. The host waits for it before a prompt or a thought, so it loads little."""

import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from thinkserver.cli.settings import Settings
from thinkserver.hosts.answering import Answering
from thinkserver.hosts.host import Event, Host
from thinkserver.hosts.known import HOSTS
from thinkserver.lenient import json_text
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import ThinkingError
from thinkserver.thinking.projects.locating import project_around

if TYPE_CHECKING:
    from argparse import Namespace

    from thinkserver.hosts.capturing import Window
    from thinkserver.thinking.journal import Journal


def run_hook(arguments: "Namespace", settings: Settings) -> int:
    host = HOSTS[arguments.host]
    try:
        sent = sys.stdin.buffer.read().lstrip(BOM_UTF8)  # Cursor on Windows may send two
        event = host.read_event(json_text.decode(sent))
        journal = partial(_journal_for, host, settings, event)
        window = cache(partial(_window, settings.options.turns_dir))
        if answer := Answering(host, event, journal, window=window).answer():
            from thinkserver.cli.console import emit_json

            emit_json(msgspec.json.encode(answer))
    except Exception as error:  # nothing that goes wrong here may stop the user's work
        raise ThinkingError(f"the hook gave nothing: {error}") from None
    return 0


def _window(folder: Path | None) -> "Window | None":
    """A read needs none, and is spared loading it."""
    from thinkserver.hosts.capturing import Window

    return Window(folder) if folder else None


@contextmanager
def _journal_for(
    host: Host, settings: Settings, event: Event, folder: str | None
) -> "Iterator[Journal]":
    from thinkserver.app import router_for

    options, at_once = settings.options, Deadline(lock_wait=0)
    if options.follows_agent and (first := host.first_folder(event)):
        options = replace(options, project=project_around(Path(first)))
    with closing(router_for(options)) as router:
        opened = router.journal(router.route(router.own.scope.project, folder, at_once))
        yield opened.seen_by(replace(opened.scope, conversation=host.conversation(event)), at_once)
