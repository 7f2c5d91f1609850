"""Put a server on a transport."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from thinkserver.api.server import Server
from thinkserver.protocol.client import ClientState, Identity
from thinkserver.transports.async_stdio import Descriptors
from thinkserver.transports.http.access import Access, Identify
from thinkserver.transports.http.app import HttpApp
from thinkserver.transports.http.request import Event, Receive, Send
from thinkserver.transports.http.sessions import IDLE_SECONDS, MAX_SESSIONS, HttpSessions
from thinkserver.transports.scheduler import Scheduler
from thinkserver.transports.standard_streams import protocol_descriptors
from thinkserver.transports.streams import StreamServer


async def serve_stream(
    server: Server,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    *,
    identity: Identity | None = None,
) -> None:
    """Serve one client until its input ends or it goes away, then close `writer`.

    The client may be anyone, so its file tools are confined as they are over HTTP.
    """
    scheduler = Scheduler(server._app.catalog, ClientState(remote=True))
    try:
        await StreamServer(scheduler, reader, writer, identity).serve()
    finally:
        writer.close()
    # A writer made by hand over a pipe has no way to wait.
    with suppress(ConnectionError, NotImplementedError):
        await writer.wait_closed()


async def serve_stdio(server: Server) -> None:
    """Serve on stdin and stdout until input ends. Meanwhile `print` goes to stderr."""
    scheduler = Scheduler(server._app.catalog, ClientState())
    with protocol_descriptors() as (source, sink):
        both = Descriptors(source, sink)
        await StreamServer(scheduler, both, both, None).serve()


def asgi_app(
    server: Server,
    *,
    identify: Identify | None = None,
    token: str | None = None,
    allowed_hosts: Iterable[str] = (),
    allowed_origins: Iterable[str] = (),
    max_sessions: int = MAX_SESSIONS,
    session_idle_seconds: float = IDLE_SECONDS,
) -> Callable[[Event, Receive, Send], Awaitable[None]]:
    """Streamable HTTP as an ASGI application, which answers at any path it is given.

    `identify` gets each request's ASGI scope, and returns its `Identity`, or None for a 401.
    Loopback names are always allowed in Host and Origin, and the host "*" allows any.
    With a `token`, every request must carry it as `Authorization: Bearer`.
    With no `identify`, `token` or `allowed_hosts`, only peers on loopback are served.
    """
    catalog = server._app.catalog
    access = Access(token, allowed_hosts, allowed_origins, identify)
    sessions = HttpSessions(catalog, max_sessions, session_idle_seconds, server._state_key)
    return HttpApp(catalog, access, sessions)
