"""The one dispatcher: from a message to its reply, for every transport.

Its coroutines suspend only where the `Channel` does, so a transport may step them by hand.
That is how the stdio command does without asyncio.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

import msgspec

from thinkserver.protocol import revisions
from thinkserver.protocol.call import (
    Call,
    InputRequired,
    Meta,
    RefusedError,
    ToolError,
    check_log_level,
    decode_params,
)
from thinkserver.protocol.catalog import Catalog, Serve
from thinkserver.protocol.changes import LIST_KINDS, list_topic
from thinkserver.protocol.client import Channel, ClientState, Identity
from thinkserver.protocol.content import JsonObject
from thinkserver.protocol.methods import lifecycle, offers, subscriptions, tools
from thinkserver.protocol.revisions import CAPABILITIES_KEY, MODERN, VERSION_KEY, Revision
from thinkserver.wire import messages
from thinkserver.wire.messages import Malformed, Message, Notification, Reply, Request, RpcError


class _Method(msgspec.Struct):
    serve: Callable[[Catalog, Call], Awaitable[JsonObject]]
    cache_ms: int | None = None
    """How long a 2026-07-28 client may keep the result, for the methods that must say."""


_LIST_CACHE_MS = 60_000
_SHARED_METHODS = {
    "tools/list": _Method(tools.list_tools, _LIST_CACHE_MS),
    "tools/call": _Method(tools.call_tool),
    "prompts/list": _Method(offers.list_prompts, _LIST_CACHE_MS),
    "prompts/get": _Method(offers.get_prompt),
    "resources/list": _Method(offers.list_resources, 0),
    "resources/templates/list": _Method(offers.list_templates, _LIST_CACHE_MS),
    "resources/read": _Method(offers.read_resource, 0),
    "completion/complete": _Method(offers.complete),
}
_MODERN_METHODS = _SHARED_METHODS | {
    "server/discover": _Method(lifecycle.discover, _LIST_CACHE_MS),
    "subscriptions/listen": _Method(subscriptions.listen),
}
_HANDSHAKE_METHODS = _SHARED_METHODS | {
    "initialize": _Method(lifecycle.initialize),
    "ping": _Method(lifecycle.ping),
    "logging/setLevel": _Method(lifecycle.set_log_level),
    "resources/subscribe": _Method(subscriptions.subscribe),
    "resources/unsubscribe": _Method(subscriptions.unsubscribe),
}


class _Cancelled(msgspec.Struct, rename="camel"):
    request_id: str | int | float


class Dispatcher:
    """Answers the messages of one client."""

    def __init__(self, catalog: Catalog, client: ClientState) -> None:
        self.catalog = catalog
        self.client = client

    async def answer(
        self, message: Message | list[Message], channel: Channel
    ) -> Reply | list[Reply] | None:
        if isinstance(message, list):
            return await self._answer_batch(message, channel)
        if isinstance(message, Notification):
            self.heed(message, channel.identity)
        if not isinstance(message, Request):
            return self._refuse(message) if isinstance(message, Malformed) else None
        if self.catalog.log.verbose:
            self.catalog.log.debug("request", method=message.method)
        try:
            return Reply("2.0", message.id, await self._serve(message, channel))
        except RpcError as error:
            return Reply.failure(message.id, error.code, str(error), error.data)
        except RefusedError as error:
            return Reply.failure(message.id, messages.INVALID_PARAMS, str(error))
        except ToolError as error:
            return Reply.failure(message.id, messages.INTERNAL_ERROR, str(error))
        except Exception:
            self.catalog.log.exception("handler crashed", method=message.method)
            return Reply.failure(message.id, messages.INTERNAL_ERROR, "Internal error")

    def heed(self, notification: Notification, identity: Identity | None) -> None:
        if notification.method == "notifications/initialized" and self.client.negotiated:
            self.follow_lists(identity)

    def follow_lists(self, identity: Identity | None, kinds: Iterable[str] = LIST_KINDS) -> None:
        """From now on, tell a handshake-era client when one of these lists changes."""
        project = self.catalog.project_of(identity)
        self.catalog.changes.subscribe(self.client.subscriber, project, map(list_topic, kinds))

    def close(self) -> None:
        self.catalog.changes.unsubscribe(self.client.subscriber, self.client.subscriber.topics)

    async def _answer_batch(
        self, batch: list[Message], channel: Channel
    ) -> Reply | list[Reply] | None:
        if not (self.client.negotiated and self.client.negotiated.batches):
            refusal = Malformed(messages.INVALID_REQUEST, "Batches exist only under 2025-03-26")
            return self._refuse(refusal)
        replies = [await self.answer(_as_batch_member(each), channel) for each in batch]
        return [reply for reply in replies if isinstance(reply, Reply)] or None

    async def _serve(self, request: Request, channel: Channel) -> JsonObject:
        params, meta = decode_params(request)
        revision = self.client.latest = self._revision_of(request, meta)
        call = Call(request, params, meta, revision, self.client, channel, self.catalog.state_key)
        result = await (self._through_middleware if self.catalog.middleware else self._run)(call)
        if revision.modern:
            result.setdefault("resultType", "complete")
            result["_meta"] = {
                **result.get("_meta", {}),
                revisions.SERVER_INFO_KEY: self.catalog.server_info,
            }
        return result

    async def _through_middleware(self, call: Call) -> JsonObject:
        calls_tool = call.request.method == "tools/call"
        if calls_tool and tools.is_ordered(self.catalog, call):
            await call.channel.take_turn()  # or a middleware that awaits could reorder thoughts
        serve: Serve = self._run
        for middleware in reversed(self.catalog.middleware):
            serve = partial(middleware, serve)
        try:
            return await serve(call)
        except InputRequired as need:
            return need.result
        except ToolError as error:
            if not calls_tool:
                raise
            return tools.failure(str(error))

    async def _run(self, call: Call) -> JsonObject:
        name, modern = call.request.method, call.revision.modern
        method = (_MODERN_METHODS if modern else _HANDSHAKE_METHODS).get(name)
        if method is None:
            raise RpcError(messages.METHOD_NOT_FOUND, f"Method not found: {name}")
        if not modern and (kind := name.removesuffix("/list")) in LIST_KINDS:
            self.follow_lists(call.channel.identity, [kind])
        try:
            result = await method.serve(self.catalog, call)
        except InputRequired as need:
            return need.result
        if modern and method.cache_ms is not None:
            result.update(ttlMs=method.cache_ms, cacheScope="private")
        return result

    def _revision_of(self, request: Request, meta: Meta) -> Revision:
        """Each request is classified on its own, so one connection can use both eras."""
        if meta.version is not None:
            revision = revisions.revision_named(meta.version)
            if revision.modern and meta.capabilities is None:
                raise RpcError(messages.INVALID_PARAMS, f'_meta lacks "{CAPABILITIES_KEY}"')
            if meta.log_level is not None:
                check_log_level(meta.log_level)
            return revision
        if self.client.negotiated and request.method != "server/discover":
            return self.client.negotiated
        if self.client.connected and request.method in ("initialize", "ping"):
            return revisions.NEWEST_HANDSHAKE
        raise RpcError(
            messages.INVALID_PARAMS,
            f'No protocol version: send initialize first, or put "{VERSION_KEY}": '
            f'"{MODERN.version}" and "{CAPABILITIES_KEY}" in params._meta',
        )

    def _refuse(self, message: Malformed) -> Reply:
        self.catalog.log.info("malformed message", cause=message.problem)
        latest = self.client.latest
        unknown_id = None if latest and latest.errors_without_id else messages.NULL_ID
        return Reply.failure(message.id or unknown_id, message.code, message.problem)


def cancelled_id(message: object) -> object:
    """The id that `message` cancels, or None if it is no valid cancellation."""
    if isinstance(message, Notification) and message.method == "notifications/cancelled":
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(message.params, type=_Cancelled).request_id
    return None


def _as_batch_member(message: Message) -> Message:
    # The specification forbids a batched initialize, and a batch with a listen would never end.
    if isinstance(message, Request) and message.method in ("initialize", "subscriptions/listen"):
        problem = f"{message.method} cannot be in a batch"
        return Malformed(messages.INVALID_REQUEST, problem, message.id)
    return message
