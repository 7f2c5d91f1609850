"""The endpoint: tell the eras apart, and hand each message to its connection."""

import asyncio
from contextlib import suppress

from thinkserver.protocol.call import decode_params
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.peer import Peer
from thinkserver.protocol.revisions import REVISIONS
from thinkserver.transports.http import headers
from thinkserver.transports.http.access import Access
from thinkserver.transports.http.exchange import Event, Exchange, HttpError, Receive, Send
from thinkserver.transports.http.headers import SESSION_HEADER, VERSION_HEADER
from thinkserver.transports.http.responder import Responder
from thinkserver.transports.http.sessions import Sessions
from thinkserver.transports.link import MAX_RUNNING, Link, expects_reply
from thinkserver.transports.streams import MAX_ADMITTED
from thinkserver.transports.threads import outlast_cancellation
from thinkserver.wire import messages
from thinkserver.wire.messages import Malformed, Message, Reply, Request, RpcError

MAX_CONNECTIONLESS = 16 * MAX_RUNNING


class HttpApp:
    """Answers at whatever path it is mounted on."""

    def __init__(self, catalog: Catalog, access: Access, sessions: Sessions) -> None:
        self._catalog = catalog
        self._access = access
        self._sessions = sessions
        self._connectionless = 0

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] == "http":
            await self._serve(Exchange(scope, receive, send))
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, exchange: Exchange) -> None:
        with suppress(ConnectionError):
            try:
                self._access.check(exchange.headers)
                await self._route(exchange)
            except HttpError as error:
                exchange.response_headers |= error.headers
                await exchange.respond(error.status, error.reply)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self._sessions.end_all()
        await send({"type": "lifespan.shutdown.complete"})

    async def _route(self, exchange: Exchange) -> None:
        if exchange.method == "POST":
            await self._post(exchange)
        elif exchange.method == "GET" and SESSION_HEADER in exchange.headers:
            await self._stream_notifications(exchange, await self._link_of(exchange))
        elif exchange.method == "DELETE" and SESSION_HEADER in exchange.headers:
            await self._link_of(exchange)
            await self._sessions.end(exchange.headers[SESSION_HEADER])
            await exchange.respond(200)
        else:
            raise HttpError(405, "Send MCP messages with POST", {"allow": "POST"})

    async def _post(self, exchange: Exchange) -> None:
        media_type = exchange.headers.get("content-type", "").partition(";")[0]
        if media_type.strip().lower() != "application/json":
            raise HttpError(415, "Content-Type must be application/json")
        if not (exchange.accepts("application/json") or exchange.accepts("text/event-stream")):
            raise HttpError(406, "Accept must list application/json and text/event-stream")
        message = messages.parse(await exchange.body())
        if isinstance(message, Malformed):
            await exchange.respond(400, Reply.failure(message.id, message.error))
            return
        try:
            connectionless = _is_connectionless(exchange, message)
        except RpcError as error:
            assert isinstance(message, Request)
            await exchange.respond(400, Reply.failure(message.id, error))
            return
        if connectionless:
            await self._answer_alone(exchange, message)
        elif _is_initialize(message):
            await self._start_session(exchange, message)
        else:
            await _answer(exchange, await self._link_of(exchange), message)
            self._sessions.touch(exchange.headers[SESSION_HEADER])

    async def _answer_alone(self, exchange: Exchange, message: Message | list[Message]) -> None:
        if self._connectionless >= MAX_CONNECTIONLESS:
            raise HttpError(503, "Too many requests are in flight", {"retry-after": "1"})
        link = Link(self._catalog, Peer(connected=False, remote=True))
        self._connectionless += 1
        try:
            await _answer(exchange, link, message)
        finally:
            self._connectionless -= 1
            await link.close()

    async def _start_session(self, exchange: Exchange, message: Message | list[Message]) -> None:
        link, responder = Link(self._catalog, Peer(remote=True)), Responder(exchange)
        await outlast_cancellation(*filter(None, [link.receive(message, None, responder.deliver)]))
        if link.peer.negotiated:
            exchange.response_headers[SESSION_HEADER] = await self._sessions.add(link)
        await responder.finish(modern=False)

    async def _link_of(self, exchange: Exchange) -> Link:
        if SESSION_HEADER not in exchange.headers:
            raise HttpError(
                400,
                "Send initialize and then its Mcp-Session-Id header, or use 2026-07-28 with the"
                " MCP-Protocol-Version header and params._meta",
            )
        version = exchange.headers.get(VERSION_HEADER)
        if version is not None and version not in REVISIONS:
            raise HttpError(400, f"MCP-Protocol-Version must be one of {', '.join(REVISIONS)}")
        return await self._sessions.use(exchange.headers[SESSION_HEADER])

    async def _stream_notifications(self, exchange: Exchange, link: Link) -> None:
        responder = Responder(exchange)
        if responder.send is None:
            raise HttpError(406, "Accept must list text/event-stream")
        link.send_unsolicited(responder.send)  # the newest stream takes over from any before it
        await exchange.send_event(b"")
        ended = asyncio.create_task(link.input_ended.wait())
        try:
            if await responder.relay(ended):
                await exchange.end_events()
        finally:
            ended.cancel()
            await outlast_cancellation(ended)


def _is_initialize(message: Message | list[Message]) -> bool:
    return isinstance(message, Request) and message.method == "initialize"


def _is_connectionless(exchange: Exchange, message: Message | list[Message]) -> bool:
    """Raises `RpcError` for a request whose headers and body disagree."""
    in_header = exchange.headers.get(VERSION_HEADER)
    if isinstance(message, Request):
        params, meta = decode_params(message)
        if meta.version and any(map(headers.needs_no_session, (meta.version, in_header))):
            headers.check_mirrored(exchange.headers, message.method, params, meta.version)
            return True
    has_session = SESSION_HEADER in exchange.headers or _is_initialize(message)
    return headers.needs_no_session(in_header) and not has_session


async def _answer(exchange: Exchange, link: Link, message: Message | list[Message]) -> None:
    asks = any(map(expects_reply, message if isinstance(message, list) else [message]))
    if asks and len(link.tasks) >= MAX_ADMITTED:
        raise HttpError(429, "Too many requests are in flight", {"retry-after": "1"})
    responder, modern = Responder(exchange), not link.peer.connected
    task = link.receive(message, responder.send, responder.deliver)
    # Under 2026-07-28 a client cancels by leaving, and closing the link does the rest.
    # Before it, leaving is not cancelling, and the handler runs on.
    if task is None or await responder.relay(task):
        await (
            responder.finish(modern=modern) if asks or responder.reply else exchange.respond(202)
        )
