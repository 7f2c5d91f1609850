"""Hearing that a resource changed: a standing request in one era, a list of URIs in the other."""

import msgspec

from thinkserver.protocol.call import Call, UriParams
from thinkserver.protocol.catalog import Catalog
from thinkserver.protocol.content import JsonObject, present
from thinkserver.protocol.peer import Peer
from thinkserver.protocol.revisions import SUBSCRIPTION_KEY
from thinkserver.wire.messages import INVALID_PARAMS, RpcError, encode_call

MAX_SUBSCRIPTIONS = 1000

_UPDATED = "notifications/resources/updated"


class _Filter(msgspec.Struct, rename="camel"):
    resource_subscriptions: list[str] = []


class _Listen(msgspec.Struct):
    notifications: _Filter


async def listen(call: Call) -> JsonObject:
    uris = call.read(_Listen).notifications.resource_subscriptions
    meta = {SUBSCRIPTION_KEY: call.request.id}

    def watcher(uri: str) -> None:
        if uri in uris:
            call.channel.notify(encode_call(_UPDATED, {"_meta": meta, "uri": uri}))

    agreed = {"_meta": meta, "notifications": present(resourceSubscriptions=uris or None)}
    call.channel.notify(encode_call("notifications/subscriptions/acknowledged", agreed))
    call.catalog.resource_watchers.append(watcher)
    try:
        await call.channel.until_input_ends()
    finally:
        call.catalog.resource_watchers.remove(watcher)
    return {"_meta": meta}


async def subscribe(call: Call) -> JsonObject:
    peer = call.peer
    if len(peer.subscriptions) >= MAX_SUBSCRIPTIONS:
        raise RpcError(INVALID_PARAMS, f"The limit is {MAX_SUBSCRIPTIONS} subscriptions")
    peer.subscriptions.add(call.read(UriParams).uri)

    def watcher(uri: str) -> None:
        if uri in peer.subscriptions and peer.notify:
            peer.notify(encode_call(_UPDATED, {"uri": uri}))

    if peer.watcher is None:
        peer.watcher = watcher
        call.catalog.resource_watchers.append(watcher)
    return {}


async def unsubscribe(call: Call) -> JsonObject:
    call.peer.subscriptions.discard(call.read(UriParams).uri)
    if not call.peer.subscriptions:
        stop_watching(call.catalog, call.peer)
    return {}


def stop_watching(catalog: Catalog, peer: Peer) -> None:
    if peer.watcher is not None:
        catalog.resource_watchers.remove(peer.watcher)
        peer.watcher = None
