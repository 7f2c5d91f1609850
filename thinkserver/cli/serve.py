"""Run the server."""

import os
from contextlib import closing, redirect_stderr, suppress
from functools import partial

from thinkserver.app import App, assemble
from thinkserver.cli.console import uses_colour
from thinkserver.cli.diagnostics import Stderr, open_log
from thinkserver.cli.settings import Settings
from thinkserver.thinking.thought import Thought
from thinkserver.transports.blocking import BlockingServer
from thinkserver.transports.standard_streams import protocol_descriptors, read_some, write_all
from thinkserver.views import box

_WAITING = (
    "thinkserver is waiting for an MCP host on stdin. Ctrl-C ends it.\n"
    "To add it to a host, run `thinkserver config HOST`; `thinkserver --help` lists the rest.\n"
)


def serve(settings: Settings, http_address: tuple[str, int] | None) -> int:
    options = settings.options
    with closing(Stderr()) as stderr, redirect_stderr(stderr):  # type: ignore[type-var]
        log = open_log(stderr, settings.log_level, settings.log_format)
        for warning in settings.warnings:
            log.warning("setting not used as given", cause=warning)
        app = assemble(options, log)
        if settings.show_thoughts:
            app.journal.listeners.append(partial(_show, stderr, uses_colour(2)))
        with closing(app.journal.store) as store:
            store.open_if_present()
            where = str(options.storage_dir) if store.on_disk else "memory"
            log.info("serving", toolsets=options.toolsets, project=options.project, store=where)
            if http_address is None:
                _serve_stdio(app, stderr)
            else:
                from thinkserver.cli.http import serve_http

                serve_http(app.catalog, *http_address, announce=settings.log_format != "json")
    return 0


def _serve_stdio(app: App, stderr: Stderr) -> None:
    if os.isatty(0):
        stderr.write(_WAITING)
    with protocol_descriptors() as (source, sink), suppress(BrokenPipeError):
        server = BlockingServer(app.catalog, partial(write_all, sink), app.journal.store.batch)
        server.serve(partial(read_some, source))


def _show(stderr: Stderr, colour: bool, _session: str, thought: Thought | None) -> None:
    if thought:
        stderr.write(box.render(thought, colour=colour))
