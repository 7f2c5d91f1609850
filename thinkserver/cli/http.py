"""Serve the HTTP endpoint at /mcp, under uvicorn."""

import logging
import os
import socket

from thinkserver.cli.arguments import UsageError
from thinkserver.cli.console import say
from thinkserver.log import Log
from thinkserver.protocol.catalog import Catalog
from thinkserver.transports.http.access import ANY_HOST, Access, is_loopback
from thinkserver.transports.http.app import HttpApp
from thinkserver.transports.http.request import Event, HttpError, HttpRequest, Receive, Send
from thinkserver.transports.http.sessions import HttpSessions

_PATH = "/mcp"


def serve_http(catalog: Catalog, host: str, port: int, *, announce: bool) -> None:
    token = os.environ.get("THINKSERVER_TOKEN", "").strip() or None
    if token is None and not is_loopback(host):
        raise UsageError(
            f"--http on {host} is open to the network: set THINKSERVER_TOKEN to a secret"
        )
    try:
        import uvicorn
    except ImportError:
        raise UsageError(
            "--http needs uvicorn, from the http extra. In the checkout, run"
            " pip install '.[http]' or uv tool install '.[http]'"
        ) from None
    # From the network, clients use names that cannot be known here. The token guards those.
    access = Access(token, [] if is_loopback(host) else [ANY_HOST], [])
    endpoint = HttpApp(catalog, access, HttpSessions(catalog))

    async def app(scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].rstrip("/") != _PATH:
            elsewhere = HttpError(404, f"The MCP endpoint is {_PATH}")
            await HttpRequest(scope, receive, send).refuse(elsewhere)
        else:
            await endpoint(scope, receive, send)

    logging.getLogger("uvicorn").addHandler(_Forward(catalog.log))
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=3,
        proxy_headers=False,
        server_header=False,
    )
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{_PATH}"
        catalog.log.info("listening", url=url)
        if announce:
            say(f"thinkserver is serving {url}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise OSError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Headers and body are written apart, and Nagle's algorithm would hold the body for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Forward(logging.Handler):
    """Puts uvicorn's complaints into our log, in our format."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info and record.exc_info[1]
        if isinstance(cause, Exception):
            self._log.warning("http", message=record.getMessage().strip(), exc_info=cause)
        elif cause is None:  # anything else is a request that was cancelled at shutdown
            self._log.warning("http", message=record.getMessage().strip())
