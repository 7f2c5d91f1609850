"""Run the server."""

import gc
import os
import signal
from contextlib import closing, redirect_stderr, suppress
from functools import partial

from msgspec.structs import replace

from thinkserver.app import App, assemble
from thinkserver.cli.console import uses_colour
from thinkserver.cli.diagnostics import Stderr, open_log
from thinkserver.cli.settings import Settings
from thinkserver.thinking.journal import News
from thinkserver.thinking.model.deadline import Deadline
from thinkserver.thinking.model.errors import StoreError
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.entries import masked, presentable
from thinkserver.transports.blocking import BlockingServer
from thinkserver.transports.standard_streams import protocol_descriptors, read_some, write_all
from thinkserver.views import box

_BOX_OVERHEAD = 300
_WAITING = (
    "thinkserver is waiting for an MCP host on stdin. Ctrl-C ends it.\n"
    "To add it to a host, run `thinkserver setup HOST`; `thinkserver --help` lists the rest.\n"
)


def serve(settings: Settings, http_address: tuple[str, int] | None, *, no_token: bool) -> int:
    options = settings.options
    with closing(Stderr()) as stderr, redirect_stderr(stderr):  # type: ignore[type-var]
        log = open_log(stderr, settings.log_level, settings.log_format)
        for warning in settings.warnings:
            log.warning("setting not used as given", cause=warning)
        app = assemble(options, log)
        if settings.show_thoughts:
            app.journal.listeners.append(partial(_draw_boxes, stderr, uses_colour(2)))
        gc.freeze()  # what is loaded by now stays
        with closing(app.router):
            journal = app.journal
            try:  # an unusable store is worth a word now, but not a wait
                journal.seen_by(journal.scope, Deadline(lock_wait=0)).version()
            except StoreError as error:
                if journal.shared:  # a file's trouble is logged as memory stands in
                    log.warning("store does not answer", cause=str(error))
            project = journal.scope.project.name
            where = settings.chosen["store"].value or str(journal.folder or "memory")
            log.info("serving", toolsets=options.toolsets, project=project, store=where)
            if http_address is None:
                _serve_stdio(app, stderr)
            else:
                from thinkserver.cli.http import serve_http

                serve_http(_on_chosen_store(app), *http_address, settings, no_token=no_token)
    return 0


def _on_chosen_store(app: App) -> App:
    """So that /healthz speaks of the store that the calls use."""
    chosen = app.router.journal(app.router.route(app.journal.scope.project, None, Deadline()))
    return replace(app, journal=chosen) if chosen.shared else app


def _draw_boxes(stderr: Stderr, colour: bool, news: News) -> None:
    for thought in news.thoughts:
        stderr.write_later(partial(_box, thought, colour), len(thought.text) + _BOX_OVERHEAD)


def _box(thought: Thought, colour: bool) -> bytes:
    """The box itself spells out what a terminal would not show."""
    return box.render(masked(presentable(thought, original=True)), colour=colour)


def _serve_stdio(app: App, stderr: Stderr) -> None:
    if os.isatty(0):
        stderr.write(_WAITING)
    with protocol_descriptors() as (source, sink), suppress(BrokenPipeError):
        try:
            BlockingServer(app.catalog, partial(write_all, sink)).serve(partial(read_some, source))
        finally:  # a host soon sends another signal, and an interrupted turn is yet to be put
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
