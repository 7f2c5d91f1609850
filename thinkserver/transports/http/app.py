"""The endpoint: tell the eras apart, and hand each message to its client's scheduler."""

import asyncio
import base64
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from thinkserver.protocol.call import decode_params
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.client import ClientState
from thinkserver.protocol.revisions import HEADER_MISMATCH, REVISIONS
from thinkserver.transports.http.access import Access
from thinkserver.transports.http.bodies import BodyReader
from thinkserver.transports.http.request import Event, HttpError, HttpRequest, Receive, Send
from thinkserver.transports.http.responder import Responder
from thinkserver.transports.http.sessions import HttpSessions
from thinkserver.transports.http.ticker import Ticker
from thinkserver.transports.scheduler import MAX_RUNNING, Scheduler, expects_reply
from thinkserver.transports.streams import MAX_ADMITTED
from thinkserver.transports.threads import end_idle_threads, outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.messages import Malformed, Message, Reply, Request, RpcError

MAX_CONNECTIONLESS = 16 * MAX_RUNNING
WIND_DOWN_SECONDS = 0.5

VERSION_HEADER = "mcp-protocol-version"
SESSION_HEADER = "mcp-session-id"
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class HttpApp:
    """Answers at whatever path it is mounted on."""

    def __init__(
        self,
        catalog: Catalog,
        access: Access,
        sessions: HttpSessions,
        wind_down: float = WIND_DOWN_SECONDS,
    ) -> None:
        """`wind_down` is how long a call may still wait for the store once shutdown begins."""
        self._catalog = catalog
        self._access = access
        self._sessions = sessions
        self._wind_down = wind_down
        self._ticker = Ticker()
        self._bodies = BodyReader(self._ticker)
        self._connectionless = 0

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] == "http":
            await self._serve(HttpRequest(scope, receive, send))
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, request: HttpRequest) -> None:
        try:
            request.identity = await self._access.admit(request)
            with suppress(ConnectionError):
                await self._route(request)
        except HttpError as error:
            with suppress(ConnectionError):
                await request.refuse(error)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._sessions.end_all()
        end_idle_threads()
        await send({"type": "lifespan.shutdown.complete"})

    async def _route(self, request: HttpRequest) -> None:
        if request.method == "POST":
            await self._post(request)
        elif request.method == "GET" and SESSION_HEADER in request.headers:
            await self._stream_notifications(request, self._scheduler_of(request))
        elif request.method == "DELETE" and SESSION_HEADER in request.headers:
            self._scheduler_of(request)
            await self._sessions.end(request.headers[SESSION_HEADER])
            await request.respond(200)
        else:
            raise HttpError(405, "Send MCP messages with POST", {"allow": "POST"})

    async def _post(self, request: HttpRequest) -> None:
        media_type = request.headers.get("content-type", "").partition(";")[0]
        if media_type.strip().lower() != "application/json":
            raise HttpError(415, "Content-Type must be application/json")
        if not (request.accepts("application/json") or request.accepts("text/event-stream")):
            raise HttpError(406, "Accept must list application/json and text/event-stream")
        message = messages.parse(await self._bodies.read(request))
        if isinstance(message, Malformed):
            await request.respond(400, Reply.failure(message.id, message.code, message.problem))
            return
        try:
            connectionless = _is_connectionless(request.headers, message)
        except RpcError as error:
            assert isinstance(message, Request)
            await request.respond(400, Reply.failure(message.id, error.code, str(error)))
            return
        if connectionless:
            await self._answer_alone(request, message)
        elif _is_initialize(message):
            await self._start_session(request, message)
        else:
            await self._answer(request, self._scheduler_of(request), message)
            self._sessions.touch(request.headers[SESSION_HEADER])

    async def _answer_alone(self, request: HttpRequest, message: Message | list[Message]) -> None:
        if self._connectionless >= MAX_CONNECTIONLESS:
            raise HttpError(503, "Too many requests are in flight", {"retry-after": "1"})
        scheduler = Scheduler(self._catalog, ClientState(connected=False, remote=True))
        self._connectionless += 1
        try:
            await self._answer(request, scheduler, message)
        finally:
            self._connectionless -= 1
            await scheduler.close()

    async def _start_session(self, request: HttpRequest, message: Message | list[Message]) -> None:
        scheduler = Scheduler(self._catalog, ClientState(remote=True))
        responder = Responder(request, scheduler, self._wind_down)
        if task := scheduler.receive(message, request.identity, None, responder.deliver):
            await outlast_cancellation(task)
        # Middleware may refuse the handshake even after it was made.
        succeeded = isinstance(responder.reply, Reply) and responder.reply.error is None
        if succeeded and scheduler.client.negotiated:
            session_id = self._sessions.add(scheduler, request.identity)
            request.response_headers[SESSION_HEADER] = session_id
        await responder.finish()

    def _scheduler_of(self, request: HttpRequest) -> Scheduler:
        if SESSION_HEADER not in request.headers:
            raise HttpError(
                400,
                "Send initialize and then its Mcp-Session-Id header, or use 2026-07-28 with the"
                " MCP-Protocol-Version header and params._meta",
            )
        version = request.headers.get(VERSION_HEADER)
        if version is not None and version not in REVISIONS:
            raise HttpError(400, f"MCP-Protocol-Version must be one of {', '.join(REVISIONS)}")
        return self._sessions.use(request.headers[SESSION_HEADER], request.identity)

    async def _answer(
        self, request: HttpRequest, scheduler: Scheduler, message: Message | list[Message]
    ) -> None:
        asks = any(map(expects_reply, message if isinstance(message, list) else [message]))
        if asks and len(scheduler.tasks) >= MAX_ADMITTED:
            raise HttpError(429, "Too many requests are in flight", {"retry-after": "1"})
        responder = Responder(request, scheduler, self._wind_down)
        task = scheduler.receive(message, request.identity, responder.send, responder.deliver)
        # Under 2026-07-28 a client cancels by leaving, and the caller then closes the scheduler.
        # In the handshake era leaving is not cancelling, and the handler runs on.
        if task and not await responder.relay(task, self._ticker):
            return
        if asks or responder.reply:
            await responder.finish()
        else:
            await request.respond(202)

    async def _stream_notifications(self, request: HttpRequest, scheduler: Scheduler) -> None:
        responder = Responder(request, scheduler, self._wind_down)
        if responder.send is None:
            raise HttpError(406, "Accept must list text/event-stream")
        scheduler.send_unsolicited(responder.send)  # the newest stream takes over from any other
        await request.send_event(b"")
        ended = asyncio.create_task(scheduler.input_ended.wait())
        try:
            if await responder.relay(ended, self._ticker):
                await request.end_events()
        finally:
            ended.cancel()
            await outlast_cancellation(ended)


def _is_initialize(message: Message | list[Message]) -> bool:
    return isinstance(message, Request) and message.method == "initialize"


def _is_connectionless(headers: Mapping[str, str], message: Message | list[Message]) -> bool:
    """Raises `RpcError` for a request whose headers and body disagree."""
    in_header = headers.get(VERSION_HEADER)
    if isinstance(message, Request):
        params, meta = decode_params(message)
        if meta.version and any(map(_needs_no_session, (meta.version, in_header))):
            _check_mirrored(headers, message.method, params, meta.version)
            return True
    has_session = SESSION_HEADER in headers or _is_initialize(message)
    return _needs_no_session(in_header) and not has_session


def _needs_no_session(version: str | None) -> bool:
    """An unknown version counts too: it gets -32022, and no demand for a handshake."""
    return version is not None and (version not in REVISIONS or REVISIONS[version].modern)


def _check_mirrored(
    headers: Mapping[str, str], method: str, params: dict[str, Any], version: str
) -> None:
    """A proxy may route on the headers, so they must say what the body says."""
    expected: dict[str, object] = {VERSION_HEADER: version}
    if version in REVISIONS:
        expected["mcp-method"] = method
        if key := _NAMED_BY.get(method):
            expected["mcp-name"] = params.get(key)
    for name, value in expected.items():
        if name not in headers:
            raise RpcError(HEADER_MISMATCH, f"The {name} header is missing")
        if (_decoded(headers[name]) if name == "mcp-name" else headers[name]) != value:
            raise RpcError(HEADER_MISMATCH, f"The {name} header does not match the body")


def _decoded(value: str) -> str:
    try:
        if value.startswith("=?base64?") and value.endswith("?="):
            return base64.b64decode(value[len("=?base64?") : -len("?=")], validate=True).decode()
    except ValueError:
        raise RpcError(HEADER_MISMATCH, "The mcp-name header is not valid Base64") from None
    return value
