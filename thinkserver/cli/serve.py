"""Run the server."""

import gc
import os
from contextlib import closing, redirect_stderr, suppress
from functools import partial

from thinkserver.app import App, assemble
from thinkserver.cli.console import uses_colour
from thinkserver.cli.diagnostics import Stderr, open_log
from thinkserver.cli.settings import Settings
from thinkserver.thinking.errors import StoreError
from thinkserver.thinking.journal import News
from thinkserver.thinking.patience import Patience
from thinkserver.thinking.reading import presentable
from thinkserver.thinking.thought import Thought
from thinkserver.transports.blocking import BlockingServer
from thinkserver.transports.standard_streams import protocol_descriptors, read_some, write_all
from thinkserver.views import box

_WAITING = (
    "thinkserver is waiting for an MCP host on stdin. Ctrl-C ends it.\n"
    "To add it to a host, run `thinkserver setup HOST`; `thinkserver --help` lists the rest.\n"
)


def serve(settings: Settings, http_address: tuple[str, int] | None) -> int:
    options = settings.options
    with closing(Stderr()) as stderr, redirect_stderr(stderr):  # type: ignore[type-var]
        log = open_log(stderr, settings.log_level, settings.log_format)
        for warning in settings.warnings:
            log.warning("setting not used as given", cause=warning)
        app = assemble(options, log)
        boxes = _Boxes(stderr, at_once=http_address is not None)
        if settings.show_thoughts:
            app.journal.listeners.append(boxes.add)
        _calm_the_collector()
        with closing(app.journal) as journal:
            try:  # an unusable store is worth a word now, but not a wait
                journal.seen_by(journal.scope, Patience(lock_wait=0)).version()
            except StoreError as error:
                if journal.shared:  # a file's trouble is logged as memory stands in
                    log.warning("store does not answer", cause=str(error))
            project = journal.scope.project.name
            where = settings.chosen["store"].value or str(journal.folder or "memory")
            log.info("serving", toolsets=options.toolsets, project=project, store=where)
            if http_address is None:
                _serve_stdio(app, stderr, boxes)
            else:
                from thinkserver.cli.http import serve_http

                announce = settings.log_format != "json"
                serve_http(app, *http_address, settings.login, announce=announce)
    return 0


def _calm_the_collector() -> None:
    """What is loaded by now stays, and the objects of one read all die with its replies."""
    gc.freeze()
    gc.set_threshold(10_000)


class _Boxes:
    """On stdio a box is drawn after its reply, in the time that the host takes to read that."""

    def __init__(self, stderr: Stderr, *, at_once: bool) -> None:
        self._stderr = stderr
        self._at_once = at_once
        self._colour = uses_colour(2)
        self._waiting: list[Thought] = []

    def add(self, news: News) -> None:
        if news.thoughts:
            self._waiting += news.thoughts
            if self._at_once:
                self.draw()

    def draw(self) -> None:
        if self._waiting:
            waiting, self._waiting = self._waiting, []
            drawn = [box.render(presentable(thought), colour=self._colour) for thought in waiting]
            self._stderr.write_bytes(b"".join(drawn))


def _serve_stdio(app: App, stderr: Stderr, boxes: _Boxes) -> None:
    if os.isatty(0):
        stderr.write(_WAITING)
    with protocol_descriptors() as (source, sink), suppress(BrokenPipeError):

        def read() -> bytes:
            boxes.draw()
            return read_some(source)

        BlockingServer(app.catalog, partial(write_all, sink)).serve(read)
    boxes.draw()
