"""Serve the HTTP endpoint at /mcp, under uvicorn."""

import logging
import os
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

from thinkserver.app import INSTALLING_TEAM, App
from thinkserver.cli.console import say
from thinkserver.cli.kept_secret import kept_secret
from thinkserver.cli.settings import Login, Settings, UsageError
from thinkserver.log import Log
from thinkserver.team.call_log import log_call
from thinkserver.team.routes import MCP_PATH, Health, Routes
from thinkserver.thinking.model.deadline import LOCK_WAIT_SECONDS
from thinkserver.thinking.model.errors import StoreError
from thinkserver.transports.http.access import ANY_HOST, Access, is_loopback
from thinkserver.transports.http.app import WIND_DOWN_SECONDS, HttpApp
from thinkserver.transports.http.sessions import HttpSessions

TOKEN_FILE = "http-token"


def serve_http(app: App, host: str, port: int, settings: Settings, *, no_token: bool) -> None:
    catalog, login = app.catalog, settings.login
    try:
        import uvicorn
    except ImportError:
        raise UsageError(
            "--http needs uvicorn, from the http extra. In the checkout, run"
            " pip install '.[http]' or uv tool install '.[http]'"
        ) from None
    token, token_file = _token(host, settings, no_token=no_token)
    logging.getLogger("uvicorn").addHandler(_Forward(catalog.log))
    config = uvicorn.Config(
        _routes(app, host, login, token),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=int(_wind_down(app)) + 3,
        proxy_headers=False,
        server_header=False,
    )
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{MCP_PATH}"
        catalog.log.info("listening", url=url)
        if settings.log_format != "json":
            say(f"thinkserver is serving {url}{'/PROJECT' if login else ''}")
            if token_file:
                say(f'Clients must send "Authorization: Bearer TOKEN". TOKEN is in {token_file}')
        elif token_file:
            catalog.log.warning("clients must send a bearer token", token_file=str(token_file))
        uvicorn.Server(config).run([listener])


def _token(host: str, settings: Settings, *, no_token: bool) -> tuple[str | None, Path | None]:
    """What clients must send, and the file that it is kept in if it is of our making."""
    given = os.environ.get("THINKSERVER_TOKEN", "").strip() or None
    choices = {"THINKSERVER_TOKEN": given, "--no-token": no_token, "--oauth-issuer": settings.login}
    chosen = [name for name, value in choices.items() if value]
    if len(chosen) > 1:
        raise UsageError(f"{chosen[0]} does not go with {chosen[1]}")
    if not (given or settings.login or is_loopback(host)):
        raise UsageError(
            f"--http on {host} is open to the network: set THINKSERVER_TOKEN to a secret"
            + (", and drop --no-token" if no_token else "")
        )
    if chosen:
        return given, None
    # Every account of the machine can reach loopback, and the store is its owner's alone.
    token_file = settings.storage_dir / TOKEN_FILE
    return kept_secret(token_file), token_file


def _routes(app: App, host: str, login: Login | None, token: str | None) -> Routes:
    catalog, sessions = app.catalog, HttpSessions(app.catalog)
    access, metadata = _access(host, login, token, catalog.log)
    if login:
        catalog.middleware.append(partial(log_call, catalog))

    def probe() -> None:
        """A replica may start while the database is down, and takes its key when it can."""
        if app.shared_key and not health.is_ready:
            catalog.state_key = app.shared_key()
            sessions.share(catalog.state_key)
        app.journal.version()
        if not app.journal.is_off and (cause := app.journal.outage):
            raise StoreError(cause)

    health = Health(probe, catalog.log, is_ready=app.shared_key is None)
    return Routes(HttpApp(catalog, access, sessions, _wind_down(app)), health, metadata)


def _wind_down(app: App) -> float:
    """A person who stops their own server wants it gone. A replica's calls are other people's."""
    return LOCK_WAIT_SECONDS if app.journal.shared else WIND_DOWN_SECONDS


def _access(
    host: str, login: Login | None, token: str | None, log: Log
) -> tuple[Access, Callable[[str], object] | None]:
    """And with a login, what gives the resource's metadata."""
    # From the network, clients use names that cannot be known here. Tokens guard those.
    hosts = [] if is_loopback(host) else [ANY_HOST]
    if login is None:
        return Access(token, hosts, []), None
    try:
        from thinkserver.team.oauth import ResourceServer

        server = ResourceServer(
            login.issuer,
            login.public_url,
            audience=login.audience,
            claim=login.claim,
            rate_limit=login.rate_limit,
            log=log,
        )
    except ImportError:
        raise UsageError(f"--oauth-issuer needs {INSTALLING_TEAM}") from None
    except ValueError as error:
        raise UsageError(f"--oauth-issuer or --public-url: {error}") from None
    return Access(None, [*hosts, server.host], [server.origin], server.identify), server.metadata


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
        # Anything else is a request that was cancelled at shutdown.
        if isinstance(cause, Exception | None):
            self._log.warning("http", message=record.getMessage().strip(), exc_info=cause)
